#include "patcher/plan/functions.h"

#include "patcher/arch/arch.h"
#include "patcher/code/regions.h"
#include "patcher/plan/inbound.h"
#include "patcher/plan/linkage.h"
#include "patcher/plan/tails.h"
#include "runtime/support/parallel.h"

#include <string.h>

enum {
    DECODE_BATCH = 256
};

struct task {
    struct module *module;
    struct region *function;
};

/* How other regions refer to one that has no name. */
struct references {
    const struct region *jumper; /* the one region that jumps here, or this one if several do */
    bool is_referenced;          /* called, or its address taken */
    bool is_jumped_into;         /* conditionally, or past its first byte */
};

struct gathering {
    struct plan *plan;
    ARRAY_OF(struct task) tasks;
    struct module *module; /* whose neighbours are being added */
};

static void decode_if_selected(void *context, uint32_t index, uint32_t worker)
{
    const struct module *module = context;
    struct region *region = &module->regions.items[index];
    if (region->selection.is_selected && !region->plan.refusal)
        arch_decode_region(worker, module, region);
}

static void note_references(const struct module *module, const struct region *region,
                            struct references *all)
{
    EACH_INSTRUCTION (instruction, region) {
        if (instruction->target == NO_ADDRESS || region_holds(region, instruction->target))
            continue;
        const struct region *target = module_region_at(module, instruction->target);
        if (!target || target->name)
            continue;
        struct references *known = &all[target - module->regions.items];
        if (!instruction_is_direct_jump(instruction)) {
            known->is_referenced |= instruction->target == target->start;
            continue;
        }
        known->jumper = !known->jumper || known->jumper == region ? region : target;
        known->is_jumped_into |=
            instruction->kind == KIND_BRANCH || instruction->target != target->start;
    }
}

static bool jumps_into_body(const struct region *from, const struct region *to)
{
    EACH_INSTRUCTION (jump, from)
        if (instruction_is_direct_jump(jump) && jump->target != to->start &&
            region_holds(to, jump->target))
            return true;
    return false;
}

/* A cold part of a function without a frame has the unwind rules of a function. */
static bool looks_like_cold_part(const struct region *region, const struct references *known)
{
    const struct region *parent = known->jumper;
    return region->kind == REGION_FUNCTION && region->selection.is_selected &&
           !region->selection.is_named && !region->name && !known->is_referenced && parent &&
           parent != region && (known->is_jumped_into || jumps_into_body(region, parent));
}

static void find_cold_parts(struct module *module)
{
    struct references *all = xcalloc(module->regions.count, sizeof *all);
    ARRAY_EACH (region, module->regions)
        note_references(module, region, all);
    ARRAY_EACH (pointer, module_relocations(module)->code_pointers) {
        const struct region *target = module_region_at(module, *pointer);
        if (target && target->start == *pointer)
            all[target - module->regions.items].is_referenced = true;
    }
    ARRAY_EACH (region, module->regions) {
        const struct references *known = &all[region - module->regions.items];
        /* Of two that jump into each other, the cold one lies first. */
        if (looks_like_cold_part(region, known) && known->jumper->kind == REGION_FUNCTION) {
            region->kind = REGION_FRAGMENT;
            region->owner = NULL;
            region->selection.is_selected = false;
        }
    }
    free(all);
}

/* Whoever asks for a stub by name is told why it is skipped. */
static void set_aside_if_stub(struct module *module, struct region *region)
{
    if (region->kind == REGION_OTHER || !linkage_is_stub(module, region))
        return;
    region->plan.refusal = REFUSAL_LINKAGE_STUB;
    region->plan.style = STYLE_NONE;
    if (region->selection.is_named)
        return;
    region->kind = REGION_LINKAGE;
    region->owner = NULL;
    region->selection.is_selected = false;
}

void functions_decode_selected(struct module *module)
{
    uint32_t selected = 0;
    bool has_unnamed = false;
    ARRAY_EACH (region, module->regions) {
        selected += region->selection.is_selected;
        has_unnamed |= region->selection.is_selected && !region->name;
    }
    if (!selected)
        return;
    ARRAY_EACH (region, module->regions)
        set_aside_if_stub(module, region);
    parallel_each(module->regions.count,
                  selected > 2 * DECODE_BATCH ? DECODE_BATCH : UINT32_MAX / 2, decode_if_selected,
                  module);
    if (has_unnamed)
        find_cold_parts(module);
}

static void enqueue(struct gathering *gathering, struct module *module, struct region *function)
{
    set_aside_if_stub(module, function);
    if (function->kind != REGION_FUNCTION || function->plan.refusal)
        return;
    arch_decode_region(0, module, function);
    function->trace.is_traced = true;
    ARRAY_PUSH(gathering->tasks, (struct task){module, function});
}

static void want_exits(struct module *module, struct region *region, void *context)
{
    struct region *function = region->owner;
    /* Where calls are only counted, it is a return point that asks. */
    if (function && (function->plan.style == STYLE_NONE || function->plan.style == STYLE_COUNT) &&
        !function->plan.refusal) {
        function->plan.style = function->plan.style == STYLE_NONE ? STYLE_EXITS : STYLE_PACED;
        enqueue(context, module, function);
    }
}

/* A jump through a pointer may lead to any function. */
static void want_all_exits(struct gathering *gathering, struct task task,
                           const struct instruction *jump)
{
    if (jump->kind != KIND_INDIRECT_JUMP || !task.function->selection.has_return_point ||
        relocations_import(module_relocations(task.module), linkage_got_slot(task.module, jump)) ||
        frames_stack_state(&task.module->frames, jump->address) == STACK_IN_FRAME)
        return;
    ARRAY_EACH (region, task.module->regions)
        if (region->kind == REGION_FUNCTION)
            want_exits(task.module, region, gathering);
}

static bool adopt(struct module *module, struct region *function, struct region *region)
{
    if (!region || region->kind != REGION_FRAGMENT || region->owner)
        return false;
    set_aside_if_stub(module, region);
    if (region->plan.refusal)
        return false;
    arch_decode_region(0, module, region);
    region->owner = function;
    region->trace.is_traced = true;
    struct region *last = function;
    while (last->next_part)
        last = last->next_part;
    last->next_part = region;
    return true;
}

/* With a section for each basic block, landing pads lie in a fragment of their own, and the linker
 * may delete a jump to the fragment that comes next. */
static void adopt_without_jump(struct task task, const struct region *part)
{
    address_array pads = {0};
    if (part->finding.exception_table != NO_ADDRESS)
        frames_landing_pads(&task.module->frames, &task.module->binary,
                            part->finding.exception_table, part->start, &pads);
    ARRAY_EACH (pad, pads)
        adopt(task.module, task.function, module_region_at(task.module, *pad));
    free(pads.items);
    struct region *next = module_region_after(task.module, part);
    const struct instruction *last = &part->code[part->code_count - 1];
    const bool runs_on =
        instruction_falls_through(last) && !instruction_is_call(last) && last->kind != KIND_FILLER;
    /* The cold parts of two static functions of one name may be neighbours, but their blocks not.
     */
    if (next && (runs_on ||
                 (regions_are_named_alike(task.function, next) && strstr(next->name, ".__part."))))
        adopt(task.module, task.function, next);
}

static void follow_jumps(struct gathering *gathering, struct task task)
{
    const bool needs_tails =
        task.function->plan.style != STYLE_NONE && task.function->plan.style != STYLE_COUNT;
    EACH_PART (part, task.function) {
        adopt_without_jump(task, part);
        EACH_INSTRUCTION (jump, part) {
            const bool is_direct = instruction_is_direct_jump(jump);
            if (is_direct ? region_holds(part, jump->target) : jump->kind != KIND_INDIRECT_JUMP)
                continue;
            struct region *target = is_direct ? module_region_at(task.module, jump->target) : NULL;
            if (!adopt(task.module, task.function, target) && needs_tails)
                tails_each_target(gathering->plan, task.module, jump, want_exits, gathering);
            want_all_exits(gathering, task, jump);
        }
    }
}

static void follow_tables(struct gathering *gathering, struct task task)
{
    struct region *function = task.function;
    address_array targets = {0};
    bool has_new_parts = false;
    arch_read_tables(task.module, function, &targets);
    ARRAY_EACH (target, targets) {
        struct region *region = module_region_at(task.module, *target);
        has_new_parts |= adopt(task.module, function, region);
        module_pin(task.module, *target, MARK_PINNED | (region->owner == function ? MARK_ROOT : 0));
        if (region == function && *target <= region_entry(function)->address)
            function->plan.refusal = REFUSAL_TABLE_LOOPS_TO_ENTRY;
    }
    free(targets.items);
    if (has_new_parts)
        ARRAY_PUSH(gathering->tasks, task);
}

/* Direct jumps go first: they prove whose a fragment is, and a table only suggests it. */
static void work_off(struct gathering *gathering)
{
    uint32_t jumps_done = 0;
    for (uint32_t tables_done = 0; tables_done < gathering->tasks.count; tables_done++) {
        while (jumps_done < gathering->tasks.count)
            follow_jumps(gathering, gathering->tasks.items[jumps_done++]);
        follow_tables(gathering, gathering->tasks.items[tables_done]);
    }
    gathering->tasks.count = 0;
}

static void add_lender(struct region *region, void *context)
{
    struct gathering *gathering = context;
    if (!region->trace.is_traced)
        enqueue(gathering, gathering->module, region);
}

void functions_gather(struct plan *plan)
{
    struct gathering gathering = {.plan = plan};
    ARRAY_EACH (module, plan->modules)
        ARRAY_EACH (region, module->regions)
            if (region->plan.style != STYLE_NONE || region->plan.hook != NO_HOOK ||
                region->selection.has_points)
                enqueue(&gathering, module, region);
    work_off(&gathering);

    ARRAY_EACH (module, plan->modules) {
        gathering.module = module;
        ARRAY_EACH (region, module->regions)
            if (region->trace.is_traced &&
                (region->owner->selection.is_selected || region->owner->selection.has_points))
                inbound_decode_neighbours(module, region, add_lender, &gathering);
        work_off(&gathering);
        ARRAY_EACH (region, module->regions)
            if (region->trace.is_traced)
                inbound_decode_neighbours(module, region, NULL, NULL);
    }
    free(gathering.tasks.items);
}
