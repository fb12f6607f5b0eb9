#include "preload/steering/places.h"

#include "preload/steering/arch/arch.h"

enum {
    /* More than the deepest slow path takes. */
    SLOW_PATH_STACK_WORDS = 1024,
};

static uint32_t row_offset(const struct stub_row *row)
{
    return row->offset_and_depth >> ROW_DEPTH_BITS;
}

static uint32_t row_origin(const struct stub_row *row)
{
    return row->origin & ~ROW_IS_PROBE;
}

static bool starts_copy(const struct stub_row *row)
{
    return !(row->origin & ROW_IS_PROBE) && row->offset_and_depth % (1U << ROW_DEPTH_BITS) == 0;
}

static const struct stub_row *row_at(const struct layout *layout, uint32_t offset)
{
    const struct stub_row *row = layout->rows;
    for (uint32_t count = layout->header.rows.count; count > 1; count -= count / 2)
        row += row_offset(&row[count / 2]) <= offset ? count / 2 : 0;
    return layout->header.rows.count ? row : NULL;
}

static const struct code_range *range_at(const struct layout *layout, uint32_t address)
{
    if (!layout || !layout->header.ranges.count)
        return NULL;
    const struct code_range *range = layout->ranges;
    for (uint32_t count = layout->header.ranges.count; count > 1; count -= count / 2)
        range += range[count / 2].start <= address ? count / 2 : 0;
    return address - range->start < range->size ? range : NULL;
}

/* Equal for two plans that change the same bytes of the function, and 0 if none is changed. */
static uint64_t shape_at(const struct layout *layout, uint32_t address)
{
    const struct code_range *range = range_at(layout, address);
    uint64_t shape = 0;
    for (uint32_t i = 0; range && i < layout->header.patches.count; i++) {
        const struct patch *patch = &layout->patches[i];
        const uint32_t bytes[] = {patch->address, patch->length};
        if (patch->group == layout->checks[range - layout->ranges].group)
            shape += image_hash((const uint8_t *)bytes, sizeof bytes) + UINT64_C(1);
    }
    return shape;
}

static bool is_door(const struct layout *layout, uint32_t address)
{
    for (uint32_t i = 0; i < layout->header.patches.count; i++)
        if (layout->patches[i].address == address && layout->patches[i].kind != PATCH_RETARGET)
            return true;
    return false;
}

/* A thread in a slot is as if at the short jump that led there. */
static uint32_t leave_slot(const struct layout *layout, uint32_t address)
{
    for (uint32_t i = 0; layout && i < layout->header.patches.count; i++)
        if (layout->patches[i].kind == PATCH_SHORT_JUMP && layout->patches[i].target == address)
            return layout->patches[i].address;
    return address;
}

/* Where the instruction at `origin` runs under `wanted`. Probes that have fired must not again. */
static struct place find_instruction(const struct resident_module *module,
                                     const struct layout *wanted, uint32_t origin,
                                     bool is_past_probes)
{
    struct place place = {VERDICT_MOVES, module->address, origin, false};
    if (!wanted || !range_at(wanted, origin) || (!is_past_probes && is_door(wanted, origin)))
        return place;
    const struct stub_row *row = wanted->rows;
    const struct stub_row *end = row + wanted->header.rows.count;
    while (row < end && !(row->origin == origin && starts_copy(row)))
        row++;
    if (row == end)
        return place;
    while (!is_past_probes && row > wanted->rows && row_origin(row - 1) == origin)
        row--;
    place.offset = row_offset(row);
    place.is_in_stub = true;
    return place;
}

static struct place judge_stub(const struct place_rules *rules,
                               const struct resident_module *module,
                               struct resident_variant *variant, uint32_t offset, bool may_move)
{
    const struct layout *own = resident_layout(rules->resident, variant);
    const struct layout *wanted = replanning_layout(rules->plan, rules->resident, module);
    const struct stub_row *row = row_at(own, offset);
    if (!row || own == wanted)
        return (struct place){.verdict = VERDICT_STAYS};
    const uint32_t origin = row_origin(row);
    if (may_move && starts_copy(row) && row_offset(row) == offset)
        return find_instruction(module, wanted, origin, true);
    const uint64_t shape = shape_at(wanted, origin);
    if (shape && shape != shape_at(own, origin))
        return (struct place){.verdict = VERDICT_MUST_WAIT};
    const struct code_range *was = range_at(own, origin);
    const struct code_range *will_be = range_at(wanted, origin);
    const bool is_same = was && will_be && was->function == will_be->function;
    return (struct place){.verdict = is_same ? VERDICT_STAYS : VERDICT_SHOULD_WAIT};
}

static bool find_stub(const struct place_rules *rules, uintptr_t address, bool may_move,
                      struct place *place)
{
    ARRAY_EACH (module, rules->resident->modules) {
        ARRAY_EACH (variant, module->variants) {
            if (!variant->arena || address - variant->arena >= variant->layout.header.arena.count)
                continue;
            *place =
                judge_stub(rules, module, variant, (uint32_t)(address - variant->arena), may_move);
            return true;
        }
    }
    return false;
}

static struct place judge_code(const struct place_rules *rules,
                               const struct resident_module *module, uintptr_t address)
{
    const struct transition *transition = replanning_find(rules->plan, module);
    if (!transition ||
        (!transition->image && transition->variant == (uintptr_t)module->record.applied))
        return (struct place){.verdict = VERDICT_STAYS};
    const struct layout *applied =
        resident_layout(rules->resident, resident_variant_at(module, module->record.applied));
    const struct layout *wanted = replanning_layout(rules->plan, rules->resident, module);
    if (!wanted && !applied)
        return (struct place){.verdict = VERDICT_STAYS};
    const struct image *header = wanted ? &wanted->header : &applied->header;
    const uintptr_t offset = address - module->record.bias - header->origin;
    if (offset >= header->span)
        return (struct place){.verdict = VERDICT_STAYS};
    const struct place place =
        find_instruction(module, wanted, leave_slot(applied, (uint32_t)offset), false);
    return place.is_in_stub || place.offset != offset ? place
                                                      : (struct place){.verdict = VERDICT_STAYS};
}

bool places_is_in_library(const struct control *control, uintptr_t address)
{
    /* A continuation only leads back to the instruction after a system call, which is not covered.
     */
    const bool is_continuing = address + SYSTEM_CALL_BYTES >= (uintptr_t)control->continuation &&
                               address < (uintptr_t)control->continuation_end;
    return address >= (uintptr_t)control->code_start && address < (uintptr_t)control->code_end &&
           !is_continuing;
}

struct place places_judge(const struct place_rules *rules, uintptr_t address)
{
    struct place place = {.verdict = VERDICT_STAYS};
    if (places_is_in_library(&rules->resident->control, address))
        return (struct place){.verdict = VERDICT_MUST_WAIT};
    if (find_stub(rules, address, true, &place))
        return place;
    ARRAY_EACH (module, rules->resident->modules)
        if (place.verdict == VERDICT_STAYS)
            place = judge_code(rules, module, address);
    return place;
}

enum verdict places_judge_slow_path(const struct place_rules *rules, uintptr_t stack)
{
    uint64_t words[SLOW_PATH_STACK_WORDS];
    const size_t size = remote_peek(&rules->resident->remote, stack, words, sizeof words);
    struct place place = {.verdict = VERDICT_STAYS};
    for (size_t i = 0; i < size / sizeof *words && !find_stub(rules, words[i], false, &place); i++)
        continue;
    return place.verdict == VERDICT_MUST_WAIT ? VERDICT_MUST_WAIT : VERDICT_SHOULD_WAIT;
}

uintptr_t places_destination(struct remote *remote, const struct place *place)
{
    struct loaded_module module;
    struct variant variant;
    struct image image;
    if (!remote_read(remote, place->module, &module, sizeof module) || !module.link || module.fault)
        return 0;
    /* Every image of a module has the same origin. */
    const struct variant *address = place->is_in_stub ? module.applied : module.variants;
    if (!address || !remote_read(remote, (uintptr_t)address, &variant, sizeof variant) ||
        !remote_read(remote, (uintptr_t)variant.image, &image, sizeof image))
        return 0;
    return place->offset +
           (place->is_in_stub ? (uintptr_t)variant.commitment.arena : module.bias + image.origin);
}
