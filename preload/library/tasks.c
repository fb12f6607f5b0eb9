#include "preload/library/tasks.h"

#include "preload/library/control.h"
#include "runtime/inside/record/lane.h"
#include "runtime/inside/record/recording.h"
#include "runtime/inside/record/store.h"
#include "runtime/inside/system/system.h"

#include <sched.h>

static int (*original_fork)(void);

uintptr_t tasks_on_thread_start(const struct hook_call *call)
{
    (void)call;
    /* libc does not know of an attached library's TLS, and leaves it as it was on a used stack. */
    const struct lane *lane = control_block.mode == CONTROL_ATTACHED ? lane_current() : NULL;
    if (lane && lane->owner != system_thread_id())
        stub_tls = (struct stub_tls){0};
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
    if (child == 0 && control_is_recording())
        recording_begin_counting();
    return child;
}

uintptr_t tasks_on_fork(const struct hook_call *call)
{
    original_fork = (int (*)(void))call->function;
    return store_header()->settings.counters.count ? (uintptr_t)fork_and_count : 0;
}

/* The child runs on this thread's TLS. A lane that it made would have its id, and not the thread's.
 */
uintptr_t tasks_on_spawn(const struct hook_call *call)
{
    (void)call;
    if (!lane_current())
        lane_attach();
    return 0;
}

uintptr_t tasks_on_clone(const struct hook_call *call)
{
    return (call->arguments[2] & (CLONE_VM | CLONE_SETTLS)) == CLONE_VM ? tasks_on_spawn(call) : 0;
}
