#include "patcher/plan/plan.h"

#include "patcher/arch/arch.h"
#include "patcher/plan/bounds.h"
#include "patcher/plan/flow.h"
#include "patcher/plan/functions.h"
#include "patcher/plan/inbound.h"
#include "patcher/plan/points.h"
#include "patcher/plan/selection.h"
#include "runtime/inside/journal/stub_abi.h"
#include "runtime/support/parallel.h"

#include <fnmatch.h>

void plan_add_module(struct plan *plan, const char *path, bool is_executable)
{
    module_open(ARRAY_EXTEND(plan->modules, 1), path, is_executable);
}

static bool is_covered(const struct plan *plan, const struct module *module)
{
    ARRAY_EACH (selector, *plan->selectors)
        if (!selector->removes && selector_covers(selector, module))
            return true;
    ARRAY_EACH (point, plan->points)
        if (point_covers(point, module))
            return true;
    return false;
}

struct hook_placement {
    uint8_t number;
    enum hook_kind kind;
};

static void set_hook(struct module *module, const struct symbol *symbol, void *context)
{
    const struct hook_placement *hook = context;
    struct region *region = module_region_at(module, symbol->address);
    if (region && region->start == symbol->address) {
        region->plan.hook = hook->number;
        region->plan.hook_kind = (uint8_t)hook->kind;
    }
}

static void place_hooks(const struct plan *plan, struct module *module)
{
    for (uint8_t i = 0; i < plan->hook_count; i++)
        if (fnmatch(plan->hooks[i].module, module->name, 0) == 0)
            module_each_export(module, plan->hooks[i].symbol, set_hook,
                               &(struct hook_placement){i, plan->hooks[i].kind});
}

static void choose_styles(struct plan *plan, struct module *module)
{
    ARRAY_EACH (function, module->regions) {
        if (!function->selection.is_selected)
            continue;
        if (plan->next_id < FUNCTION_ID_LIMIT)
            function->selection.function_id = plan->next_id;
        else if (!function->plan.refusal)
            function->plan.refusal = REFUSAL_TOO_MANY;
        plan->next_id++;
        if (function->plan.refusal)
            continue;
        if (plan->timing == TIMING_COUNT)
            function->plan.style = STYLE_COUNT;
        else
            function->plan.style = plan->timing == TIMING_ALL || function->selection.is_named
                                       ? STYLE_RING
                                       : STYLE_PACED;
    }
}

/* Settles for less, step by step: timed, then counted, then only the hook. */
static void plan_windows(struct module *module, struct region *function)
{
    const bool has_hook = function->plan.hook != NO_HOOK;
    const bool at_entry =
        function->selection.is_selected || has_hook || function->selection.has_entry_point;
    if (function->plan.style != STYLE_NONE && function->plan.style != STYLE_COUNT) {
        if (!function->plan.exit_refusal)
            function->plan.exit_refusal = (uint8_t)arch_make_room(module, function, at_entry, true);
        if (!function->plan.exit_refusal && function->plan.style == STYLE_PACED)
            arch_join_stubs(function);
        if (!function->plan.exit_refusal)
            return;
        function->plan.style = function->selection.is_selected ? STYLE_COUNT : STYLE_NONE;
    } else {
        function->plan.exit_refusal = REFUSAL_NONE;
    }
    if (at_entry)
        function->plan.refusal = (uint8_t)arch_make_room(module, function, true, false);
}

static void plan_module(struct module *module)
{
    bool is_needed = false;
    ARRAY_EACH (region, module->regions)
        is_needed |= region->trace.is_traced;
    if (!is_needed)
        return;
    inbound_mark(module);
    bounds_protect(module);
    ARRAY_EACH (region, module->regions)
        if (region->trace.is_traced && region->owner == region)
            flow_trace(module, region);
    ARRAY_EACH (function, module->regions) {
        if (function->owner != function)
            continue;
        if (function->trace.is_traced)
            plan_windows(module, function);
        function->plan.is_planned = true;
        if (function->plan.refusal) {
            function->plan.style = STYLE_NONE;
            function->plan.hook = NO_HOOK;
        }
    }
}

static void find_regions(void *context, uint32_t index, uint32_t worker)
{
    (void)worker;
    const struct plan *plan = context;
    struct module *module = &plan->modules.items[index];
    module_find_regions(module, is_covered(plan, module));
}

void plan_make(struct plan *plan)
{
    parallel_each(plan->modules.count, 1, find_regions, plan);
    ARRAY_EACH (module, plan->modules) {
        selection_apply(plan->selectors, module);
        if (plan->arguments)
            arguments_apply(plan->arguments, plan->selectors, module);
        place_hooks(plan, module);
        functions_decode_selected(module);
        choose_styles(plan, module);
        points_find(&plan->points, module);
    }
    functions_gather(plan);
    ARRAY_EACH (module, plan->modules) {
        plan_module(module);
        points_plan(module);
    }
    points_explain(&plan->points, plan->modules.items, plan->modules.count);
}

void plan_free(struct plan *plan)
{
    ARRAY_EACH (module, plan->modules)
        module_close(module);
    free(plan->modules.items);
}
