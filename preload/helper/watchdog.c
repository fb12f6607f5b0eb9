#include "preload/helper/watchdog.h"

#include "preload/library/interface/protocol.h"
#include "runtime/support/messages.h"
#include "runtime/support/progress.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum {
    TICK_SECONDS = 10,
    IDLE_TICK_LIMIT = 12,
};

static const char complaint[] = "libprobe: the probe command made no progress for two minutes and "
                                "was ended; `probe report` shows what was recorded\n";

static volatile sig_atomic_t output = -1;
static int last_resort = -1; /* a timer of the kernel's */

void watchdog_watch_output(int descriptor)
{
    output = descriptor;
}

static bool write_unless_full(int descriptor, const void *data, size_t size)
{
    struct pollfd room = {.fd = descriptor, .events = POLLOUT};
    return poll(&room, 1, 0) > 0 && write(descriptor, data, size) > 0;
}

static _Noreturn void give_up(void)
{
    write_unless_full(STDERR_FILENO, complaint, sizeof complaint - 1);
    /* Or the library would explain it, and wait for the same full pipe. */
    const struct message refusal = {.type = MESSAGE_DECLINED, .tag = REFUSED_WITH_REASON};
    write_unless_full(STDOUT_FILENO, &refusal, sizeof refusal);
    _exit(EXIT_ERROR);
}

/* No handler runs during a wait for a file server. Only SIGKILL ends that. */
static void wind_up(void)
{
    const struct itimerspec delay = {.it_value.tv_sec = (time_t)TICK_SECONDS * IDLE_TICK_LIMIT};
    syscall(SYS_timer_settime, last_resort, 0, &delay, NULL);
    alarm(TICK_SECONDS);
}

static void tick(int signal)
{
    (void)signal;
    static uint64_t steps_before;
    static off_t position_before = -1;
    static uint32_t idle_ticks;
    const int error = errno;
    const uint64_t steps = progress_steps();
    const off_t position = lseek(output, 0, SEEK_CUR);
    idle_ticks = steps == steps_before && position == position_before ? idle_ticks + 1 : 0;
    steps_before = steps;
    position_before = position;
    if (idle_ticks == IDLE_TICK_LIMIT)
        give_up();
    wind_up();
    errno = error;
}

void watchdog_start(void)
{
    struct sigevent killing = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL};
    syscall(SYS_timer_create, CLOCK_MONOTONIC, &killing, &last_resort);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = tick, .sa_flags = SA_RESTART}, NULL);
    sigset_t alarm_signal;
    sigemptyset(&alarm_signal);
    sigaddset(&alarm_signal, SIGALRM);
    sigprocmask(SIG_UNBLOCK, &alarm_signal, NULL);
    wind_up();
}
