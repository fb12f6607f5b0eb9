#include "preload/steering/survey.h"

#include "preload/steering/libc/libc.h"
#include "runtime/inside/system/syscall.h"

enum {
    /* How much stack a signal handler may be using. */
    SCAN_BYTES = 256 * 1024,
    STACK_LIMIT = 8,
    /* A frame that has been returned from looks the same where it lies in a variable that is not
     * set yet. So one that can do no harm is waited for only so often. */
    ROUNDS_FOR_RUNNING_HANDLER = 128,
    ROUNDS_FOR_DOUBTFUL_HANDLER = 4,
};

struct walk {
    struct survey *survey;
    struct thread *thread;
    uint64_t signal_mask;
    bool is_clear;
    bool is_straggler;
};

static bool waits_for(const struct survey *survey, const struct thread *thread)
{
    return survey->waits_for_stragglers && !thread->is_suspended;
}

static void judge_frame(struct walk *walk, const struct interrupted *frame)
{
    const struct place_rules *rules = &walk->survey->rules;
    struct place place = places_judge(rules, frame->pc);
    if (places_is_in_library(&rules->resident->control, frame->pc))
        place.verdict = places_judge_slow_path(rules, frame->stack);
    /* A handler runs with its signal blocked, unless it has asked not to. */
    const uint32_t patience = !waits_for(walk->survey, walk->thread) ? 0
                              : walk->signal_mask & ~frame->signal_mask
                                  ? ROUNDS_FOR_RUNNING_HANDLER
                                  : ROUNDS_FOR_DOUBTFUL_HANDLER;
    if (place.verdict == VERDICT_MOVES)
        ARRAY_PUSH(walk->survey->moves, (struct move){walk->thread->id, frame->pc_address, place});
    else if (place.verdict == VERDICT_SHOULD_WAIT && walk->thread->rounds_for_handler >= patience)
        walk->is_straggler = true;
    else if (place.verdict != VERDICT_STAYS)
        walk->is_clear = false;
}

/* Returns where the interrupted code had its stack, if a frame says that it was elsewhere. */
static uintptr_t scan_stack(struct walk *walk, uintptr_t stack)
{
    static _Alignas(SIGNAL_FRAME_ALIGNMENT) char bytes[SCAN_BYTES + sizeof(ucontext_t)];
    stack &= ~(uintptr_t)(SIGNAL_FRAME_ALIGNMENT - 1);
    /* A C library puts a thread's control block above its stack. */
    const uintptr_t to_top = registers_thread_pointer(&walk->thread->registers) - stack;
    const size_t size = remote_peek(&walk->survey->rules.resident->remote, stack, bytes,
                                    to_top < SCAN_BYTES ? to_top : SCAN_BYTES);
    for (size_t at = 0; at + SIGNAL_FRAME_BYTES <= size; at += SIGNAL_FRAME_ALIGNMENT) {
        struct interrupted frame;
        if (!signal_frame_recognise(bytes + at, stack + at, &frame))
            continue;
        judge_frame(walk, &frame);
        const stack_t *alternate = &frame.alternate_stack;
        if (stack + at - (uintptr_t)alternate->ss_sp < alternate->ss_size &&
            frame.stack - (uintptr_t)alternate->ss_sp >= alternate->ss_size)
            return frame.stack;
    }
    return 0;
}

static bool is_writing_record(const struct resident *resident, const struct thread *thread)
{
    struct stub_tls tls = {0};
    uint64_t cursor = 0;
    const int64_t address =
        (int64_t)registers_thread_pointer(&thread->registers) + resident->control.tls_offset;
    remote_peek(&resident->remote, (uintptr_t)address, &tls, sizeof tls);
    remote_peek(&resident->remote, (uintptr_t)tls.lane + offsetof(struct lane_front, cursor),
                &cursor, sizeof cursor);
    return cursor > PAGE_BYTES &&
           registers_reserved_record(&thread->registers) + sizeof(struct record) == cursor;
}

bool survey_thread(struct survey *survey, struct thread *thread)
{
    uint32_t earlier_moves = 0;
    ARRAY_EACH (move, survey->moves)
        if (move->thread != thread->id)
            survey->moves.items[earlier_moves++] = *move;
    survey->moves.count = earlier_moves;
    const uint64_t signal_mask = threads_signal_mask(thread);
    struct place place = places_judge(&survey->rules, registers_pc(&thread->registers));
    /* It cannot run further, and is treated as if a signal handler had interrupted it, unless the
     * library is keeping handlers out. */
    if (thread->is_suspended && !(signal_mask >> (LIBC_OWN_SIGNAL - 1) & 1) &&
        places_is_in_library(&survey->rules.resident->control, registers_pc(&thread->registers)))
        place.verdict = places_judge_slow_path(&survey->rules, registers_stack(&thread->registers));
    const bool is_straggler =
        place.verdict == VERDICT_SHOULD_WAIT || is_writing_record(survey->rules.resident, thread);
    if (place.verdict == VERDICT_MUST_WAIT || (is_straggler && waits_for(survey, thread)))
        return false;
    if (place.verdict == VERDICT_MOVES)
        ARRAY_PUSH(survey->moves, (struct move){thread->id, 0, place});
    struct walk walk = {survey, thread, signal_mask, true, is_straggler};
    uintptr_t stack = registers_stack(&thread->registers);
    for (int count = 0; stack && count < STACK_LIMIT; count++)
        stack = scan_stack(&walk, stack);
    if (walk.is_clear) {
        survey->has_stragglers |= walk.is_straggler;
    } else {
        survey->moves.count = earlier_moves;
        thread->rounds_for_handler++;
    }
    return walk.is_clear;
}

void survey_make_moves(const struct survey *survey, const struct threads *threads)
{
    ARRAY_EACH (move, survey->moves) {
        const uintptr_t address = places_destination(threads->remote, &move->place);
        if (address && move->saved_at)
            remote_write(threads->remote, move->saved_at, &address, sizeof address);
        ARRAY_EACH (thread, threads->all) {
            if (!address || move->saved_at || thread->id != move->thread)
                continue;
            registers_set_pc(&thread->registers, address);
            thread->is_moved = true;
        }
    }
}
