/* Runs code in a stopped thread, which does not notice.
 *
 * All of its state is first written as a signal frame, and whatever it runs returns to
 * rt_sigreturn. The tracer turns that call away and restores the thread itself, which keeps an
 * interrupted system call exact. If the tracer dies, the frame restores it. */
#ifndef PRELOAD_STEERING_BORROWING_H
#define PRELOAD_STEERING_BORROWING_H

#include "preload/steering/threads.h"

#include <errno.h>

/* Addresses in the process. */
struct borrowing_aids {
    uintptr_t system_call;   /* makes one, and returns */
    uintptr_t signal_return; /* calls rt_sigreturn */
    uintptr_t stack_top;     /* or 0 for the thread's own stack */
};

struct borrowed {
    struct threads *threads;
    struct thread *thread;
    struct borrowing_aids aids;
    uintptr_t frame;
    uint64_t signal_mask;
    byte_array covered; /* by the frame, on the thread's own stack */
};

enum {
    BORROWING_FAILED = -ENOTRECOVERABLE, /* the thread has ended, or the code has faulted */
};

struct borrowing_aids borrowing_aids_of(const struct control *control);

/* Every thread must be stopped. Returns false, with nothing to end, if none can be borrowed. */
bool borrowing_begin(struct borrowed *borrowed, struct threads *threads,
                     struct borrowing_aids aids);
void borrowing_end(struct borrowed *borrowed);

/* Both return a negative errno value on failure. */
int64_t borrowing_call(struct borrowed *borrowed, uintptr_t function, uint64_t first,
                       uint64_t second);
int64_t borrowing_system_call(struct borrowed *borrowed, int64_t number,
                              const uint64_t arguments[SYSTEM_CALL_ARGUMENTS]);

#define BORROWED_SYSTEM_CALL(borrowed, number, ...)                                                \
    borrowing_system_call(borrowed, number, (const uint64_t[SYSTEM_CALL_ARGUMENTS]){__VA_ARGS__})

/* For a negative result. The caller frees it. */
char *borrowing_describe_failure(const struct remote *remote, int64_t result);

/* New memory in the process, for reading and writing. */
int64_t borrowing_map(struct borrowed *borrowed, size_t size);

#endif
