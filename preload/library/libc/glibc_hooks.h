/* glibc's part of hook_list.h. */
#ifndef PRELOAD_LIBRARY_LIBC_GLIBC_HOOKS_H
#define PRELOAD_LIBRARY_LIBC_GLIBC_HOOKS_H

#define GLIBC_LIBRARY "libc[.-]*"
#define GLIBC_LOADER "ld-*"

#define GLIBC_HOOKS(X)                                                                             \
    X(GLIBC_LOADER, _dl_debug_state, modules_on_change, HOOK_WATCHES)                              \
    X(GLIBC_LIBRARY, exit, finish_on_exit, HOOK_WATCHES)                                           \
    X(GLIBC_LIBRARY, _exit, finish_on_termination, HOOK_WATCHES)                                   \
    X(GLIBC_LIBRARY, fclose, finish_on_closing, HOOK_WATCHES)                                      \
    X(GLIBC_LIBRARY, execve, exec_on_execve, HOOK_REPLACES)                                        \
    X(GLIBC_LIBRARY, fexecve, exec_on_execve, HOOK_REPLACES)                                       \
    X(GLIBC_LIBRARY, execveat, exec_on_execveat, HOOK_REPLACES)                                    \
    X(GLIBC_LIBRARY, _dl_find_object, unwinders_on_find_object, HOOK_REPLACES)                     \
    X(GLIBC_LIBRARY, dl_iterate_phdr, unwinders_on_iterate, HOOK_REPLACES)                         \
    X(GLIBC_LIBRARY, longjmp, hooks_on_unwinding, HOOK_WATCHES)                                    \
    X(GLIBC_LIBRARY, __longjmp_chk, hooks_on_unwinding, HOOK_WATCHES)                              \
    X(GLIBC_LIBRARY, __ctype_init, tasks_on_thread_start, HOOK_WATCHES)                            \
    X(GLIBC_LIBRARY, __call_tls_dtors, tasks_on_thread_end, HOOK_WATCHES)                          \
    X(GLIBC_LIBRARY, fork, tasks_on_fork, HOOK_REPLACES)                                           \
    X(GLIBC_LIBRARY, vfork, tasks_on_spawn, HOOK_WATCHES)                                          \
    X(GLIBC_LIBRARY, posix_spawn, tasks_on_spawn, HOOK_WATCHES)                                    \
    X(GLIBC_LIBRARY, posix_spawnp, tasks_on_spawn, HOOK_WATCHES)                                   \
    X(GLIBC_LIBRARY, pidfd_spawn, tasks_on_spawn, HOOK_WATCHES)                                    \
    X(GLIBC_LIBRARY, pidfd_spawnp, tasks_on_spawn, HOOK_WATCHES)                                   \
    X(GLIBC_LIBRARY, clone, tasks_on_clone, HOOK_WATCHES)                                          \
    X(GLIBC_LIBRARY, setuid, confinement_on_losing_access, HOOK_WATCHES)                           \
    X(GLIBC_LIBRARY, seteuid, confinement_on_losing_access, HOOK_WATCHES)                          \
    X(GLIBC_LIBRARY, setreuid, confinement_on_losing_access, HOOK_WATCHES)                         \
    X(GLIBC_LIBRARY, setresuid, confinement_on_losing_access, HOOK_WATCHES)                        \
    X(GLIBC_LIBRARY, chroot, confinement_on_losing_access, HOOK_WATCHES)                           \
    X(GLIBC_LIBRARY, unshare, confinement_on_losing_access, HOOK_WATCHES)                          \
    X(GLIBC_LIBRARY, setns, confinement_on_losing_access, HOOK_WATCHES)                            \
    X(GLIBC_LIBRARY, prctl, confinement_on_prctl, HOOK_WATCHES)                                    \
    X(GLIBC_LIBRARY, syscall, confinement_on_syscall, HOOK_WATCHES)

#endif
