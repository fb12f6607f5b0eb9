#include "preload/steering/worker.h"

#include "runtime/support/messages.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

/* Which `killall probe` and `pkill probe` do not match. */
#define WORKER_NAME "steering"

enum {
    TIMER_SLACK_NS = 1000
};

/* In the worker: a pipe whose other end only the command has, and its own signals. */
static struct pollfd news[2];

static sigset_t ending_signals(void)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGINT);
    sigaddset(&set, SIGTERM);
    sigaddset(&set, SIGHUP);
    return set;
}

static void become_worker(int lifeline)
{
    setsid();
    prctl(PR_SET_NAME, WORKER_NAME);
    prctl(PR_SET_TIMERSLACK, TIMER_SLACK_NS);
    const sigset_t ending = ending_signals();
    news[0] = (struct pollfd){.fd = lifeline, .events = POLLIN};
    news[1] = (struct pollfd){.fd = signalfd(-1, &ending, SFD_CLOEXEC), .events = POLLIN};
}

static int wait_for(pid_t worker, bool job_listens, sigset_t earlier_mask)
{
    sigset_t awaited = ending_signals();
    if (!job_listens)
        sigemptyset(&awaited);
    sigaddset(&awaited, SIGCHLD);
    sigorset(&earlier_mask, &earlier_mask, &awaited);
    sigprocmask(SIG_SETMASK, &earlier_mask, NULL);
    int status = 0;
    while (waitpid(worker, &status, WNOHANG) == 0) {
        const int signal = sigwaitinfo(&awaited, NULL);
        if (signal > 0 && signal != SIGCHLD)
            kill(worker, SIGTERM);
    }
    if (WIFSIGNALED(status) && WTERMSIG(status) == SIGPIPE)
        raise(SIGPIPE);
    if (WIFSIGNALED(status))
        message_fail("its worker process was ended by signal %d (%s)", WTERMSIG(status),
                     strsignal(WTERMSIG(status)));
    return WEXITSTATUS(status);
}

int worker_run(int (*job)(void *), void *argument, bool job_listens)
{
    int lifeline[2];
    sigset_t everything;
    sigset_t earlier_mask;
    sigfillset(&everything);
    signal(SIGCHLD, SIG_DFL);
    fflush(NULL);
    sigprocmask(SIG_BLOCK, &everything, &earlier_mask);
    const pid_t worker = pipe2(lifeline, O_CLOEXEC) == 0 ? fork() : -1;
    if (worker < 0)
        message_fail("cannot start a process: %s", strerror(errno));
    close(lifeline[worker == 0]);
    if (worker > 0)
        return wait_for(worker, job_listens, earlier_mask);
    become_worker(lifeline[0]);
    exit(job(argument));
}

enum worker_news worker_listen(int milliseconds)
{
    poll(news, 2, milliseconds);
    if (news[0].revents)
        return WORKER_ORPHANED;
    return news[1].revents ? WORKER_ASKED_TO_END : WORKER_NO_NEWS;
}
