#include "runtime/profile/recorder_reader.h"

#include "runtime/profile/join_rest.h"
#include "runtime/profile/slow_call_reader.h"
#include "runtime/profile/stored_heap.h"
#include "runtime/profile/thread_totals.h"
#include "runtime/profile/trace_sources.h"
#include "runtime/profile/transaction_reader.h"
#include "runtime/recording/call_tree.h"
#include "runtime/recording/call_values.h"
#include "runtime/recording/parking.h"

enum {
    /* A thread that is running changes its heap while it is copied. */
    COPY_ATTEMPTS = 3
};

static bool copy_heap(struct probe_file *file, const struct recorder_block *recorder,
                      struct fold *fold)
{
    const uint32_t size = recorder->fold.heap_used;
    if (size > heap_extent_start(HEAP_EXTENTS) || size > file->length + (UINT64_C(1) << 26))
        return probe_file_damaged(file, "a thread's statistics have an impossible size");
    fold->heap = xrealloc(fold->heap, size + 1);
    fold->heap_size = size;
    return stored_heap_read(file, recorder, 0, fold->heap, size);
}

/* `is_steady` is cleared if no copy could be had that the thread did not change meanwhile. */
static bool copy_recorder(struct probe_file *file, uint64_t offset, struct recorder_block *recorder,
                          struct fold *fold, struct stored_chunks *chunks, bool *is_steady)
{
    *is_steady = false;
    for (int attempt = 0; attempt < COPY_ATTEMPTS && !*is_steady; attempt++) {
        uint64_t sequence = 0;
        if (!probe_file_read(file, offset, recorder, sizeof *recorder) ||
            !copy_heap(file, recorder, fold) || !join_rest_read(file, recorder, chunks) ||
            !probe_file_read(file, offset + offsetof(struct recorder_block, sequence), &sequence,
                             sizeof sequence))
            return false;
        *is_steady = sequence == recorder->sequence && sequence % 2 == 0;
    }
    return true;
}

static bool grow_copy(struct fold *fold, uint32_t size)
{
    const uint32_t new_size = size + size / 2;
    fold->heap = xrealloc(fold->heap, new_size);
    memset(fold->heap + fold->heap_size, 0, new_size - fold->heap_size);
    fold->heap_size = new_size;
    return true;
}

static bool is_call_sound(const struct call_frame *frame)
{
    return frame->function < FUNCTION_ID_LIMIT &&
           (!(frame->flags & FRAME_PACED) || (frame->weight && frame->caller <= FUNCTION_ID_LIMIT));
}

static void adopt_values(struct fold *rest, const struct fold *stored,
                         const struct call_frame *frame)
{
    if (!(frame->flags & FRAME_HAS_VALUES) ||
        !fold_holds(stored, frame->values, sizeof(struct call_values)))
        return;
    const struct call_values *values = FOLD_AT(stored, call_values, frame->values);
    struct call_values *copy =
        values->text_size <= VALUE_TEXT_BYTES ? call_values_of_top(rest, frame->stack) : NULL;
    if (copy)
        *copy = *values;
}

static void adopt_calls(struct fold *rest, const struct fold *stored)
{
    const struct fold_state *state = stored->state;
    if (fold_holds(stored, state->frames, 0) &&
        fold_holds(stored, state->top, sizeof(struct call_frame)))
        for (heap_ref ref = state->frames + sizeof(struct call_frame); ref <= state->top;
             ref += sizeof(struct call_frame))
            if (is_call_sound(FOLD_AT(stored, call_frame, ref)) &&
                fold_adopt(rest, FOLD_AT(stored, call_frame, ref)))
                adopt_values(rest, stored, FOLD_AT(stored, call_frame, ref));
    if (!fold_holds(stored, state->parked, state->parked_count * sizeof(struct parked_call)))
        return;
    for (uint32_t i = 0; i < state->parked_count; i++) {
        struct parked_call call = FOLD_AT(stored, parked_call, state->parked)[i];
        if (!call.frame.node || !is_call_sound(&call.frame))
            continue;
        call.frame.flags &= ~(uint32_t)(FRAME_ROOT | FRAME_HAS_VALUES);
        call.frame.node = call_tree_home(rest, call.frame.function);
        parking_add(rest, &call);
    }
}

/* The stored heap is never trusted enough to fold into. A fresh one takes over its open calls. */
static void fold_rest(struct fold *rest, const struct fold *stored, struct recorder_block *recorder)
{
    *rest->state = (struct fold_state){.bias = stored->state->bias,
                                       .last = stored->state->last,
                                       .signal_stack = stored->state->signal_stack,
                                       .signal_stack_size = stored->state->signal_stack_size};
    fold_begin(rest);
    adopt_calls(rest, stored);
    const struct record *end = recorder->ring + RING_RECORDS;
    for (struct record *record = recorder->ring; record < end; record++)
        if (site_function(record->site) >= FUNCTION_ID_LIMIT)
            record->site = 0;
    for (struct record *record = recorder->ring; record < end; record++)
        record = fold_records(rest, record, end);
    if (recorder->seen_at && fold_time(rest, recorder->seen_at) > rest->state->last)
        fold_advance(rest, fold_time(rest, recorder->seen_at));
    fold_finish(rest);
}

static bool add_counters(const struct source *source, const struct recorder_block *recorder,
                         struct thread_totals *totals)
{
    static struct counter_slot counters[COUNTER_BANK_SLOTS];
    for (uint32_t bank = 0; bank < COUNTER_BANKS; bank++) {
        if (!recorder->banks[bank])
            continue;
        if (!probe_file_read(source->file, recorder->banks[bank], counters, sizeof counters))
            return false;
        for (uint32_t slot = 0; slot < COUNTER_BANK_SLOTS; slot++)
            if (counters[slot].counter)
                thread_totals_add_count(totals, bank * COUNTER_BANK_SLOTS + slot,
                                        call_counter_calls(counters[slot].counter));
    }
    return true;
}

static void add_single_calls(const struct source *source, const struct fold *fold,
                             struct trace_source *trace)
{
    heap_ref ref = fold->state->stats;
    for (heap_ref limit = UINT32_MAX;
         ref < limit && fold_holds(fold, ref, sizeof(struct function_stats));) {
        const struct function_stats *stats = FOLD_AT(fold, function_stats, ref);
        slow_call_reader_add(source, fold, stats);
        if (trace)
            trace_source_add_function(trace, source, stats->function);
        limit = ref;
        ref = stats->next;
    }
}

bool recorder_reader_add(const struct source *source, uint64_t offset)
{
    static struct recorder_block recorder;
    struct fold stored = {.state = &recorder.fold};
    struct fold_state rest_state;
    struct fold rest = {.state = &rest_state,
                        .ring_event_cost = source->file->header.costs.ring_event,
                        .grow = grow_copy};
    struct thread_totals totals = {.source = source};
    bool is_steady = false;
    struct stored_chunks chunks = {0};
    if (copy_recorder(source->file, offset, &recorder, &stored, &chunks, &is_steady)) {
        if (!(thread_totals_add_fold(&totals, &stored) &&
              transaction_reader_add(source, &stored)) &&
            is_steady)
            probe_file_damaged(source->file, "a thread's statistics are broken");
        struct trace_source *trace = trace_sources_add(source, &recorder);
        rest.trace = trace ? &trace->writer : NULL;
        fold_rest(&rest, &stored, &recorder);
        join_rest(&source->file->header, &stored, &chunks, &rest);
        transaction_reader_add(source, &rest);
        add_single_calls(source, &stored, trace);
        add_single_calls(source, &rest, trace);
        thread_totals_add_fold(&totals, &rest);
        add_counters(source, &recorder, &totals);
    }
    thread_totals_commit(&totals);
    join_rest_free(&chunks);
    free(stored.heap);
    free(rest.heap);
    return !source->file->problem;
}
