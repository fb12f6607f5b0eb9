#include "runtime/model/samples.h"

#include "runtime/inside/journal/counter.h"
#include "runtime/support/hash.h"

#include <math.h>

double sampling_period(const struct profile_sampling *sampling)
{
    const struct sample_counts *all = &sampling->all;
    return sampling->period ? (double)sampling->period
           : all->samples   ? (double)all->events / (double)all->samples
                            : NAN;
}

bool sampling_is_exact(const struct profile_sampling *sampling)
{
    return sampling->period == 1 && !sampling->lost && !sampling->throttles;
}

static const char *modes_remark(uint32_t modes)
{
    return modes == COUNTER_USER     ? " in user mode"
           : modes == COUNTER_KERNEL ? " in the kernel"
                                     : "";
}

char *sampling_mismatch(const struct profile_sampling *left, const struct profile_sampling *right)
{
    if (!left || !right)
        return left == right ? NULL : xstrdup("one run was sampled, and another probed");
    const bool is_same_event = (left->is_clock && right->is_clock) ||
                               (left->type == right->type && left->config == right->config &&
                                left->config1 == right->config1);
    return is_same_event && left->modes == right->modes
               ? NULL
               : xasprintf("one run has samples of %s%s, and another of %s%s", left->event,
                           modes_remark(left->modes), right->event, modes_remark(right->modes));
}

int source_place_compare(const struct source_place *left, const struct source_place *right)
{
    int order = strcmp(left->file ? left->file : "", right->file ? right->file : "");
    order = order ? order : strcmp(left->function, right->function);
    return order ? order : COMPARE(left->line, right->line);
}

void sampling_free(struct profile_sampling *sampling)
{
    if (!sampling)
        return;
    HASH_EACH (line, sampling->lines_by_key) {
        ARRAY_EACH (place, line->places) {
            free(place->function);
            free(place->file);
        }
        free(line->places.items);
        free(line->key.items);
    }
    HASH_FREE_ALL(sampling->lines_by_key);
    free(sampling->lines.items);
    free(sampling->command);
    free(sampling->event);
    free(sampling);
}
