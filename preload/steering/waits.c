#include "preload/steering/waits.h"

#include "runtime/inside/system/arch/arch.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/xattr.h>
#include <time.h>
#include <unistd.h>

/* The kernel's own error codes, which only a tracer sees. */
enum {
    RESTART_FIRST = 512,
    RESTART_UNLESS_HANDLED = 514,
    RESTART_THROUGH_BLOCK = 516,
};

enum {
    NUMBER_EPOLL_PWAIT2 = 441,
    PROCESSOR_FIELD = 39, /* of /proc/PID/stat */
    LARGEST_TRANSFER = 0x7ffff000,
    NS_PER_MS = 1000 * 1000,
    NS_PER_SECOND = 1000 * 1000 * 1000,
};

_Static_assert(sizeof(struct continuation) + RED_ZONE_BYTES <= CONTINUATION_DEPTH &&
                   offsetof(struct continuation, done) == CONTINUATION_DONE &&
                   offsetof(struct continuation, resume) == CONTINUATION_RESUME,
               "the assembly knows this layout");

struct timed_call {
    int64_t number;
    uint32_t argument; /* the time-out's index */
    bool is_in_ms;     /* or else it points at a timespec */
};

static const struct timed_call timed_calls[] = {{SYS_epoll_pwait, 3, true},
                                                {NUMBER_EPOLL_PWAIT2, 3, false},
                                                {SYS_rt_sigtimedwait, 2, false},
                                                {SYS_semtimedop, 3, false},
                                                {SYS_io_getevents, 4, false},
                                                {SYS_io_pgetevents, 4, false},
                                                ARCH_TIMED_CALLS};

/* Of write, sendto and recvfrom. */
enum transfer_argument {
    TRANSFER_DESCRIPTOR,
    TRANSFER_BUFFER,
    TRANSFER_SIZE,
    TRANSFER_FLAGS,
};

static const struct timed_call *find_timed_call(int64_t number)
{
    for (size_t i = 0; i < COUNT_OF(timed_calls); i++)
        if (timed_calls[i].number == number)
            return &timed_calls[i];
    return NULL;
}

int64_t waits_now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}

int64_t waits_deadline_ns(double seconds)
{
    return waits_now_ns() + (int64_t)(seconds * NS_PER_SECOND);
}

/* When it last ran, on the scheduler's clock for its processor. */
static int64_t last_run_ns(int32_t thread)
{
    char *ms = procfs_field(thread, "sched", "se.exec_start");
    const int64_t ns = ms ? (int64_t)(strtold(ms, NULL) * NS_PER_MS) : 0;
    free(ms);
    return ns;
}

static int64_t count_switches(int32_t thread)
{
    return procfs_number(thread, "status", "voluntary_ctxt_switches", 10);
}

/* Each processor's clock leaves out the time that was stolen from it, so it is read there. */
static int64_t sleep_start_ns(int32_t thread)
{
    const int64_t last_run = last_run_ns(thread);
    const long processor = procfs_stat_field(thread, PROCESSOR_FIELD);
    cpu_set_t own;
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET((size_t)processor, &one);
    if (!last_run || sched_getaffinity(0, sizeof own, &own) != 0 ||
        sched_setaffinity(0, sizeof one, &one) != 0)
        return 0;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &(struct timespec){0}); /* brings it up to date */
    const int64_t asleep = last_run_ns(getpid()) - last_run;
    const int64_t now = waits_now_ns();
    sched_setaffinity(0, sizeof own, &own);
    return asleep > 0 ? now - asleep : now;
}

struct wait_start waits_observe(int32_t thread)
{
    char *call = procfs_read(thread, "syscall");
    const bool is_timed = call && find_timed_call(strtol(call, NULL, 10));
    free(call);
    if (!is_timed)
        return (struct wait_start){0};
    const int64_t switches = count_switches(thread);
    return (struct wait_start){sleep_start_ns(thread), switches};
}

void waits_check_before_stop(int32_t thread, struct wait_start *start)
{
    char *state = start->ns ? procfs_field(thread, "status", "State") : NULL;
    if (!state || *state != 'S')
        start->ns = 0;
    free(state);
}

void waits_check_after_stop(int32_t thread, struct wait_start *start)
{
    /* The stop itself is one switch. */
    if (!start->ns || count_switches(thread) != start->switches + 1)
        start->ns = waits_now_ns();
}

static bool is_blocking(int32_t thread, int descriptor)
{
    char name[32];
    snprintf(name, sizeof name, "fdinfo/%d", descriptor);
    return !(procfs_number(thread, name, "flags", 8) & O_NONBLOCK);
}

static bool is_stream_socket(int32_t thread, int descriptor)
{
    char path[64];
    char protocol[32] = "";
    snprintf(path, sizeof path, "/proc/%" PRId32 "/fd/%d", thread, descriptor);
    getxattr(path, "system.sockprotoname", protocol, sizeof protocol - 1);
    return strstr(protocol, "TCP") || strcmp(protocol, "UNIX-STREAM") == 0;
}

/* Whether the call would have waited until it had moved every byte. */
static bool is_cut_short(int32_t thread, const struct registers *registers)
{
    const int descriptor = (int)registers_call_argument(registers, TRANSFER_DESCRIPTOR);
    const int64_t number = registers_call_number(registers);
    const int64_t done = registers_call_result(registers);
    const uint64_t size = registers_call_argument(registers, TRANSFER_SIZE);
    const uint64_t flags =
        number == SYS_write ? 0 : registers_call_argument(registers, TRANSFER_FLAGS);
    if (done <= 0 || (uint64_t)done >= size || size > LARGEST_TRANSFER ||
        flags & (MSG_DONTWAIT | MSG_PEEK))
        return false;
    const bool wants_all =
        number == SYS_write || number == SYS_sendto ||
        (number == SYS_recvfrom && flags & MSG_WAITALL && is_stream_socket(thread, descriptor));
    return wants_all && is_blocking(thread, descriptor);
}

/* Returns -1 if it waits for ever. */
static int64_t read_timeout_ns(const struct remote *remote, const struct timed_call *call,
                               uint64_t argument)
{
    if (call->is_in_ms)
        return (int32_t)argument < 0 ? -1 : (int64_t)(int32_t)argument * NS_PER_MS;
    struct timespec timeout;
    return remote_peek(remote, argument, &timeout, sizeof timeout) == sizeof timeout &&
                   (uint64_t)timeout.tv_sec < INT32_MAX
               ? timeout.tv_sec * NS_PER_SECOND + timeout.tv_nsec
               : -1;
}

/* Returns false if the call needs no other arguments. */
static bool shorten_timeout(const struct remote *remote, int64_t start_ns,
                            struct registers *registers, struct continuation *frame)
{
    const struct timed_call *call = find_timed_call(registers_call_number(registers));
    const int64_t timeout =
        call ? read_timeout_ns(remote, call, registers_call_argument(registers, call->argument))
             : -1;
    if (timeout < 0)
        return false;
    const int64_t now = waits_now_ns();
    if (!frame->deadline_ns)
        frame->deadline_ns = start_ns + timeout;
    const int64_t left = frame->deadline_ns > now ? frame->deadline_ns - now : 0;
    frame->timeout[0] = left / NS_PER_SECOND;
    frame->timeout[1] = left % NS_PER_SECOND;
    registers_set_call_argument(registers, call->argument,
                                call->is_in_ms ? (uint64_t)(left + NS_PER_MS - 1) / NS_PER_MS
                                               : registers_stack(registers) +
                                                     offsetof(struct continuation, timeout));
    return true;
}

/* Returns the frame that it is to have, which is the old one if it was there already. */
static struct continuation enter_continuation(struct remote *remote, const struct control *control,
                                              struct registers *registers)
{
    struct continuation frame = {.resume = registers_pc(registers)};
    for (uint32_t i = 0; i < COUNT_OF(frame.arguments); i++)
        frame.arguments[i] = registers_call_argument(registers, i + 1);
    if (registers_pc(registers) == (uintptr_t)control->continuation)
        remote_read(remote, registers_stack(registers), &frame, sizeof frame);
    else
        registers_set_stack(registers, registers_stack(registers) - CONTINUATION_DEPTH);
    registers_set_pc(registers, (uintptr_t)control->continuation);
    return frame;
}

static void skip_transferred(struct registers *registers, struct continuation *frame)
{
    const uint64_t done = (uint64_t)registers_call_result(registers);
    frame->done += done;
    registers_set_call_argument(registers, TRANSFER_BUFFER,
                                registers_call_argument(registers, TRANSFER_BUFFER) + done);
    registers_set_call_argument(registers, TRANSFER_SIZE,
                                registers_call_argument(registers, TRANSFER_SIZE) - done);
}

bool waits_continue(struct remote *remote, const struct control *control, int32_t thread,
                    int64_t start_ns, struct registers *registers)
{
    const int64_t number = registers_call_number(registers);
    const bool has_failed = registers_call_result(registers) == -EINTR && number != SYS_close;
    const bool is_short = number >= 0 && control->continuation && is_cut_short(thread, registers);
    if (number < 0 || !(has_failed || is_short))
        return false;
    struct registers changed = *registers;
    struct continuation frame = enter_continuation(remote, control, &changed);
    if (is_short)
        skip_transferred(&changed, &frame);
    if (control->continuation &&
        (is_short || shorten_timeout(remote, start_ns, &changed, &frame)) &&
        remote_write(remote, registers_stack(&changed), &frame, sizeof frame))
        *registers = changed;
    else if (is_short)
        return false;
    /* A signal that has a handler still interrupts it, as it would have. */
    registers_set_call_result(registers, -RESTART_UNLESS_HANDLED);
    return true;
}

void waits_restart_by_hand(struct registers *registers)
{
    const int64_t number = registers_call_number(registers);
    const int64_t error = -registers_call_result(registers);
    if (number < 0 || number == SYS_close ||
        !(error == EINTR || (error >= RESTART_FIRST && error <= RESTART_THROUGH_BLOCK)))
        return;
    if (number == SYS_restart_syscall) { /* which call it was is not known */
        registers_set_call_result(registers, -EINTR);
        return;
    }
    registers_choose_call(registers, number);
    registers_set_pc(registers, registers_pc(registers) - SYSTEM_CALL_BYTES);
}
