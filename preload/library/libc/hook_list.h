/* The functions of the C runtime whose entry is patched to tell libprobe.so about the process.
 * Patching, unlike interposing, exports no symbol, keeps the caller's return address, and also sees
 * the runtime's calls to itself. X(module, symbol, handler, kind) */
#ifndef PRELOAD_LIBRARY_LIBC_HOOK_LIST_H
#define PRELOAD_LIBRARY_LIBC_HOOK_LIST_H

#define HOOK_LIBC "libc[.-]*"
#define HOOK_LOADER "ld-*"
#define HOOK_UNWINDER "libgcc_s.so*"

#define HOOKS(X)                                                                                   \
    X(HOOK_LOADER, _dl_debug_state, modules_on_change, HOOK_WATCHES)                               \
    X(HOOK_LIBC, exit, finish_on_exit, HOOK_WATCHES)                                               \
    X(HOOK_LIBC, _exit, finish_on_termination, HOOK_WATCHES)                                       \
    X(HOOK_LIBC, fclose, finish_on_closing, HOOK_WATCHES)                                          \
    X(HOOK_LIBC, execve, exec_on_execve, HOOK_REPLACES)                                            \
    X(HOOK_LIBC, fexecve, exec_on_execve, HOOK_REPLACES)                                           \
    X(HOOK_LIBC, execveat, exec_on_execveat, HOOK_REPLACES)                                        \
    X(HOOK_LIBC, _dl_find_object, unwinders_on_find_object, HOOK_REPLACES)                         \
    X(HOOK_LIBC, dl_iterate_phdr, unwinders_on_iterate, HOOK_REPLACES)                             \
    X(HOOK_LIBC, longjmp, hooks_on_unwinding, HOOK_WATCHES)                                        \
    X(HOOK_LIBC, __longjmp_chk, hooks_on_unwinding, HOOK_WATCHES)                                  \
    X(HOOK_UNWINDER, _Unwind_RaiseException, hooks_on_unwinding, HOOK_WATCHES)                     \
    X(HOOK_UNWINDER, _Unwind_ForcedUnwind, hooks_on_unwinding, HOOK_WATCHES)                       \
    X(HOOK_UNWINDER, _Unwind_Resume, hooks_on_unwinding, HOOK_WATCHES)                             \
    X(HOOK_LIBC, __ctype_init, tasks_on_thread_start, HOOK_WATCHES)                                \
    X(HOOK_LIBC, __call_tls_dtors, tasks_on_thread_end, HOOK_WATCHES)                              \
    X(HOOK_LIBC, fork, tasks_on_fork, HOOK_REPLACES)                                               \
    X(HOOK_LIBC, vfork, tasks_on_spawn, HOOK_WATCHES)                                              \
    X(HOOK_LIBC, posix_spawn, tasks_on_spawn, HOOK_WATCHES)                                        \
    X(HOOK_LIBC, posix_spawnp, tasks_on_spawn, HOOK_WATCHES)                                       \
    X(HOOK_LIBC, pidfd_spawn, tasks_on_spawn, HOOK_WATCHES)                                        \
    X(HOOK_LIBC, pidfd_spawnp, tasks_on_spawn, HOOK_WATCHES)                                       \
    X(HOOK_LIBC, clone, tasks_on_clone, HOOK_WATCHES)                                              \
    X(HOOK_LIBC, setuid, confinement_on_losing_access, HOOK_WATCHES)                               \
    X(HOOK_LIBC, seteuid, confinement_on_losing_access, HOOK_WATCHES)                              \
    X(HOOK_LIBC, setreuid, confinement_on_losing_access, HOOK_WATCHES)                             \
    X(HOOK_LIBC, setresuid, confinement_on_losing_access, HOOK_WATCHES)                            \
    X(HOOK_LIBC, chroot, confinement_on_losing_access, HOOK_WATCHES)                               \
    X(HOOK_LIBC, unshare, confinement_on_losing_access, HOOK_WATCHES)                              \
    X(HOOK_LIBC, setns, confinement_on_losing_access, HOOK_WATCHES)                                \
    X(HOOK_LIBC, prctl, confinement_on_prctl, HOOK_WATCHES)                                        \
    X(HOOK_LIBC, syscall, confinement_on_syscall, HOOK_WATCHES)

#endif
