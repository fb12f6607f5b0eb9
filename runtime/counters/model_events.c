#include "runtime/counters/model_events.h"

#include "runtime/support/array.h"

#include <perfmon/pfmlib_perf_event.h>

const char *model_events_find(const char *name, struct model_event *event)
{
    struct perf_event_attr attributes = {0};
    pfm_perf_encode_arg_t request = {.attr = &attributes, .size = sizeof request};
    if (pfm_initialize() != PFM_SUCCESS)
        return "";
    const int error =
        pfm_get_os_event_encoding(name, PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT, &request);
    if (error != PFM_SUCCESS)
        return error == PFM_ERR_NOTFOUND ? "" : pfm_strerror(error);
    *event = (struct model_event){.type = attributes.type,
                                  .config = attributes.config,
                                  .config1 = attributes.config1,
                                  .excludes_user = attributes.exclude_user,
                                  .excludes_kernel = attributes.exclude_kernel};
    return NULL;
}

static uint32_t visit_event(int index, void (*visit)(void *, const char *, const char *),
                            void *context)
{
    pfm_event_info_t event = {.size = sizeof event};
    if (pfm_get_event_info(index, PFM_OS_NONE, &event) != PFM_SUCCESS)
        return 0;
    visit(context, event.name, event.desc);
    uint32_t count = 1;
    for (int i = 0; i < event.nattrs; i++) {
        pfm_event_attr_info_t mask = {.size = sizeof mask};
        if (pfm_get_event_attr_info(index, i, PFM_OS_NONE, &mask) != PFM_SUCCESS ||
            mask.type != PFM_ATTR_UMASK)
            continue;
        char *name = concat(event.name, ":", mask.name, NULL);
        visit(context, name, mask.desc);
        free(name);
        count++;
    }
    return count;
}

uint32_t model_events_each(void (*visit)(void *context, const char *name, const char *description),
                           void *context)
{
    uint32_t count = 0;
    if (pfm_initialize() != PFM_SUCCESS)
        return 0;
    for (pfm_pmu_t id = PFM_PMU_NONE; id < PFM_PMU_MAX; id++) {
        pfm_pmu_info_t unit = {.size = sizeof unit};
        if (pfm_get_pmu_info(id, &unit) != PFM_SUCCESS || !unit.is_present ||
            unit.type != PFM_PMU_TYPE_CORE)
            continue;
        for (int index = unit.first_event; index != -1; index = pfm_get_event_next(index))
            count += visit_event(index, visit, context);
    }
    return count;
}
