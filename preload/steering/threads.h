/* Stops a process's threads with ptrace, and lets them go. The caller has no other children. */
#ifndef PRELOAD_STEERING_THREADS_H
#define PRELOAD_STEERING_THREADS_H

#include "preload/steering/waits.h"

enum {
    SYSTEM_CALL_STOP = SIGTRAP | 0x80
};

enum thread_state {
    THREAD_FREE,
    THREAD_STOPPING,
    THREAD_STOPPED,
    THREAD_ENDED,
};

struct thread {
    int32_t id;
    enum thread_state state;
    struct registers registers; /* that it goes on with */
    bool is_moved;              /* they are not the ones that it stopped with */
    bool is_suspended;          /* by a signal such as SIGSTOP: it will not run when it is let go */
    bool is_cleared;            /* the caller has looked at it since it stopped */
    uint32_t rounds_for_handler; /* the caller's */
    struct wait_start wait;
};

struct threads {
    struct remote *remote;
    const struct control *control; /* zeros while libprobe.so is not there */
    ARRAY_OF(struct thread) all;
    int64_t stopped_at_ns;
    int64_t suspended_at_ns;
    int64_t longest_pause_ns;
};

/* Stops each thread that is not stopped yet. One that is in the kernel and does not stop soon is
 * waited for while the others run. Returns NULL, or a message to free. */
char *threads_stop(struct threads *threads, int64_t deadline_ns);

/* Whether a signal had stopped the process at each threads_stop() for more than a moment, which is
 * all that a throttle such as cpulimit takes. */
bool threads_stay_suspended(const struct threads *threads);

void threads_release(struct threads *threads, struct thread *thread);
void threads_release_all(struct threads *threads);
/* Releases them too, and raises `pause_ns` to the longest time that any was stopped. */
void threads_free(struct threads *threads, int64_t *pause_ns);

/* Waits for the next stop of a thread that was resumed. Returns its status, or 0 if it has ended.
 */
int threads_wait_for(struct threads *threads, struct thread *thread);

/* Only a stop outside a system call lets the kernel restart the one that the thread was in. Returns
 * false if it has ended. */
bool threads_stop_outside_call(struct threads *threads, struct thread *thread);

/* Runs a suspended thread to the end of a step that libprobe.so takes with signals blocked, if it
 * is in one. None of the program's code runs. */
void threads_finish_step(struct threads *threads, struct thread *thread);

uint64_t threads_signal_mask(const struct thread *thread);

#endif
