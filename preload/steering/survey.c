#include "preload/steering/survey.h"

#include "runtime/inside/system/syscall.h"

#include <string.h>
#include <ucontext.h>

enum {
    /* How much stack a signal handler may be using. */
    SCAN_BYTES = 256 * 1024,
    STACK_LIMIT = 8,
    CONTEXT_ALIGNMENT = 16,
    CONTEXT_BYTES = offsetof(ucontext_t, uc_sigmask) + sizeof(uint64_t),
    VECTOR_STATE_REACH = 1024,
    CONTEXT_FLAGS = 7,
    USER_CODE_SEGMENT = 0x33,
    /* glibc lets no program block it, so it shows where the library keeps handlers out. */
    SIGNAL_FOR_SETUID = 33,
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

/* The kernel's points at the vector state just above it, which a copy does not. */
static bool is_signal_frame(const ucontext_t *context, uintptr_t address)
{
    return context->uc_flags <= CONTEXT_FLAGS && !context->uc_link &&
           (uint16_t)context->uc_mcontext.gregs[REG_CSGSFS] == USER_CODE_SEGMENT &&
           (uintptr_t)context->uc_mcontext.fpregs - address - CONTEXT_BYTES < VECTOR_STATE_REACH;
}

static bool waits_for(const struct survey *survey, const struct thread *thread)
{
    return survey->waits_for_stragglers && !thread->is_suspended;
}

static void judge_frame(struct walk *walk, const ucontext_t *context, uintptr_t address)
{
    const struct place_rules *rules = &walk->survey->rules;
    const uintptr_t rip = (uintptr_t)context->uc_mcontext.gregs[REG_RIP];
    struct place place = places_judge(rules, rip);
    if (places_is_in_library(&rules->resident->control, rip))
        place.verdict =
            places_judge_slow_path(rules, (uintptr_t)context->uc_mcontext.gregs[REG_RSP]);
    /* A handler runs with its signal blocked, unless it has asked not to. */
    uint64_t earlier_mask = 0;
    memcpy(&earlier_mask, &context->uc_sigmask, sizeof earlier_mask);
    const uint32_t patience = !waits_for(walk->survey, walk->thread) ? 0
                              : walk->signal_mask & ~earlier_mask    ? ROUNDS_FOR_RUNNING_HANDLER
                                                                     : ROUNDS_FOR_DOUBTFUL_HANDLER;
    const uintptr_t saved_at = address + offsetof(ucontext_t, uc_mcontext.gregs[REG_RIP]);
    if (place.verdict == VERDICT_MOVES)
        ARRAY_PUSH(walk->survey->moves, (struct move){walk->thread->id, saved_at, place});
    else if (place.verdict == VERDICT_SHOULD_WAIT && walk->thread->rounds_for_handler >= patience)
        walk->is_straggler = true;
    else if (place.verdict != VERDICT_STAYS)
        walk->is_clear = false;
}

/* Returns where the interrupted code had its stack, if a frame says that it was elsewhere. */
static uintptr_t scan_stack(struct walk *walk, uintptr_t stack)
{
    static _Alignas(CONTEXT_ALIGNMENT) char bytes[SCAN_BYTES + sizeof(ucontext_t)];
    stack &= ~(uintptr_t)(CONTEXT_ALIGNMENT - 1);
    /* glibc puts a thread's control block at the top of its stack. */
    const uintptr_t to_top = walk->thread->registers.fs_base - stack;
    const size_t size = remote_peek(&walk->survey->rules.resident->remote, stack, bytes,
                                    to_top < SCAN_BYTES ? to_top : SCAN_BYTES);
    for (size_t at = 0; at + CONTEXT_BYTES <= size; at += CONTEXT_ALIGNMENT) {
        const ucontext_t *context = (const void *)(bytes + at);
        if (!is_signal_frame(context, stack + at))
            continue;
        judge_frame(walk, context, stack + at);
        const uintptr_t earlier = (uintptr_t)context->uc_mcontext.gregs[REG_RSP];
        const stack_t *alternate = &context->uc_stack;
        if (stack + at - (uintptr_t)alternate->ss_sp < alternate->ss_size &&
            earlier - (uintptr_t)alternate->ss_sp >= alternate->ss_size)
            return earlier;
    }
    return 0;
}

/* From reserving a record until it has filled it in, a probe has its address in rdx. */
static bool is_writing_record(const struct resident *resident, const struct thread *thread)
{
    struct stub_tls tls = {0};
    uint64_t cursor = 0;
    const int64_t address = (int64_t)thread->registers.fs_base + resident->control.tls_offset;
    remote_peek(&resident->remote, (uintptr_t)address, &tls, sizeof tls);
    remote_peek(&resident->remote, (uintptr_t)tls.lane + offsetof(struct lane_front, cursor),
                &cursor, sizeof cursor);
    return cursor > PAGE_BYTES && thread->registers.rdx + sizeof(struct record) == cursor;
}

bool survey_thread(struct survey *survey, struct thread *thread)
{
    uint32_t earlier_moves = 0;
    ARRAY_EACH (move, survey->moves)
        if (move->thread != thread->id)
            survey->moves.items[earlier_moves++] = *move;
    survey->moves.count = earlier_moves;
    const uint64_t signal_mask = threads_signal_mask(thread);
    struct place place = places_judge(&survey->rules, thread->registers.rip);
    /* It cannot run further, and is treated as if a signal handler had interrupted it. */
    if (thread->is_suspended && !(signal_mask >> (SIGNAL_FOR_SETUID - 1) & 1) &&
        places_is_in_library(&survey->rules.resident->control, thread->registers.rip))
        place.verdict = places_judge_slow_path(&survey->rules, thread->registers.rsp);
    const bool is_straggler =
        place.verdict == VERDICT_SHOULD_WAIT || is_writing_record(survey->rules.resident, thread);
    if (place.verdict == VERDICT_MUST_WAIT || (is_straggler && waits_for(survey, thread)))
        return false;
    if (place.verdict == VERDICT_MOVES)
        ARRAY_PUSH(survey->moves, (struct move){thread->id, 0, place});
    struct walk walk = {survey, thread, signal_mask, true, is_straggler};
    uintptr_t stack = thread->registers.rsp;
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
            thread->registers.rip = address;
            thread->is_moved = true;
        }
    }
}
