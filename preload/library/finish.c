#include "preload/library/finish.h"

#include "preload/library/confinement.h"
#include "preload/library/helper.h"
#include "preload/library/libc/libc.h"
#include "preload/library/presence.h"
#include "runtime/inside/record/recording.h"
#include "runtime/inside/record/slow_path.h"
#include "runtime/inside/system/system.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    HIGH_DESCRIPTOR = 1000
};

static struct {
    int32_t first_pid; /* 0 unless this image started the run */
    struct stat error_file;
    char error_path[PATH_MAX]; /* if it is a terminal or a file */
    int64_t session;
    int kept_descriptor;
    bool is_hooked;
} state = {.kept_descriptor = -1};

void finish_begin(bool is_first_process)
{
    state.first_pid = is_first_process ? system_process_id() : 0;
    SYSTEM_CALL(SYS_fstat, STDERR_FILENO, &state.error_file);
    if (is_first_process &&
        (S_ISCHR(state.error_file.st_mode) || S_ISREG(state.error_file.st_mode))) {
        arch_readlink("/proc/self/fd/2", state.error_path, sizeof state.error_path - 1);
        state.session = SYSTEM_CALL(SYS_getsid, 0);
    }
}

static bool is_error_file(int descriptor)
{
    struct stat file = {0};
    return SYSTEM_CALL(SYS_fstat, descriptor, &file) == 0 &&
           file.st_ino == state.error_file.st_ino && file.st_dev == state.error_file.st_dev;
}

int finish_error_descriptor(void)
{
    if (state.first_pid != system_process_id())
        return -1;
    if (is_error_file(STDERR_FILENO))
        return STDERR_FILENO;
    return is_error_file(state.kept_descriptor) ? state.kept_descriptor : -1;
}

/* Exit handlers may close standard error, as coreutils' do. Holding a copy any earlier than this
 * would keep a reader waiting for a pipe that the program has closed. */
uintptr_t finish_on_exit(const struct hook_call *call)
{
    (void)call;
    state.is_hooked = true;
    if (confinement_forbids_system_calls() || finish_error_descriptor() != STDERR_FILENO)
        return 0;
    struct rlimit limit = {0};
    SYSTEM_CALL(SYS_getrlimit, RLIMIT_NOFILE, &limit);
    const uint64_t lowest = limit.rlim_cur > HIGH_DESCRIPTOR ? HIGH_DESCRIPTOR : limit.rlim_cur - 1;
    state.kept_descriptor = (int)SYSTEM_CALL(SYS_fcntl, STDERR_FILENO, F_DUPFD_CLOEXEC, lowest);
    return 0;
}

/* xz and tar close standard error before they exit. A daemon has left the session, or has put
 * something else there. */
static void reopen_error_file(void)
{
    if (*state.error_path && finish_error_descriptor() < 0 &&
        SYSTEM_CALL(SYS_fcntl, STDERR_FILENO, F_GETFD) < 0 &&
        SYSTEM_CALL(SYS_getsid, 0) == state.session)
        state.kept_descriptor = (int)SYSTEM_CALL(SYS_openat, AT_FDCWD, state.error_path,
                                                 O_WRONLY | O_APPEND | O_NOCTTY | O_CLOEXEC);
}

static void ask_helper(const char *verb)
{
    helper_run(&(struct helper_request){.verb = verb,
                                        .error_descriptor = finish_error_descriptor(),
                                        .consequence = "`probe report` shows the run"});
}

void finish_report(void)
{
    ask_helper(VERB_FINISH);
}

static void show_table(void)
{
    ask_helper(VERB_FINISH_EARLY);
}

/* A pipe or a socket cannot be opened again, and nothing tells a program that is about to exit from
 * one that will go on, whose reader must see the end now. So the table comes before the closing.
 * close() is left alone: that is how daemons let go, and they want no table. */
uintptr_t finish_on_closing(const struct hook_call *call)
{
    const void *stream = (const void *)call->arguments[0];
    if (!stream || libc_in_use()->stream_descriptor(stream) != STDERR_FILENO || *state.error_path ||
        state.kept_descriptor >= 0 || confinement_forbids_system_calls() ||
        finish_error_descriptor() != STDERR_FILENO)
        return 0;
    struct process *process = process_own();
    if (!process || process->is_stopped)
        return 0;
    recording_mark_end(process, PROCESS_REPLACED); /* as for an exec that fails */
    slow_path_run_unclocked(show_table);
    recording_mark_running(process);
    return 0;
}

/* The first process reports on the run, and the last does so again, with no table. */
static void finish(void)
{
    if (confinement_forbids_system_calls() || process_is_borrowed())
        return;
    struct process *process = process_own();
    if (process ? process->is_stopped : !presence_has_begun())
        return;
    /* Unprobed, the process would be gone by the time that a signal arrived. */
    const uint64_t mask = system_block_signals();
    if (process)
        recording_mark_end(process, PROCESS_EXITED);
    const bool is_last = presence_end();
    const bool is_first = process && state.first_pid == process->block->pid;
    if (is_first)
        reopen_error_file();
    if (is_first || is_last)
        finish_report();
    if (!state.is_hooked)
        system_restore_signals(mask);
}

uintptr_t finish_on_termination(const struct hook_call *call)
{
    (void)call;
    state.is_hooked = true;
    finish();
    return 0;
}

/* For a process whose code could not be patched, so that the report still says why. */
__attribute__((destructor)) static void finish_unhooked(void)
{
    if (!state.is_hooked)
        finish();
}
