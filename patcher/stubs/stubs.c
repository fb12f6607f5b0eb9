/* A run of moved instructions becomes:
 *
 *     door:  jump to stub        stub:  [hook] [entry probe]
 *            (spare bytes)              copy of each instruction, an exit's probe before it
 *     next:  ...        <------------   jump to next
 */
#include "patcher/stubs/stubs.h"

#include "patcher/arch/arch.h"
#include "patcher/plan/points.h"
#include "patcher/stubs/point_stubs.h"

enum {
    STUB_ALIGNMENT = 16
};

struct pending_jump {
    uint32_t site;
    const struct instruction *target;
};

struct emission {
    struct stubs *stubs;
    struct writer *writer;
    struct module *module;
    const struct stub_options *options;
    ARRAY_OF(struct pending_jump) jumps;
};

static bool has_entry_probe(const struct region *function)
{
    return function->plan.style == STYLE_RING || function->plan.style == STYLE_PACED ||
           function->plan.style == STYLE_COUNT;
}

static bool is_probed_exit(const struct region *region, const struct instruction *instruction)
{
    const uint8_t style = region->owner->plan.style;
    return instruction->marks & MARK_EXIT && style != STYLE_NONE && style != STYLE_COUNT;
}

static struct region_emission *state_of(const struct emission *emission,
                                        const struct region *region)
{
    return &emission->stubs->regions[region - emission->module->regions.items];
}

static void add_patch(struct emission *emission, const struct region *region, struct patch patch)
{
    patch.group = (uint32_t)(region - emission->module->regions.items);
    ARRAY_PUSH(emission->stubs->patches, patch);
}

static struct probe probe_for(const struct emission *emission, const struct region *function,
                              enum event_kind kind)
{
    /* At an exit, unwinders still look for the popped registers in the red zone. */
    const bool is_entry = kind == EVENT_ENTRY || kind == EVENT_COUNT;
    enum probe_form form = function->selection.is_named ? emission->options->named_form
                                                        : emission->options->timed_form;
    if (function->plan.style != STYLE_RING)
        form = is_entry ? FORM_COUNTER : FORM_WATCH;
    return (struct probe){.form = form,
                          .site = site_make(function->selection.function_id, kind),
                          .is_named = function->selection.is_named,
                          .keeps_flags =
                              function->trace.keeps_flags || emission->module->returns_flags,
                          .keeps_red_zone = function->trace.keeps_red_zone || !is_entry};
}

static struct probe for_point(const struct emission *emission, struct probe probe)
{
    probe.form = emission->options->named_form;
    return probe;
}

static void put_entry(struct emission *emission, const struct region *function)
{
    struct probe_writer *probes = &emission->stubs->probes;
    if (function->plan.hook != NO_HOOK && function->plan.hook_kind == HOOK_REPLACES)
        arch_put_hook(probes, function->plan.hook);
    if (has_entry_probe(function))
        arch_put_probe(probes,
                       probe_for(emission, function,
                                 function->plan.style == STYLE_COUNT ? EVENT_COUNT : EVENT_ENTRY));
    if (function->selection.values && function->plan.style == STYLE_RING)
        arch_put_values(probes, probe_for(emission, function, EVENT_ENTRY),
                        function->selection.values);
    if (function->selection.has_entry_point)
        point_stubs_put_entry(probes, emission->module, function,
                              for_point(emission, probe_for(emission, function, EVENT_ENTRY)));
    if (function->plan.hook != NO_HOOK && function->plan.hook_kind == HOOK_WATCHES)
        arch_put_hook(probes, function->plan.hook);
}

static void put_exit_probe(struct emission *emission, const struct region *region,
                           const struct instruction *exit)
{
    struct probe_writer *probes = &emission->stubs->probes;
    if (exit->kind == KIND_RETURN) {
        const struct probe probe = probe_for(emission, region->owner, EVENT_RETURN);
        if (region->owner->selection.values && region->owner->plan.style == STYLE_RING)
            arch_put_values(probes, probe, region->owner->selection.values);
        if (region->owner->selection.has_points)
            point_stubs_put_exit(probes, emission->module, region->owner, exit,
                                 for_point(emission, probe));
        arch_put_probe(probes, probe);
        return;
    }
    const struct tail tail = tails_describe(emission->options->plan, emission->module, exit);
    struct probe probe = probe_for(emission, region->owner, tail.kind);
    const bool may_stay = exit->marks & MARK_MAY_STAY;
    probe.keeps_flags |= tail.is_mid_function || may_stay;
    if (region->owner->selection.has_points)
        point_stubs_put_exit(probes, emission->module, region->owner, exit, probe);
    /* Only the slow path can set the watch that the other kinds of exit look at. */
    if (probe.form == FORM_RING && tail.kind != EVENT_TAIL_BLIND && !tail.ends_in_ring)
        probe.form = FORM_DIRECT;
    if (tail.kind != EVENT_TAIL_INDIRECT) {
        arch_put_probe(probes, probe);
        return;
    }
    const uint32_t skipped = region == region->owner; /* a jump to the entry is a call */
    const struct jump_target target = {
        .jump = exit->kind == KIND_INDIRECT_JUMP ? exit : NULL,
        .bytes = binary_bytes(&emission->module->binary, exit->address, NULL),
        .got_slot = tail.got_slot,
        .body_start = region->start + skipped,
        .body_size = may_stay ? region->size - skipped : 0};
    arch_put_indirect_probe(probes, probe, &target);
}

/* The moved instruction of its own function that a direct jump should go to, if there is one. */
static const struct instruction *moved_target(const struct module *module,
                                              const struct region *region,
                                              const struct instruction *jump)
{
    const struct region *holder =
        region_holds(region, jump->target) ? region : module_region_at(module, jump->target);
    if (!holder || holder->owner != region->owner)
        return NULL;
    const struct instruction *target = jump->marks & MARK_LOOPS
                                           ? region_entry(holder)
                                           : region_instruction_at(holder, jump->target);
    return target->marks & MARK_MOVED ? target : NULL;
}

static void put_direct_jump(struct emission *emission, const struct region *region,
                            const struct instruction *jump, bool is_conditional)
{
    const uint32_t site = arch_put_jump(emission->writer, is_conditional ? jump : NULL);
    const struct instruction *target = moved_target(emission->module, region, jump);
    if (target)
        ARRAY_PUSH(emission->jumps, (struct pending_jump){site, target});
    else
        arch_bind_to_module(emission->writer, site, jump->target);
}

static void put_branch(struct emission *emission, const struct region *region,
                       const struct instruction *branch)
{
    struct writer *writer = emission->writer;
    writer_stand_for(writer, branch->address, 0);
    if (!is_probed_exit(region, branch)) {
        put_direct_jump(emission, region, branch, true);
        return;
    }
    const uint32_t not_taken = arch_put_jump_unless(writer, branch);
    writer_stand_for(writer, branch->address | ROW_IS_PROBE, 0);
    put_exit_probe(emission, region, branch);
    put_direct_jump(emission, region, branch, false);
    arch_bind(writer, not_taken, writer_here(writer));
}

static void put_instruction(struct emission *emission, const struct region *region,
                            const struct instruction *instruction)
{
    const uint8_t *bytes = binary_bytes(&emission->module->binary, instruction->address, NULL);
    if (instruction->kind == KIND_BRANCH) {
        put_branch(emission, region, instruction);
        return;
    }
    if (is_probed_exit(region, instruction))
        put_exit_probe(emission, region, instruction);
    writer_stand_for(emission->writer, instruction->address, 0);
    if (instruction->kind == KIND_JUMP)
        put_direct_jump(emission, region, instruction, false);
    else if (instruction->kind != KIND_FILLER)
        arch_put_moved(emission->writer, instruction, bytes);
}

static void put_moved(struct emission *emission, const struct region *region,
                      struct instruction *instruction)
{
    struct writer *writer = emission->writer;
    const bool is_entry = region == region->owner && instruction == region_entry(region);
    if (is_entry)
        bytes_append(&writer->bytes, NULL, 0, STUB_ALIGNMENT);
    writer_stand_for(writer, instruction->address | ROW_IS_PROBE, 0);
    struct patch door;
    if (arch_open_door(writer, emission->module, region, instruction, &door))
        add_patch(emission, region, door);
    if (is_entry) {
        state_of(emission, region)->entry_stub = writer_here(writer);
        put_entry(emission, region);
    }
    instruction->stub = writer_here(writer);
    if (region->owner->selection.has_points)
        point_stubs_put_inner(&emission->stubs->probes, emission->module, instruction,
                              emission->options->named_form);
    put_instruction(emission, region, instruction);

    const bool is_last = instruction + 1 == region->code + region->code_count;
    if (instruction_continues_in_stub(instruction) &&
        (is_last || !(instruction[1].marks & MARK_MOVED))) {
        if (!is_last)
            writer_stand_for(writer, instruction[1].address | ROW_IS_PROBE, 0);
        arch_bind_to_module(writer, arch_put_jump(writer, NULL), instruction_end(instruction));
    }
}

static bool is_long_jump_in_place(const struct instruction *instruction)
{
    return instruction_is_direct_jump(instruction) &&
           !(instruction->traits & (TRAIT_SHORT | TRAIT_IMMOVABLE)) &&
           (instruction->marks & (MARK_REACHED | MARK_MOVED)) == MARK_REACHED;
}

static void put_region(struct emission *emission, const struct region *region)
{
    EACH_INSTRUCTION (instruction, region) {
        if (instruction->marks & MARK_MOVED) {
            put_moved(emission, region, instruction);
        } else if (is_probed_exit(region, instruction)) {
            writer_stand_for(emission->writer, instruction->address | ROW_IS_PROBE, 0);
            add_patch(emission, region, arch_retarget(instruction, writer_here(emission->writer)));
            put_exit_probe(emission, region, instruction);
            put_direct_jump(emission, region, instruction, false);
        }
    }
}

static void retarget_inner_jumps(struct emission *emission, const struct region *region)
{
    EACH_INSTRUCTION (jump, region) {
        const struct instruction *target =
            is_long_jump_in_place(jump) ? moved_target(emission->module, region, jump) : NULL;
        if (target)
            add_patch(emission, region, arch_retarget(jump, target->stub));
    }
}

uint32_t stubs_group(const struct stubs *stubs, const struct module *module,
                     const struct region *region)
{
    const struct region *regions = module->regions.items;
    if (region->owner)
        region = region->owner;
    while (stubs->regions[region - regions].leader)
        region = stubs->regions[region - regions].leader;
    return (uint32_t)(region - regions);
}

/* A slot in moved bytes is only spare if the function that they belong to is patched too. */
static void join_groups(struct stubs *stubs, const struct module *module, const struct region *user,
                        uint32_t slot)
{
    const uint32_t group = stubs_group(stubs, module, user);
    for (uint32_t at = slot; at < slot + arch_jump_bytes; at++) {
        const struct region *holder = module_region_at(module, at);
        const uint32_t other = holder ? stubs_group(stubs, module, holder) : group;
        if (other != group)
            stubs->regions[other].leader = &module->regions.items[group];
    }
}

static void use_slot(struct emission *emission, const struct slot *slot)
{
    const struct region *region = module_region_at(emission->module, slot->door);
    struct instruction *door = region_instruction_at(region, slot->door);
    struct patch short_jump;
    if (!arch_open_door_to_slot(emission->module, region, door, slot->address, &short_jump))
        return;
    const bool is_entry = region == region->owner && door == region_entry(region);
    add_patch(
        emission, region,
        (struct patch){.address = slot->address,
                       .target = is_entry ? state_of(emission, region)->entry_stub : door->stub,
                       .kind = PATCH_JUMP,
                       .length = (uint8_t)arch_jump_bytes});
    add_patch(emission, region, short_jump);
    join_groups(emission->stubs, emission->module, region, slot->address);
    ARRAY_PUSH(emission->stubs->slots, *slot);
}

void stubs_write(struct stubs *stubs, struct module *module, const struct stub_options *options)
{
    struct emission emission = {
        .stubs = stubs, .writer = &stubs->probes.writer, .module = module, .options = options};
    stubs->regions = xcalloc(module->regions.count + 1, sizeof *stubs->regions);
    ARRAY_EACH (region, module->regions)
        if (region->trace.is_traced)
            put_region(&emission, region);
    ARRAY_EACH (jump, emission.jumps)
        arch_bind(emission.writer, jump->site, jump->target->stub);
    free(emission.jumps.items);
    ARRAY_EACH (region, module->regions)
        if (region->trace.is_traced)
            retarget_inner_jumps(&emission, region);
    ARRAY_EACH (slot, module->slots)
        use_slot(&emission, slot);
    ARRAY_EACH (site, module->point_sites)
        if (site->semaphore != NO_ADDRESS)
            add_patch(&emission, site->function,
                      (struct patch){.address = site->semaphore, .kind = PATCH_SEMAPHORE});
}

/* Jumps to the next instruction, standing in for the jumps between a function and its stubs. */
static void put_hop(struct writer *writer)
{
    const uint32_t site = arch_put_jump(writer, NULL);
    arch_bind(writer, site, bytes_append(&writer->bytes, NULL, 0, 4 * STUB_ALIGNMENT));
}

static void put_trial_probe(struct stubs *stubs, struct probe probe)
{
    if (site_kind(probe.site) == EVENT_POINT)
        arch_put_point(&stubs->probes, probe, NULL, NULL);
    else
        arch_put_probe(&stubs->probes, probe);
}

uint32_t stubs_write_empty_function(struct stubs *stubs, const struct probe *entry,
                                    const struct probe *exit)
{
    struct writer *writer = &stubs->probes.writer;
    const uint32_t start = bytes_append(&writer->bytes, NULL, 0, 4 * STUB_ALIGNMENT);
    writer_stand_for(writer, 0, 0);
    if (entry) {
        put_hop(writer);
        put_trial_probe(stubs, *entry);
        put_hop(writer);
        put_hop(writer);
        put_trial_probe(stubs, *exit);
    }
    arch_put_return(writer);
    return start;
}

void stubs_free(struct stubs *stubs)
{
    writer_free(&stubs->probes.writer);
    free(stubs->patches.items);
    free(stubs->slots.items);
    free(stubs->regions);
}
