#include "runtime/sampling/samples.h"

#include "runtime/reports/writing/units.h"
#include "runtime/support/names.h"

#include <inttypes.h>
#include <math.h>

/* The kernel's accounts are coarse, so a smaller shortfall of sampled time means nothing. */
static const double notable_share = 0.2;
static const double notable_ns = 50e6;

const char *samples_keep(struct samples *samples, const char *text)
{
    if (!text)
        return NULL;
    char *printable = name_printable(text);
    ARRAY_PUSH(samples->strings, printable);
    return printable;
}

struct sample_place *samples_add_callers(struct samples *samples, uint32_t count)
{
    ARRAY_PUSH(samples->callers, xcalloc(count, sizeof(struct sample_place)));
    return samples->callers.items[samples->callers.count - 1];
}

static int compare_places(const struct sample_place *left, const struct sample_place *right)
{
    int order = strcmp(left->file ? left->file : "", right->file ? right->file : "");
    order = order ? order : strcmp(left->function, right->function);
    return order ? order : COMPARE(left->line, right->line);
}

static int compare_rows(const void *left_row, const void *right_row)
{
    const struct sample_row *left = left_row;
    const struct sample_row *right = right_row;
    int order = strcmp(left->module, right->module);
    order = order ? order : compare_places(&left->place, &right->place);
    order = order ? order : COMPARE(left->address, right->address);
    order = order ? order : COMPARE(left->caller_count, right->caller_count);
    for (uint32_t i = 0; i < left->caller_count && !order; i++)
        order = compare_places(&left->callers[i], &right->callers[i]);
    return order;
}

static int compare_sizes(const void *left, const void *right)
{
    const int order = COMPARE(((const struct sample_row *)right)->counts.events,
                              ((const struct sample_row *)left)->counts.events);
    return order ? order : compare_rows(left, right);
}

void sample_rows_merge(sample_row_array *rows)
{
    ARRAY_SORT(*rows, compare_rows);
    uint32_t kept = 0;
    ARRAY_EACH (row, *rows) {
        if (kept && compare_rows(&rows->items[kept - 1], row) == 0)
            sample_counts_add(&rows->items[kept - 1].counts, row->counts);
        else
            rows->items[kept++] = *row;
    }
    rows->count = kept;
}

static void warn_of_missing_time(struct samples *samples)
{
    const struct counter_spec *event = &samples->sampler->sampling.event;
    const double used_ns =
        1e9 * ((event->modes & COUNTER_USER ? samples->facts.user_seconds : 0) +
               (event->modes & COUNTER_KERNEL ? samples->facts.system_seconds : 0));
    const double missing_ns = used_ns - (double)samples->all.events;
    if (missing_ns > notable_ns && missing_ns > notable_share * used_ns)
        ARRAY_PUSH(samples->warnings,
                   xasprintf("the samples stand for only %s of %s: threads that end within one "
                             "period, and setuid programs, are not sampled",
                             units_duration("", (double)samples->all.events).text,
                             units_duration("", used_ns).text));
}

static void add_warnings(struct samples *samples)
{
    const struct sampler *sampler = samples->sampler;
    if (sampler->lost)
        ARRAY_PUSH(samples->warnings,
                   xasprintf("%s samples were lost, because the buffers were full, so shares and "
                             "names may be wrong; give a larger --period or a lower --frequency",
                             units_count(sampler->lost).text));
    if (sampler->throttles)
        ARRAY_PUSH(samples->warnings,
                   xasprintf("the kernel paused sampling %s times, because the rate passed "
                             "kernel.perf_event_max_sample_rate; give a larger --period or a lower "
                             "--frequency",
                             units_count(sampler->throttles).text));
    if (sampler->missing_cpus)
        ARRAY_PUSH(samples->warnings,
                   xasprintf("%" PRIu32
                             " CPUs do not have this event, and what ran there is missing",
                             sampler->missing_cpus));
    if (sampler->sampling.event.is_approximate)
        ARRAY_PUSH(samples->warnings, xasprintf("%s is approximate: the nearest generic event",
                                                sampler->sampling.event.name));
    if (counter_spec_is_clock(&sampler->sampling.event) && !sampler->lost && !sampler->throttles)
        warn_of_missing_time(samples);
}

void samples_settle(struct samples *samples)
{
    sample_rows_merge(&samples->lines);
    ARRAY_SORT(samples->lines, compare_sizes);
    ARRAY_EACH (line, samples->lines) {
        const struct sample_place *holder =
            line->caller_count ? &line->callers[line->caller_count - 1] : &line->place;
        ARRAY_PUSH(samples->functions, (struct sample_row){.module = line->module,
                                                           .address = line->address,
                                                           .place.function = holder->function,
                                                           .counts = line->counts});
        sample_counts_add(&samples->all, line->counts);
    }
    sample_rows_merge(&samples->functions);
    ARRAY_SORT(samples->functions, compare_sizes);
    add_warnings(samples);
}

double samples_period(const struct samples *samples)
{
    const uint64_t period = samples->sampler->sampling.period;
    return period                 ? (double)period
           : samples->all.samples ? (double)samples->all.events / (double)samples->all.samples
                                  : NAN;
}

void samples_free(struct samples *samples)
{
    free(samples->functions.items);
    free(samples->lines.items);
    ARRAY_EACH (callers, samples->callers)
        free(*callers);
    free(samples->callers.items);
    strings_free(&samples->warnings);
    strings_free(&samples->strings);
}
