#include "patcher/plan/tails.h"

#include "patcher/plan/linkage.h"

struct visitor {
    void (*visit)(struct module *, struct region *, void *);
    void *context;
};

static void visit_definition(struct module *module, const struct symbol *symbol, void *context)
{
    const struct visitor *visitor = context;
    struct region *region = module_region_at(module, symbol->address);
    if (symbol->type == STT_GNU_IFUNC)
        linkage_each_implementation(module, symbol->address, visitor->visit, visitor->context);
    else if (region)
        visitor->visit(module, region, visitor->context);
}

void tails_each_target(struct plan *plan, struct module *module, const struct instruction *jump,
                       void (*visit)(struct module *, struct region *, void *), void *context)
{
    const uint32_t slot = linkage_got_slot(module, jump);
    if (slot == NO_ADDRESS) {
        struct region *region =
            instruction_is_direct_jump(jump) ? module_region_at(module, jump->target) : NULL;
        if (region)
            visit(module, region, context);
        return;
    }
    const struct import *import = relocations_import(module_relocations(module), slot);
    if (import && !import->name)
        linkage_each_implementation(module, import->resolver, visit, context);
    if (!import || !import->name)
        return;
    struct visitor visitor = {visit, context};
    ARRAY_EACH (definer, plan->modules)
        if (module_each_export(definer, import->name, visit_definition, &visitor))
            break;
}

struct survey {
    const struct module *module;
    const struct instruction *jump;
    uint32_t targets;
    uint32_t with_exits;
    uint32_t with_timed_entry;
    uint32_t in_ring;
    bool is_mid_function;
};

static void survey_target(struct module *module, struct region *region, void *context)
{
    struct survey *survey = context;
    const uint8_t style = region->owner ? region->owner->plan.style : STYLE_NONE;
    const bool is_direct = module == survey->module && region_holds(region, survey->jump->target);
    const bool is_entry =
        region->kind == REGION_FUNCTION && (!is_direct || survey->jump->target == region->start);
    survey->targets++;
    survey->with_exits += style != STYLE_NONE && style != STYLE_COUNT;
    survey->with_timed_entry += is_entry && (style == STYLE_RING || style == STYLE_PACED);
    survey->in_ring += style == STYLE_RING;
    survey->is_mid_function |=
        is_direct && (!is_entry || !region->trace.is_traced || region->trace.keeps_flags ||
                      region->trace.keeps_red_zone);
}

struct tail tails_describe(struct plan *plan, struct module *module, const struct instruction *jump)
{
    struct survey survey = {.module = module, .jump = jump};
    tails_each_target(plan, module, jump, survey_target, &survey);
    struct tail tail = {.got_slot = linkage_got_slot(module, jump),
                        .is_mid_function = survey.is_mid_function};
    if (survey.targets && survey.with_exits == survey.targets) {
        tail.kind = survey.with_timed_entry ? EVENT_TAIL_ENTER : EVENT_TAIL_AWAIT;
        tail.ends_in_ring = survey.in_ring == survey.targets;
    } else {
        const bool is_indirect = jump->kind == KIND_INDIRECT_JUMP || tail.got_slot != NO_ADDRESS;
        tail.kind = is_indirect ? EVENT_TAIL_INDIRECT : EVENT_TAIL_BLIND;
    }
    return tail;
}
