#include "preload/library/confinement.h"

#include "patcher/inside/live/timestamps.h"
#include "preload/library/modules.h"
#include "runtime/inside/record/lane.h"
#include "runtime/inside/record/peek.h"
#include "runtime/inside/record/slow_path.h"
#include "runtime/inside/record/store.h"
#include "runtime/inside/system/clock.h"
#include "runtime/inside/system/system.h"

#include <fcntl.h>
#include <linux/mman.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>

static bool has_changed;

bool confinement_has_changed(void)
{
    return has_changed || confinement_forbids_system_calls();
}

bool confinement_forbids_system_calls(void)
{
    return store_is_sandboxed();
}

uintptr_t confinement_on_losing_access(const struct hook_call *call)
{
    (void)call;
    has_changed = true;
    if (!confinement_forbids_system_calls())
        store_prepare_for_confinement();
    return 0;
}

static int64_t do_nothing(void *unused)
{
    (void)unused;
    return 0;
}

/* Every system call that libprobe.so makes in the program's own threads, or in a program that they
 * start. */
static void make_every_call(void)
{
    struct stat status;
    char name[16];
    stack_t stack;
    uint32_t word = 0;
    char *page = system_map_unforked(PAGE_BYTES);
    SYSTEM_CALL(SYS_madvise, page, PAGE_BYTES, MADV_POPULATE_WRITE);
    SYSTEM_CALL(SYS_mprotect, page, PAGE_BYTES, PROT_READ | PROT_WRITE | PROT_EXEC);
    SYSTEM_CALL(SYS_msync, page, PAGE_BYTES, MS_ASYNC);
    SYSTEM_CALL(SYS_brk, 0);
    SYSTEM_CALL(SYS_mremap, store_header(), 0, PAGE_BYTES, MREMAP_MAYMOVE);
    SYSTEM_CALL(SYS_tgkill, system_process_id(), system_thread_id(), 0);
    SYSTEM_CALL(SYS_getppid);
    SYSTEM_CALL(SYS_getsid, 0);
    SYSTEM_CALL(SYS_openat, AT_FDCWD, "", O_WRONLY);
    SYSTEM_CALL(SYS_prctl, PR_GET_NAME, name);
    SYSTEM_CALL(SYS_sigaltstack, NULL, &stack);
    SYSTEM_CALL(SYS_getcwd, name, sizeof name);
    arch_readlink("", name, sizeof name);
    arch_access("", 0);
    SYSTEM_CALL(SYS_writev, -1, NULL, 0);
    arch_stat("/", &status);
    SYSTEM_CALL(SYS_fstat, -1, &status);
    SYSTEM_CALL(SYS_getrlimit, RLIMIT_NOFILE, &(struct rlimit){0});
    SYSTEM_CALL(SYS_fcntl, -1, F_DUPFD_CLOEXEC, 0);
    SYSTEM_CALL(SYS_fcntl, -1, F_OFD_GETLK, NULL);
    SYSTEM_CALL(SYS_close, -1);
    system_word_equals(&word, 0);
    SYSTEM_CALL(SYS_getrusage, RUSAGE_THREAD, &(struct rusage){0});
    clock_kernel_ns();
    system_errand(do_nothing, NULL);
}

/* One that cannot be installed is only the program finding out what the kernel has. */
static bool install(void *filter)
{
    SYSTEM_CALL(SYS_prctl, PR_SET_NO_NEW_PRIVS, 1);
    return SYSTEM_CALL(SYS_prctl, PR_SET_SECCOMP, SECCOMP_MODE_FILTER, filter) == 0;
}

static void live_under(void *filter)
{
    if (install(filter))
        make_every_call();
}

static void peek_under(void *filter)
{
    if (install(filter))
        peek_word((uintptr_t)filter);
}

static int64_t try_peeking(void *filter)
{
    return system_survives(peek_under, filter) ? 0 : -1;
}

static int64_t try_filter(void *filter)
{
    return system_survives(live_under, filter) ? 0 : -1;
}

/* It is only this thread that loses the TSC, but stubs are shared. */
static void before_losing_clock(void)
{
    if (slow_path_has_stopped())
        return;
    slow_path_stop();
    store_fail(FAULT_NO_CLOCK);
    store_enter_sandbox();
    for (const struct loaded_module *module = modules_first(); module; module = module->next)
        for (const struct variant *variant = module->variants; variant; variant = variant->next)
            if (variant->commitment.arena)
                timestamps_remove(variant->image, variant->commitment.arena);
}

static void before_filter(uint64_t filter)
{
    if (confinement_forbids_system_calls())
        return;
    has_changed = true;
    store_prepare_for_confinement();
    peek_prepare();
    if (system_errand(try_filter, (void *)filter) != 0) {
        lane_stock_up();
        store_enter_sandbox();
    } else if (system_errand(try_peeking, (void *)filter) != 0) {
        peek_forbid();
    }
}

uintptr_t confinement_on_prctl(const struct hook_call *call)
{
    const int option = (int)call->arguments[0];
    if ((option == PR_SET_SECCOMP && call->arguments[1] == SECCOMP_MODE_STRICT) ||
        (option == PR_SET_TSC && call->arguments[1] == PR_TSC_SIGSEGV))
        before_losing_clock();
    else if (option == PR_SET_SECCOMP)
        before_filter(call->arguments[2]);
    return 0;
}

uintptr_t confinement_on_syscall(const struct hook_call *call)
{
    const uint64_t *arguments = call->arguments;
    if (arguments[0] == SYS_prctl)
        return confinement_on_prctl(&(struct hook_call){.arguments = arguments + 1});
    /* With flags, the strict mode is refused: libseccomp asks so, to see if the call exists. */
    const bool is_strict =
        (uint32_t)arguments[1] == SECCOMP_SET_MODE_STRICT && !(uint32_t)arguments[2];
    const bool is_filter = (uint32_t)arguments[1] == SECCOMP_SET_MODE_FILTER && arguments[3];
    if (arguments[0] == SYS_seccomp && is_strict)
        before_losing_clock();
    if (arguments[0] == SYS_seccomp && is_filter)
        before_filter(arguments[3]);
    return 0;
}
