#include "patcher/stubs/point_stubs.h"

#include "patcher/arch/arch.h"
#include "patcher/plan/points.h"

static void put_site(struct probe_writer *probes, const struct point_site *site, struct probe probe,
                     enum event_kind kind)
{
    uint32_t id = site->point->id;
    const bool is_remembering = kind == EVENT_REMEMBER;
    const bool has_key = id & POINT_HAS_KEY && ((id & POINT_RECALLS_KEY) != 0) == is_remembering;
    const bool has_by = id & POINT_HAS_BY && ((id & POINT_RECALLS_BY) != 0) == is_remembering;
    if (kind == EVENT_AWAIT) {
        id |= (site->key.is_result ? POINT_KEY_IS_RESULT : 0) |
              (site->by.is_result ? POINT_BY_IS_RESULT : 0);
        probe.form = FORM_DIRECT;
    }
    probe.site = site_make(id, kind);
    arch_put_point(probes, probe, has_key ? &site->key : NULL, has_by ? &site->by : NULL);
}

void point_stubs_put_entry(struct probe_writer *probes, const struct module *module,
                           const struct region *function, struct probe probe)
{
    uint32_t count = 0;
    for (const struct point_site *site = points_at(module, function->start, &count); count--;
         site++) {
        if (site->point->kind == POINT_ENTRY)
            put_site(probes, site, probe, EVENT_POINT);
        else if (site->point->id & (POINT_RECALLS_KEY | POINT_RECALLS_BY))
            put_site(probes, site, probe, EVENT_REMEMBER);
    }
}

static bool has_doubtful_exit(const struct region *function)
{
    EACH_PART (part, function)
        EACH_INSTRUCTION (instruction, part)
            if (instruction->marks & MARK_MAY_STAY)
                return true;
    return false;
}

void point_stubs_put_exit(struct probe_writer *probes, const struct module *module,
                          const struct region *function, const struct instruction *exit,
                          struct probe probe)
{
    /* After a jump that stayed in the function, the point is already awaited. */
    const bool is_awaited = exit->kind != KIND_RETURN || has_doubtful_exit(function);
    uint32_t count = 0;
    for (const struct point_site *site = points_at(module, function->start, &count); count--;
         site++)
        if (site->point->kind == POINT_RETURN)
            put_site(probes, site, probe, is_awaited ? EVENT_AWAIT : EVENT_POINT);
}

void point_stubs_put_inner(struct probe_writer *probes, const struct module *module,
                           const struct instruction *instruction, enum probe_form form)
{
    const struct probe probe = {.form = form, .keeps_flags = true, .keeps_red_zone = true};
    uint32_t count = 0;
    for (const struct point_site *site = points_at(module, instruction->address, &count); count--;
         site++)
        if (site->point->kind != POINT_ENTRY && site->point->kind != POINT_RETURN)
            put_site(probes, site, probe, EVENT_POINT);
}
