#include "runtime/harvest/recorder_reader.h"

#include "runtime/harvest/join_rest.h"
#include "runtime/harvest/slow_call_reader.h"

#include "runtime/harvest/thread_totals.h"
#include "runtime/harvest/transaction_reader.h"
#include "runtime/inside/fold/call_tree.h"
#include "runtime/inside/fold/call_values.h"
#include "runtime/inside/fold/parking.h"
#include "runtime/inside/fold/reset.h"
#include "runtime/model/trace_sources.h"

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

static void fold_ring(struct fold *rest, struct record *record, const struct record *end)
{
    for (; record < end; record++)
        record = fold_records(rest, record, end);
}

static const struct record *first_after(const struct record *record, const struct record *end,
                                        uint64_t ticks)
{
    while (record < end &&
           (!record->site || record->ticks <= ticks || site_kind(record->site) == EVENT_VALUE))
        record++;
    return record;
}

/* The stored heap is never trusted enough to fold into. A fresh one takes over its open calls. */
static void fold_rest(struct fold *rest, struct recorder_copy *copy, uint64_t reset_at)
{
    const struct fold *stored = &copy->fold;
    struct recorder_block *recorder = &copy->recorder;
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
    if (stored->state->reset_at != reset_at) {
        fold_ring(rest, recorder->ring, first_after(recorder->ring, end, reset_at));
        reset_fold(rest, reset_at);
    }
    fold_ring(rest, recorder->ring, end);
    if (recorder->seen_at && fold_time(rest, recorder->seen_at) > rest->state->last)
        fold_advance(rest, fold_time(rest, recorder->seen_at));
    fold_finish(rest);
}

static bool add_counters(const struct source *source, const struct recorder_block *recorder,
                         struct thread_totals *totals)
{
    static struct counter_bank bank;
    const size_t size = source->file->header.reset_at ? sizeof bank : sizeof bank.slots;
    memset(bank.calls_at_reset, 0, sizeof bank.calls_at_reset);
    for (uint32_t index = 0; index < COUNTER_BANKS; index++) {
        if (!recorder->banks[index])
            continue;
        if (!probe_file_read(source->file, recorder->banks[index], &bank, size))
            return false;
        for (uint32_t slot = 0; slot < COUNTER_BANK_SLOTS; slot++) {
            const uint64_t calls = call_counter_calls(bank.slots[slot].counter);
            if (calls > bank.calls_at_reset[slot])
                thread_totals_add_count(totals, index * COUNTER_BANK_SLOTS + slot,
                                        calls - bank.calls_at_reset[slot]);
        }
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
    static struct recorder_copy copy;
    const struct profile_header *header = &source->file->header;
    struct fold_state rest_state;
    struct fold rest = {
        .state = &rest_state, .ring_event_cost = header->costs.ring_event, .grow = grow_copy};
    struct thread_totals totals = {.source = source};
    if (recorder_copy_take(source->file, offset, &copy)) {
        const struct fold *stored = &copy.fold;
        const bool is_current = stored->state->reset_at == header->reset_at;
        if (is_current &&
            !(thread_totals_add_fold(&totals, stored) && transaction_reader_add(source, stored)) &&
            copy.is_steady)
            probe_file_damaged(source->file, "a thread's statistics are broken");
        struct trace_source *trace = trace_sources_add(source, &copy);
        rest.trace = trace ? &trace->writer : NULL;
        fold_rest(&rest, &copy, header->reset_at);
        join_rest(header, &copy, &rest);
        transaction_reader_add(source, &rest);
        if (is_current)
            add_single_calls(source, stored, trace);
        add_single_calls(source, &rest, trace);
        thread_totals_add_fold(&totals, &rest);
        add_counters(source, &copy.recorder, &totals);
    }
    thread_totals_commit(&totals);
    recorder_copy_free(&copy);
    free(rest.heap);
    return !source->file->problem;
}
