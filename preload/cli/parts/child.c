#include "preload/cli/parts/child.h"

#include "preload/cli/parts/program_file.h"
#include "runtime/support/array.h"
#include "runtime/support/messages.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    EXIT_CANNOT_RUN = 126,
    EXIT_NOT_FOUND = 127,
};

char *child_find(const char *name)
{
    char *path = program_file_find(name);
    if (!path || access(path, X_OK) != 0) {
        const int error = path ? errno : ENOENT;
        message_print("cannot run %s: %s", name, path ? strerror(error) : "command not found");
        exit(error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN);
    }
    return path;
}

/* Passes on the signals that were sent to this process alone. Those from the terminal have reached
 * the program already. */
static int wait_for(pid_t child, const sigset_t *signals)
{
    for (;;) {
        siginfo_t signal;
        if (sigwaitinfo(signals, &signal) > 0 && signal.si_signo != SIGCHLD &&
            signal.si_code <= 0 && signal.si_pid != child)
            kill(child, signal.si_signo);
        int status = 0;
        if (waitpid(child, &status, WNOHANG) == child)
            return status;
    }
}

int child_run(const char *path, char **argv, void (*before_exec)(void *), void *context)
{
    static const int passed_on[] = {SIGCHLD, SIGHUP,  SIGINT,  SIGQUIT,
                                    SIGTERM, SIGUSR1, SIGUSR2, SIGALRM};
    sigset_t signals;
    sigset_t mask;
    sigemptyset(&signals);
    for (size_t i = 0; i < COUNT_OF(passed_on); i++)
        sigaddset(&signals, passed_on[i]);
    sigprocmask(SIG_BLOCK, &signals, &mask);
    const sighandler_t on_child = signal(SIGCHLD, SIG_DFL);
    const pid_t child = fork();
    if (child < 0)
        message_fail("cannot start %s: %s", path, strerror(errno));
    if (child > 0)
        return wait_for(child, &signals);
    signal(SIGCHLD, on_child);
    sigprocmask(SIG_SETMASK, &mask, NULL);
    if (before_exec)
        before_exec(context);
    execvp(path, argv);
    const int error = errno;
    message_print("cannot run %s: %s", path, strerror(error));
    _exit(error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN);
}

int child_end_like(int status)
{
    if (WIFEXITED(status))
        return WEXITSTATUS(status);
    sigset_t killer;
    sigemptyset(&killer);
    sigaddset(&killer, WTERMSIG(status));
    prctl(PR_SET_DUMPABLE, 0); /* the core that matters is the program's */
    signal(WTERMSIG(status), SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &killer, NULL);
    raise(WTERMSIG(status));
    return 128 + WTERMSIG(status);
}
