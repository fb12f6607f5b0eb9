/* Gives the rows of generic events the names that they have everywhere else. On a hybrid processor
 * perf writes a row for each kind of core, and those become one. */
#include "runtime/counters/known_events.h"
#include "runtime/counters/perf_stat_row.h"
#include "runtime/inside/counting/core_kinds.h"

#include <math.h>
#include <string.h>

/* These say how an event is scheduled or sampled, and leave its count as it is. */
#define NEUTRAL_MODIFIERS "pPSDWebRH"

/* perf rounds a percentage to two decimals. */
static const double percent_error = 0.005;

/* Returns a bit for the kind of core that the name begins with, or 0, and steps over it. */
static uint32_t skip_unit(const char **name)
{
    static const char *const units[] = {CORE_KIND_NAMES, "cpu"};
    const size_t length = strcspn(*name, "/");
    for (uint32_t i = 0; (*name)[length] && i < COUNT_OF(units); i++) {
        if (strlen(units[i]) == length && strncasecmp(*name, units[i], length) == 0) {
            *name += length + 1;
            return i < CORE_KIND_LIMIT ? 1U << i : 0;
        }
    }
    return 0;
}

/* Takes cycles:up, cpu_core/cycles/u and cpu_core/cycles:u/. Returns the bit of its kind of core.
 */
static uint32_t rename_row(struct perf_stat_row *row)
{
    const char *name = row->event;
    const uint32_t kind = skip_unit(&name);
    const char *modifiers = name + strcspn(name, ":/");
    char *bare = xstrndup(name, (size_t)(modifiers - name));
    struct counter_spec spec;
    const bool is_generic = known_events_find(bare, PROCESSOR_OTHER, &spec) && !spec.refusal &&
                            (spec.type != PERF_TYPE_RAW || !kind) &&
                            !modifiers[strspn(modifiers, ":/uk" NEUTRAL_MODIFIERS)];
    if (is_generic) {
        const bool has_user = strchr(modifiers, 'u') != NULL;
        const bool has_kernel = strchr(modifiers, 'k') != NULL;
        row->event = reconcat(row->event, bare, has_user || has_kernel ? ":" : "",
                              has_user ? "u" : "", has_kernel ? "k" : "", NULL);
    }
    free(bare);
    return is_generic ? kind : 0;
}

/* A task's events are enabled for the same time, and each runs for a part of it. Those of whole
 * CPUs have a time each. */
static bool share_their_time(const struct perf_stat_row *one, const struct perf_stat_row *other)
{
    return one->running_ns > 0 && other->running_ns > 0 &&
           one->percent + other->percent <= 100 + CORE_KIND_LIMIT * percent_error &&
           fabs(one->percent * other->running_ns - other->percent * one->running_ns) <=
               CORE_KIND_LIMIT * percent_error * (one->running_ns + other->running_ns);
}

static void add_part(struct perf_stat_row *sum, struct perf_stat_row *part)
{
    if (perf_stat_status(part->value))
        return;
    if (perf_stat_status(sum->value)) {
        const struct perf_stat_row uncounted = *sum;
        *sum = *part;
        *part = uncounted;
        return;
    }
    /* perf has scaled each of a task's rows up to the whole time, so their sum counts it twice. */
    const bool is_shared = share_their_time(sum, part);
    const double running_ns = sum->running_ns + part->running_ns;
    const double one =
        perf_stat_number(sum->value) * (is_shared ? sum->running_ns / running_ns : 1);
    const double other =
        perf_stat_number(part->value) * (is_shared ? part->running_ns / running_ns : 1);
    const double percent =
        is_shared
            ? sum->percent + part->percent
            : running_ns / (sum->running_ns / sum->percent + part->running_ns / part->percent);
    sum->percent = percent >= 100 - CORE_KIND_LIMIT * percent_error ? 100 : percent;
    sum->error_percent =
        hypot(one * sum->error_percent, other * part->error_percent) / (one + other);
    sum->running_ns = running_ns;
    free(sum->value);
    sum->value = xasprintf("%.0f", one + other);
}

void perf_stat_rows_rename(perf_stat_rows *rows)
{
    uint32_t *kinds = xcalloc(rows->count + 1, sizeof *kinds);
    uint32_t kept = 0;
    uint32_t interval = 0; /* its first row */
    ARRAY_EACH (row, *rows) {
        const uint32_t kind = rename_row(row);
        if (kept && !perf_stat_is_same_time(rows->items[interval].seconds, row->seconds))
            interval = kept;
        uint32_t place = kind ? interval : kept;
        for (; place < kept; place++) {
            const struct perf_stat_row *sum = &rows->items[place];
            if (kinds[place] && !(kinds[place] & kind) && strcasecmp(sum->event, row->event) == 0 &&
                perf_stat_is_same(sum->place, row->place) &&
                perf_stat_is_same(sum->cgroup, row->cgroup))
                break;
        }
        kinds[place] |= kind;
        if (place == kept) {
            rows->items[kept++] = *row;
        } else {
            add_part(&rows->items[place], row);
            perf_stat_row_free(row);
        }
    }
    rows->count = kept;
    free(kinds);
}
