/* Keeps a stop from showing in the system call that it interrupts.
 *
 * The kernel restarts most calls by itself. Some fail with EINTR instead (epoll_wait, sigtimedwait,
 * a socket with a time-out), and a transfer that has begun comes back short. Those are made to go
 * on, with the time and the bytes that they have left. */
#ifndef PRELOAD_STEERING_WAITS_H
#define PRELOAD_STEERING_WAITS_H

#include "preload/library/interface/control.h"
#include "preload/steering/arch/arch.h"
#include "preload/steering/remote.h"

/* What is known of a timed wait before the thread is stopped. */
struct wait_start {
    int64_t ns; /* on CLOCK_MONOTONIC, or 0 */
    int64_t switches;
};

int64_t waits_now_ns(void);
int64_t waits_deadline_ns(double seconds);

/* The first is slow, and comes before any thread is stopped. The others come right before and after
 * this one is, and forget the start if it may be that of an earlier call. */
struct wait_start waits_observe(int32_t thread);
void waits_check_before_stop(int32_t thread, struct wait_start *start);
void waits_check_after_stop(int32_t thread, struct wait_start *start);

/* Changes the registers of a stopped thread so that its call goes on, and returns whether it did.
 * Without libprobe.so (`control` is zeros), a time-out starts again and a transfer stays short. */
bool waits_continue(struct remote *remote, const struct control *control, int32_t thread,
                    int64_t start_ns, struct registers *registers);

/* Does what the kernel would, for registers that are to be restored without it. */
void waits_restart_by_hand(struct registers *registers);

#endif
