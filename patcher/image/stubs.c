/* A run of moved instructions becomes:
 *
 *     door:  jmp stub            stub:  [hook] [entry probe]
 *            (spare bytes)              copy of each instruction, an exit's probe before it
 *     next:  ...        <------------   jmp next
 *
 * A moved call becomes `push original return address; jmp callee`. Where it ends the run, the door
 * is itself a call that ends where the original did, and the stub drops that return address first.
 * That keeps the processor's return predictor in step. */
#include "patcher/image/stubs.h"

#include "patcher/arch/x86_64/doors.h"
#include "patcher/arch/x86_64/value_probes.h"
#include "patcher/image/point_stubs.h"
#include "patcher/plan/points.h"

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
    return function->style == STYLE_RING || function->style == STYLE_PACED ||
           function->style == STYLE_COUNT;
}

static bool is_probed_exit(const struct region *region, const struct instruction *instruction)
{
    const uint8_t style = region->owner->style;
    return instruction->marks & MARK_EXIT && style != STYLE_NONE && style != STYLE_COUNT;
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
    enum probe_form form =
        function->is_named ? emission->options->named_form : emission->options->timed_form;
    if (function->style != STYLE_RING)
        form = is_entry ? FORM_COUNTER : FORM_WATCH;
    return (struct probe){.form = form,
                          .site = site_make(function->function_id, kind),
                          .is_named = function->is_named,
                          .keeps_flags = function->keeps_flags || emission->module->returns_flags,
                          .keeps_red_zone = function->keeps_red_zone || !is_entry};
}

static struct probe for_point(const struct emission *emission, struct probe probe)
{
    probe.form = emission->options->named_form;
    return probe;
}

static void put_entry(struct emission *emission, const struct region *function)
{
    struct probe_writer *probes = &emission->stubs->probes;
    if (function->hook != NO_HOOK && function->hook_kind == HOOK_REPLACES)
        probes_put_hook(probes, function->hook);
    if (has_entry_probe(function))
        probes_put(probes, probe_for(emission, function,
                                     function->style == STYLE_COUNT ? EVENT_COUNT : EVENT_ENTRY));
    if (function->values && function->style == STYLE_RING)
        value_probes_put_arguments(probes, probe_for(emission, function, EVENT_ENTRY),
                                   function->values);
    if (function->has_entry_point)
        point_stubs_put_entry(probes, emission->module, function,
                              for_point(emission, probe_for(emission, function, EVENT_ENTRY)));
    if (function->hook != NO_HOOK && function->hook_kind == HOOK_WATCHES)
        probes_put_hook(probes, function->hook);
}

static void put_exit_probe(struct emission *emission, const struct region *region,
                           const struct instruction *exit)
{
    struct probe_writer *probes = &emission->stubs->probes;
    if (exit->kind == KIND_RETURN) {
        const struct probe probe = probe_for(emission, region->owner, EVENT_RETURN);
        if (region->owner->values && region->owner->style == STYLE_RING)
            value_probes_put_arguments(probes, probe, region->owner->values);
        if (region->owner->has_points)
            point_stubs_put_exit(probes, emission->module, region->owner, exit,
                                 for_point(emission, probe));
        probes_put(probes, probe);
        return;
    }
    const struct stub_options *options = emission->options;
    const struct tail tail = options->find_tail(options->context, emission->module, exit);
    struct probe probe = probe_for(emission, region->owner, tail.kind);
    const bool may_stay = exit->marks & MARK_MAY_STAY;
    probe.keeps_flags |= tail.is_mid_function || may_stay;
    if (region->owner->has_points)
        point_stubs_put_exit(probes, emission->module, region->owner, exit, probe);
    /* Only the slow path can set the watch that the other kinds of exit look at. */
    if (probe.form == FORM_RING && tail.kind != EVENT_TAIL_BLIND && !tail.ends_in_ring)
        probe.form = FORM_DIRECT;
    if (tail.kind != EVENT_TAIL_INDIRECT) {
        probes_put(probes, probe);
        return;
    }
    const uint32_t skipped = region == region->owner; /* a jump to the entry is a call */
    const struct jump_target target = {
        .jump = exit->kind == KIND_INDIRECT_JUMP ? exit : NULL,
        .bytes = binary_bytes(&emission->module->binary, exit->address, NULL),
        .got_slot = tail.got_slot,
        .body_start = region->start + skipped,
        .body_size = may_stay ? region->size - skipped : 0};
    probes_put_indirect(probes, probe, &target);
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
                            const struct instruction *jump, enum condition condition)
{
    const uint32_t site = put_jump(emission->writer, condition);
    const struct instruction *target = moved_target(emission->module, region, jump);
    if (target)
        ARRAY_PUSH(emission->jumps, (struct pending_jump){site, target});
    else
        writer_bind_to_module(emission->writer, site, jump->target);
}

static void put_branch(struct emission *emission, const struct region *region,
                       const struct instruction *branch)
{
    struct writer *writer = emission->writer;
    writer_stand_for(writer, branch->address, 0);
    if (!is_probed_exit(region, branch)) {
        put_direct_jump(emission, region, branch, branch->operand);
        return;
    }
    const uint32_t not_taken = put_jump(writer, branch->operand ^ 1U);
    writer_stand_for(writer, branch->address | ROW_IS_PROBE, 0);
    put_exit_probe(emission, region, branch);
    put_direct_jump(emission, region, branch, ALWAYS);
    writer_bind(writer, not_taken, writer_here(writer));
}

static void put_call(struct writer *writer, const struct instruction *call, const uint8_t *bytes)
{
    const uint32_t push_site = put_push_literal(writer);
    if (call->kind == KIND_CALL)
        writer_bind_to_module(writer, put_jump(writer, ALWAYS), call->target);
    else
        put_jmp_operand(writer, call, bytes);
    const uint64_t return_address = instruction_end(call);
    const uint32_t literal = bytes_append(&writer->bytes, &return_address, 8, 8);
    writer_fixup(writer, literal, FIXUP_MODULE_ADDRESS);
    writer_bind(writer, push_site, literal);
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
        put_direct_jump(emission, region, instruction, ALWAYS);
    else if (instruction_is_call(instruction))
        put_call(emission->writer, instruction, bytes);
    else if (instruction->kind != KIND_FILLER)
        put_copy(emission->writer, instruction, bytes);
}

static bool continues_in_stub(const struct instruction *instruction)
{
    return instruction->marks & MARK_MOVED && instruction_falls_through(instruction) &&
           !instruction_is_call(instruction);
}

/* The length up to the end of the call that the run from this door surely ends in, or 0. */
static uint32_t length_through_call(const struct region *region, const struct instruction *door,
                                    uint32_t room)
{
    const struct instruction *at = door;
    while (continues_in_stub(at) && at->kind != KIND_BRANCH &&
           at + 1 < region->code + region->code_count)
        at++;
    const uint32_t length = instruction_end(at) - door->address;
    return at->marks & MARK_MOVED && instruction_is_call(at) && length <= room &&
                   length >= LONG_JUMP_BYTES
               ? length
               : 0;
}

static void open_door(struct emission *emission, const struct region *region,
                      struct instruction *door, bool starts_run)
{
    const uint32_t room = doors_room(emission->module, region, door, NULL);
    if (room < LONG_JUMP_BYTES)
        return; /* its slot is dealt with once all the stubs are written */
    const uint32_t call_length = starts_run ? length_through_call(region, door, room) : 0;
    add_patch(emission, region,
              (struct patch){.address = door->address,
                             .target = writer_here(emission->writer),
                             .kind = call_length ? PATCH_CALL : PATCH_JUMP,
                             .length = (uint8_t)(call_length ? call_length : LONG_JUMP_BYTES)});
    if (call_length) {
        writer_stand_for(emission->writer, door->address | ROW_IS_PROBE, 8);
        put_deepen_stack(emission->writer, -8);
    }
}

static void put_moved(struct emission *emission, struct region *region,
                      struct instruction *instruction)
{
    struct writer *writer = emission->writer;
    const bool is_entry = region == region->owner && instruction == region_entry(region);
    const bool starts_run = instruction == region->code || !continues_in_stub(instruction - 1);
    if (is_entry)
        bytes_append(&writer->bytes, NULL, 0, STUB_ALIGNMENT);
    writer_stand_for(writer, instruction->address | ROW_IS_PROBE, 0);
    if (doors_is_door(region, instruction))
        open_door(emission, region, instruction, starts_run);
    if (is_entry) {
        region->entry_stub = writer_here(writer);
        put_entry(emission, region);
    }
    instruction->stub = writer_here(writer);
    if (region->owner->has_points)
        point_stubs_put_inner(&emission->stubs->probes, emission->module, instruction,
                              emission->options->named_form);
    put_instruction(emission, region, instruction);

    const bool is_last = instruction + 1 == region->code + region->code_count;
    if (continues_in_stub(instruction) && (is_last || !(instruction[1].marks & MARK_MOVED))) {
        if (!is_last)
            writer_stand_for(writer, instruction[1].address | ROW_IS_PROBE, 0);
        writer_bind_to_module(writer, put_jump(writer, ALWAYS), instruction_end(instruction));
    }
}

static void retarget(struct emission *emission, const struct region *region,
                     const struct instruction *jump, uint32_t stub)
{
    add_patch(emission, region,
              (struct patch){.address = instruction_end(jump) - 4,
                             .target = stub,
                             .kind = PATCH_RETARGET,
                             .length = 4});
}

static bool is_long_jump_in_place(const struct instruction *instruction)
{
    return instruction_is_direct_jump(instruction) &&
           !(instruction->traits & (TRAIT_SHORT | TRAIT_IMMOVABLE)) &&
           (instruction->marks & (MARK_REACHED | MARK_MOVED)) == MARK_REACHED;
}

static void put_region(struct emission *emission, struct region *region)
{
    EACH_INSTRUCTION (instruction, region) {
        if (instruction->marks & MARK_MOVED) {
            put_moved(emission, region, instruction);
        } else if (is_probed_exit(region, instruction)) {
            writer_stand_for(emission->writer, instruction->address | ROW_IS_PROBE, 0);
            retarget(emission, region, instruction, writer_here(emission->writer));
            put_exit_probe(emission, region, instruction);
            put_direct_jump(emission, region, instruction, ALWAYS);
        }
    }
}

static void retarget_inner_jumps(struct emission *emission, const struct region *region)
{
    EACH_INSTRUCTION (jump, region) {
        const struct instruction *target =
            is_long_jump_in_place(jump) ? moved_target(emission->module, region, jump) : NULL;
        if (target)
            retarget(emission, region, jump, target->stub);
    }
}

/* A slot in moved bytes is only spare if the function that they belong to is patched too. */
static void join_groups(const struct module *module, struct region *user, uint32_t slot)
{
    for (uint32_t at = slot; at < slot + LONG_JUMP_BYTES; at++) {
        struct region *holder = module_region_at(module, at);
        if (holder && region_group(holder) != region_group(user))
            region_group(holder)->group = region_group(user);
    }
}

static void use_slot(struct emission *emission, const struct slot *slot)
{
    struct region *region = module_region_at(emission->module, slot->door);
    struct instruction *door = region_instruction_at(region, slot->door);
    if (!doors_is_door(region, door) ||
        doors_room(emission->module, region, door, NULL) >= LONG_JUMP_BYTES)
        return; /* later moves made it needless */
    const bool is_entry = region == region->owner && door == region_entry(region);
    add_patch(emission, region,
              (struct patch){.address = slot->address,
                             .target = is_entry ? region->entry_stub : door->stub,
                             .kind = PATCH_JUMP,
                             .length = LONG_JUMP_BYTES});
    add_patch(emission, region,
              (struct patch){.address = door->address,
                             .target = slot->address,
                             .kind = PATCH_SHORT_JUMP,
                             .length = SHORT_JUMP_BYTES});
    join_groups(emission->module, region, slot->address);
    ARRAY_PUSH(emission->stubs->slots, *slot);
}

void stubs_write(struct stubs *stubs, struct module *module, const struct stub_options *options)
{
    struct emission emission = {
        .stubs = stubs, .writer = &stubs->probes.writer, .module = module, .options = options};
    ARRAY_EACH (region, module->regions)
        if (region->is_traced)
            put_region(&emission, region);
    ARRAY_EACH (jump, emission.jumps)
        writer_bind(emission.writer, jump->site, jump->target->stub);
    free(emission.jumps.items);
    ARRAY_EACH (region, module->regions)
        if (region->is_traced)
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
    const uint32_t site = put_jump(writer, ALWAYS);
    writer_bind(writer, site, bytes_append(&writer->bytes, NULL, 0, 4 * STUB_ALIGNMENT));
}

static void put_sample_probe(struct stubs *stubs, struct probe probe)
{
    if (site_kind(probe.site) == EVENT_POINT)
        value_probes_put_point(&stubs->probes, probe, NULL, NULL);
    else
        probes_put(&stubs->probes, probe);
}

uint32_t stubs_write_empty_function(struct stubs *stubs, const struct probe *entry,
                                    const struct probe *exit)
{
    struct writer *writer = &stubs->probes.writer;
    const uint32_t start = bytes_append(&writer->bytes, NULL, 0, 4 * STUB_ALIGNMENT);
    writer_stand_for(writer, 0, 0);
    if (entry) {
        put_hop(writer);
        put_sample_probe(stubs, *entry);
        put_hop(writer);
        put_hop(writer);
        put_sample_probe(stubs, *exit);
    }
    put_ret(writer);
    return start;
}

void stubs_free(struct stubs *stubs)
{
    writer_free(&stubs->probes.writer);
    free(stubs->patches.items);
    free(stubs->slots.items);
}
