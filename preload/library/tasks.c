#include "preload/library/tasks.h"

#include "runtime/recording/recording.h"
#include "runtime/recording/store.h"

static int (*original_fork)(void);

uintptr_t tasks_on_thread_start(const struct hook_call *call)
{
    (void)call;
    recording_begin_counting();
    return 0;
}

uintptr_t tasks_on_thread_end(const struct hook_call *call)
{
    (void)call;
    recording_mark_thread_end();
    return 0;
}

static int fork_and_count(void)
{
    const int child = original_fork();
    if (child == 0)
        recording_begin_counting();
    return child;
}

uintptr_t tasks_on_fork(const struct hook_call *call)
{
    original_fork = (int (*)(void))call->function;
    return store_header()->settings.counters.count ? (uintptr_t)fork_and_count : 0;
}
