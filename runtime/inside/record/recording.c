#include "runtime/inside/record/recording.h"

#include "runtime/inside/record/lane.h"
#include "runtime/inside/record/slow_path.h"
#include "runtime/inside/record/store.h"
#include "runtime/inside/system/clock.h"
#include "runtime/inside/system/system.h"

#include <sys/prctl.h>

void recording_begin_counting(void)
{
    struct lane *lane = store_header()->settings.counters.count ? lane_attach() : NULL;
    if (!lane)
        return;
    counting_begin_process(lane->process);
    slow_path_flush();
}

void recording_mark_thread_end(void)
{
    struct lane *lane = lane_current();
    if (!lane || store_is_sandboxed() || lane->owner != system_thread_id())
        return;
    slow_path_flush();
    SYSTEM_CALL(SYS_prctl, PR_GET_NAME, lane->recorder->name);
    lane->recorder->open_threads -= lane->counters.group.count && !lane->has_ended;
    lane->has_ended = true;
}

void recording_mark_end(struct process *process, enum process_state state)
{
    slow_path_flush();
    recording_mark_thread_end();
    counting_read_process(process);
    const enum clock_source source = store_header()->clock_source;
    const uint64_t now = clock_ticks(source);
    for (const struct lane *lane = process->lanes; lane; lane = lane->next)
        if (lane != lane_current() && lane_has_thread(lane))
            lane->recorder->seen_at = now;
    process->block->latest = clock_read(source);
    process->block->state = state;
    process->is_stopped = state == PROCESS_EXITED;
}

void recording_mark_running(struct process *process)
{
    for (const struct lane *lane = process->lanes; lane; lane = lane->next)
        lane->recorder->seen_at = 0;
    process->block->state = PROCESS_RUNNING;
}
