#include "patcher/plan/flow.h"

#include "patcher/arch/arch.h"

enum {
    FLAGS_SEARCH_LENGTH = 32,
};

struct place {
    struct region *region;
    struct instruction *instruction;
};

struct trace {
    struct module *module;
    struct region *function;
    ARRAY_OF(struct place) pending;
    enum refusal refusal;
    bool has_indirect_jump; /* that could stay within the function */
    bool has_labels;
    bool has_exit;
    bool runs_on;
};

bool flow_are_flags_live(const struct region *region, const struct instruction *from,
                         uint16_t stop_marks)
{
    const struct instruction *end = region->code + region->code_count;
    for (int step = 0; from < end && step < FLAGS_SEARCH_LENGTH; step++) {
        if (from->marks & stop_marks)
            return false;
        if (from->traits & TRAIT_READS_FLAGS)
            return true;
        if (from->traits & TRAIT_SETS_FLAGS || instruction_is_call(from) ||
            !instruction_falls_through(from))
            return false;
        from++;
    }
    return false;
}

static struct region *own_region_at(const struct trace *trace, struct region *guess,
                                    uint32_t address)
{
    struct region *region =
        region_holds(guess, address) ? guess : module_region_at(trace->module, address);
    return region && region->owner == trace->function ? region : NULL;
}

static void follow_inner_jump(struct trace *trace, struct instruction *jump, struct region *region)
{
    struct instruction *target = region_instruction_at(region, jump->target);
    if (target->address != jump->target) {
        if (!arch_may_enter_within(trace->module, target, jump->target))
            trace->refusal = REFUSAL_OVERLAPPING_CODE;
        target->traits |= TRAIT_IMMOVABLE;
    }
    target->marks |= MARK_TARGET;
    if (jump->traits & TRAIT_IMMOVABLE ||
        (jump->traits & TRAIT_SHORT && !region_holds(region, jump->address)))
        target->marks |= MARK_PINNED;
    else if (jump->traits & TRAIT_SHORT)
        target->marks |= MARK_SHORT_TARGET;
    if (region == trace->function && target <= region_entry(region))
        jump->marks |= MARK_LOOPS;
    if (!(target->marks & MARK_REACHED))
        ARRAY_PUSH(trace->pending, (struct place){region, target});
}

static bool can_leave(const struct region *region)
{
    EACH_INSTRUCTION (instruction, region)
        if (!instruction_falls_through(instruction) && instruction->kind != KIND_TRAP)
            return true;
    return false;
}

static void follow_outer_jump(struct trace *trace, const struct region *from,
                              struct instruction *jump)
{
    struct region *region = module_region_at(trace->module, jump->target);
    /* A jump to the very end is what is left of an unreachable block. A new thread's first
     * instructions may have no TLS of their own. */
    if (region ? region->kind == REGION_OTHER : jump->target == from->start + from->size)
        return;
    if (region && (region->start != jump->target || region->kind == REGION_FRAGMENT)) {
        trace->function->trace.keeps_red_zone = true;
        if (frames_stack_state(&trace->module->frames, jump->address) == STACK_IN_FRAME) {
            arch_decode_region(0, trace->module, region);
            if (can_leave(region))
                trace->function->plan.exit_refusal = REFUSAL_SHARES_FRAME;
            return;
        }
    }
    jump->marks |= MARK_EXIT;
}

static void follow_indirect_jump(struct trace *trace, const struct region *region,
                                 struct instruction *jump)
{
    struct region *function = trace->function;
    const bool is_computed = arch_is_computed_jump(region, jump);
    trace->has_indirect_jump |= !(jump->traits & TRAIT_PC_RELATIVE) || trace->has_labels;
    if ((is_computed && function->trace.has_table) ||
        arch_is_address_table_jump(trace->module, function, jump))
        return;
    /* With no table, a sum is a tail call only if it cannot start from one of our own labels. */
    function->trace.has_unknown_targets |= is_computed && trace->has_labels;
    const enum stack_state state = frames_stack_state(&trace->module->frames, jump->address);
    if (state == STACK_AT_RETURN || state == STACK_UNKNOWN)
        jump->marks |=
            MARK_EXIT | (trace->has_labels || function->trace.has_table ? MARK_MAY_STAY : 0);
}

static void follow(struct trace *trace, struct region *region, struct instruction *instruction)
{
    if (instruction->marks & MARK_DATA)
        trace->refusal = REFUSAL_READ_AS_DATA;
    trace->function->trace.keeps_red_zone |= (instruction->traits & TRAIT_RED_ZONE) != 0;
    switch ((enum instruction_kind)instruction->kind) {
    case KIND_JUMP:
    case KIND_BRANCH: {
        struct region *target = own_region_at(trace, region, instruction->target);
        if (target)
            follow_inner_jump(trace, instruction, target);
        else
            follow_outer_jump(trace, region, instruction);
        break;
    }
    case KIND_CALL:
        if (instruction->target != region->start && region_holds(region, instruction->target))
            trace->refusal = REFUSAL_CALLS_ITS_OWN_BODY;
        break;
    case KIND_INDIRECT_JUMP:
        follow_indirect_jump(trace, region, instruction);
        break;
    case KIND_RETURN:
        instruction->marks |= MARK_EXIT;
        break;
    case KIND_INVALID:
        trace->refusal = REFUSAL_UNDECODABLE;
        break;
    default:
        break;
    }
    trace->has_exit |= (instruction->marks & MARK_EXIT) != 0;
}

static void walk(struct trace *trace)
{
    while (trace->pending.count) {
        const struct place place = trace->pending.items[--trace->pending.count];
        const struct instruction *end = place.region->code + place.region->code_count;
        const struct instruction *last_real = NULL;
        struct instruction *at = place.instruction;
        for (; at < end && !(at->marks & MARK_REACHED); at++) {
            at->marks |= MARK_REACHED;
            follow(trace, place.region, at);
            if (!instruction_falls_through(at))
                break;
            if (instruction_is_call(at) && at + 1 < end)
                at[1].marks |= MARK_PINNED;
            last_real = at->kind == KIND_FILLER ? last_real : at;
        }
        if (at < end)
            continue;
        struct region *next = module_region_after(trace->module, place.region);
        if (next && next->owner == trace->function && next != trace->function)
            ARRAY_PUSH(trace->pending, (struct place){next, next->code});
        else
            trace->runs_on |= last_real && !instruction_is_call(last_real);
    }
}

static void walk_from_marks(struct trace *trace, uint16_t marks)
{
    EACH_PART (part, trace->function)
        EACH_INSTRUCTION (instruction, part)
            if (instruction->marks & marks && !(instruction->marks & (MARK_REACHED | MARK_DATA)))
                ARRAY_PUSH(trace->pending, (struct place){part, instruction});
    walk(trace);
}

static void mark_entrances(struct trace *trace)
{
    address_array pads = {0};
    EACH_PART (part, trace->function) {
        part->code->marks |= MARK_PINNED;
        if (part->finding.exception_table != NO_ADDRESS &&
            !frames_landing_pads(&trace->module->frames, &trace->module->binary,
                                 part->finding.exception_table, part->start, &pads))
            trace->refusal = REFUSAL_BAD_EXCEPTION_TABLE;
        EACH_INSTRUCTION (instruction, part)
            trace->has_labels |=
                instruction->marks & MARK_LABEL && instruction != trace->function->code;
    }
    ARRAY_EACH (pad, pads)
        module_pin(trace->module, *pad, MARK_PINNED | MARK_ROOT);
    free(pads.items);
    region_entry(trace->function)->marks |= MARK_PINNED;
    ARRAY_PUSH(trace->pending, (struct place){trace->function, trace->function->code});
}

/* Code that nothing known reaches may run all the same, so what it leads to must stay put. */
static void mark_unreached(struct trace *trace, struct region *part)
{
    bool is_padding = false;
    EACH_INSTRUCTION (instruction, part) {
        if (instruction->marks & MARK_REACHED) {
            is_padding = !instruction_falls_through(instruction);
            continue;
        }
        is_padding &= instruction->kind == KIND_FILLER && !instruction->marks;
        if (is_padding) {
            instruction->marks |= MARK_PADDING;
            continue;
        }
        if (instruction->kind != KIND_FILLER && instruction->kind != KIND_TRAP &&
            !(instruction->marks & MARK_DATA) && trace->has_indirect_jump)
            trace->function->trace.has_unknown_targets = true;
        if (instruction_is_direct_jump(instruction))
            module_pin(trace->module, instruction->target, MARK_PINNED);
        if (instruction_falls_through(instruction) &&
            instruction + 1 < part->code + part->code_count)
            instruction[1].marks |= MARK_PINNED;
    }
}

/* Any instruction may be a target, except inside the prologue, where the stack would be wrong. */
static void pin_everything(struct region *function)
{
    EACH_PART (part, function) {
        bool is_prologue = part == function;
        EACH_INSTRUCTION (instruction, part) {
            if (!is_prologue)
                instruction->marks = (instruction->marks & (uint16_t)~MARK_PADDING) | MARK_PINNED;
            is_prologue &= instruction->kind == KIND_GUARD || instruction->kind == KIND_PUSH ||
                           (instruction + 1 < part->code + part->code_count &&
                            instruction->traits & TRAIT_LOADS && instruction[1].kind == KIND_PUSH);
        }
    }
}

static void note_returned_flags(struct module *module, const struct region *part)
{
    /* After a call that never returns comes some other block, with flags from its own callers. */
    EACH_INSTRUCTION (instruction, part)
        if (instruction_is_call(instruction) && instruction->marks & MARK_REACHED)
            module->returns_flags |=
                flow_are_flags_live(part, instruction + 1, MARK_TARGET | MARK_ROOT | MARK_LABEL);
}

void flow_trace(struct module *module, struct region *function)
{
    struct trace trace = {.module = module, .function = function};
    mark_entrances(&trace);
    walk_from_marks(&trace, MARK_ROOT);
    /* Without an indirect jump, a label is as likely to be data. */
    if (trace.has_indirect_jump)
        walk_from_marks(&trace, MARK_LABEL);
    free(trace.pending.items);
    EACH_PART (part, function) {
        mark_unreached(&trace, part);
        note_returned_flags(module, part);
    }
    if (function->trace.has_unknown_targets)
        pin_everything(function);
    function->trace.keeps_flags |= flow_are_flags_live(function, function->code, 0);
    if (trace.runs_on && !trace.has_exit)
        function->plan.exit_refusal = REFUSAL_RUNS_ON;
    if (!function->plan.refusal)
        function->plan.refusal = (uint8_t)trace.refusal;
    if (function->plan.refusal)
        EACH_PART (part, function)
            part->trace.is_traced = false;
}
