#include "runtime/recording/recording.h"

#include "runtime/recording/clock.h"
#include "runtime/recording/lane.h"
#include "runtime/recording/slow_path.h"
#include "runtime/recording/store.h"

void recording_mark_end(struct process *process, enum process_state state)
{
    slow_path_flush();
    const enum clock_source source = store_header()->clock_source;
    const uint64_t now = clock_ticks(source);
    for (const struct lane *lane = process->lanes; lane; lane = lane->next)
        if (lane != lane_current() && lane_has_thread(lane))
            lane->recorder->seen_at = now;
    process->block->latest = clock_sample(source);
    process->block->state = state;
    process->is_stopped = state == PROCESS_EXITED;
}

void recording_mark_running(struct process *process)
{
    for (const struct lane *lane = process->lanes; lane; lane = lane->next)
        lane->recorder->seen_at = 0;
    process->block->state = PROCESS_RUNNING;
}
