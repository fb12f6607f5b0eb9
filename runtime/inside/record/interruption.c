#include "runtime/inside/record/interruption.h"

#include "runtime/inside/record/fold_thread.h"
#include "runtime/inside/record/lane.h"
#include "runtime/inside/record/store.h"
#include "runtime/inside/system/clock.h"
#include "runtime/inside/system/system.h"

#include <sys/mman.h>

static struct lane *first_lane(void)
{
    const struct process *process = process_own();
    return process ? process->lanes : NULL;
}

static uint64_t read_clock(void)
{
    return clock_ticks(store_header()->clock_source);
}

static void keep_signal_stack(struct fold *fold)
{
    (void)fold;
}

void interruption_fold_rings(void)
{
    struct fold_thread other_thread = fold_thread;
    other_thread.find_signal_stack = keep_signal_stack;
    for (struct lane *lane = first_lane(); lane; lane = lane->next) {
        if (lane->busy)
            continue;
        lane_begin_change(lane);
        lane->fold.thread = &other_thread;
        lane_drain(lane);
        lane->fold.thread = &fold_thread;
        if (!(fold_top(&lane->fold)->flags & FRAME_ROOT) && lane_has_thread(lane))
            fold_advance(&lane->fold, fold_time(&lane->fold, read_clock()));
        lane_end_change(lane);
    }
}

/* Moves the frames that stay to the bottom, in their order, and returns the last of them. */
static struct call_frame *sink_probed(const struct fold *fold, bool (*is_probed)(uint32_t))
{
    struct call_frame *last = FOLD_AT(fold, call_frame, fold->state->frames);
    for (struct call_frame *frame = last + 1; frame <= fold_top(fold); frame++) {
        if (!is_probed(frame->function))
            continue;
        struct call_frame kept = *frame;
        if (!fold_stats_of(fold, kept.node)->named)
            kept.anchor = last->anchor;
        if (kept.stack != last->stack)
            kept.flags &= ~(uint32_t)FRAME_TAIL_CALLED;
        *frame = *++last;
        *last = kept;
    }
    return last;
}

static void cut_calls(struct fold *fold, bool (*is_probed)(uint32_t))
{
    struct call_frame *last = sink_probed(fold, is_probed);
    const uint32_t own_flag = last->flags & FRAME_ROOT;
    last->flags |= FRAME_ROOT; /* where finishing stops */
    fold_finish(fold);
    fold_top(fold)->flags &= ~(uint32_t)FRAME_ROOT | own_flag;
    for (uint32_t i = 0; i < fold->state->parked_count; i++) {
        struct call_frame *parked = &FOLD_AT(fold, parked_call, fold->state->parked)[i].frame;
        if (parked->node && !is_probed(parked->function))
            parked->node = 0;
    }
}

void interruption_cut_calls(bool (*is_probed)(uint32_t function))
{
    for (struct lane *lane = first_lane(); lane; lane = lane->next) {
        if (lane->busy)
            continue;
        lane_begin_change(lane);
        cut_calls(&lane->fold, is_probed);
        lane_end_change(lane);
    }
}

void interruption_pause(void)
{
    for (struct lane *lane = first_lane(); lane; lane = lane->next) {
        if (!lane->busy) {
            cpu_samples_stop(&lane->cpu_samples);
            lane->awaited.count = 0;
        }
        struct joiner *joiner = &lane->points.own_joiner;
        if (lane->points.joiner != joiner || joiner->is_busy)
            continue;
        lane_begin_change(joiner->lane);
        joiner->join.reset_at = store_header()->reset_at;
        merge_queues(&joiner->join, joiner->readers, read_clock(), false);
        join_finish(&joiner->join);
        lane_end_change(joiner->lane);
    }
}

static void free_flight_recorder(const struct lane *lane)
{
    if (lane->trace.recorder_chunks)
        system_unmap(lane->trace.recorder_chunks,
                     lane->trace.recorder_chunk_count * sizeof(void *));
}

void interruption_free_lanes(void)
{
    for (struct lane *lane = first_lane(), *next = NULL; lane; lane = next) {
        next = lane->next;
        counting_close(lane);
        off_cpu_stop(&lane->off_cpu);
        cpu_samples_stop(&lane->cpu_samples);
        free_flight_recorder(lane);
        if (lane->points.own_joiner.lane)
            system_unmap(lane->points.own_joiner.lane, sizeof *lane);
        for (struct lane *level = lane->nested, *inner = NULL; level; level = inner) {
            inner = level->nested;
            free_flight_recorder(level);
            system_unmap(level, sizeof *level);
        }
        SYSTEM_CALL(SYS_madvise, lane, sizeof *lane, MADV_DONTNEED);
    }
    if (process_own())
        system_unmap(process_own(), PAGE_BYTES);
}
