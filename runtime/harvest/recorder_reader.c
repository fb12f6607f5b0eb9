#include "runtime/harvest/recorder_reader.h"

#include "runtime/harvest/join_rest.h"
#include "runtime/harvest/thread_totals.h"
#include "runtime/harvest/transaction_reader.h"
#include "runtime/inside/fold/call_tree.h"
#include "runtime/inside/fold/call_values.h"
#include "runtime/inside/fold/parking.h"
#include "runtime/inside/fold/reset.h"
#include "runtime/inside/fold/trace_writer.h"

#include <string.h>

enum {
    LAST_CHUNK_BYTES = 4096
};

/* Traces what the ring still held, and the open calls. */
struct last_calls {
    struct trace_writer writer;
    struct obstack *memory;
    ARRAY_OF(struct trace_chunk *) chunks;
};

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

static bool add_counters(const struct recorder_block *recorder, struct thread_totals *totals)
{
    struct journal_file *file = totals->harvest->file;
    struct counter_bank bank;
    const size_t size = file->header.reset_at ? sizeof bank : sizeof bank.slots;
    for (uint32_t index = 0; index < COUNTER_BANKS; index++) {
        if (!recorder->banks[index])
            continue;
        memset(bank.calls_at_reset, 0, sizeof bank.calls_at_reset);
        if (!journal_file_read(file, recorder->banks[index], &bank, size))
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

static uint32_t add_last_chunk(struct trace_writer *writer)
{
    struct last_calls *last = (struct last_calls *)writer;
    writer->chunk = memset(proto_allocate(last->memory, LAST_CHUNK_BYTES), 0, LAST_CHUNK_BYTES);
    ARRAY_PUSH(last->chunks, writer->chunk);
    return LAST_CHUNK_BYTES;
}

static Stored__TraceChunk *add_chunk(struct obstack *memory, Stored__Thread *thread,
                                     struct chunk_place place)
{
    Stored__TraceChunk *chunk = PROTO_NEW(memory, trace_chunk);
    chunk->sequence = place.sequence;
    chunk->tid = place.tid;
    chunk->size = place.used;
    chunk->offset = place.offset;
    PROTO_PUSH(memory, thread, trace, chunk);
    return chunk;
}

static void add_trace(struct harvest *harvest, const struct recorder_copy *copy,
                      const struct last_calls *last, Stored__Thread *thread)
{
    struct chunk_place latest = {.tid = thread->tid};
    ARRAY_EACH (place, copy->trace_chunks)
        if (place->sequence)
            add_chunk(&harvest->memory, thread, latest = *place);
    ARRAY_EACH (chunk, last->chunks)
        add_chunk(&harvest->memory, thread,
                  (struct chunk_place){0, ++latest.sequence, (*chunk)->used, latest.tid})
            ->calls = (ProtobufCBinaryData){(*chunk)->used, (*chunk)->bytes};
    if (harvest->sink->trace)
        harvest->sink->trace(harvest->sink, thread);
}

static void fill_thread(struct harvest *harvest, struct recorder_copy *copy, Stored__Thread *thread)
{
    const struct profile_header *header = &harvest->file->header;
    struct last_calls last = {.writer = {.next_chunk = add_last_chunk}, .memory = &harvest->memory};
    struct fold_state rest_state;
    struct fold rest = {.state = &rest_state,
                        .ring_event_cost = header->costs.ring_event,
                        .grow = grow_copy,
                        .trace =
                            header->settings.trace_mode == TRACE_MODE_OFF ? NULL : &last.writer};
    fold_rest(&rest, copy, header->reset_at);
    add_trace(harvest, copy, &last, thread);

    const struct fold *stored = &copy->fold;
    struct thread_totals totals = {.harvest = harvest, .thread = thread};
    if (stored->state->reset_at == header->reset_at &&
        !(thread_totals_add_fold(&totals, stored) &&
          transaction_reader_add(harvest, stored, thread)) &&
        copy->is_steady)
        journal_file_damaged(harvest->file, "a thread's statistics are broken");
    join_rest(header, copy, &rest);
    transaction_reader_add(harvest, &rest, thread);
    thread_totals_add_fold(&totals, &rest);
    add_counters(&copy->recorder, &totals);
    thread_totals_commit(&totals);
    free(last.chunks.items);
    free(rest.heap);
}

void recorder_reader_hand_on(struct harvest *harvest, uint64_t offset)
{
    struct recorder_copy *copy = &(struct recorder_copy){0};
    if (recorder_copy_take(harvest->file, offset, copy)) {
        Stored__Thread *thread = PROTO_NEW(&harvest->memory, thread);
        thread->tid = copy->recorder.tid;
        thread->threads = copy->recorder.threads;
        thread->name =
            proto_text(&harvest->memory, copy->recorder.name, sizeof copy->recorder.name);
        fill_thread(harvest, copy, thread);
        harvest->sink->thread(harvest->sink, thread);
        obstack_free(&harvest->memory, thread);
    }
    recorder_copy_free(copy);
}
