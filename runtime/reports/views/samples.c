#include "runtime/reports/views/samples.h"

#include "runtime/model/profile_figures.h"
#include "runtime/reports/writing/table.h"

#include <inttypes.h>
#include <math.h>

struct sample_fields samples_fields_of(const struct profile_sampling *sampling,
                                       struct sample_counts counts)
{
    return (struct sample_fields){{
        {"samples", FIELD_COUNT, .count = counts.samples},
        {"kernel_samples", sampling->modes & COUNTER_KERNEL ? FIELD_COUNT : FIELD_UNKNOWN,
         .count = counts.in_kernel},
        {"events", FIELD_COUNT, .count = counts.events},
        {"percent", FIELD_NS, .ns = 100 * (double)counts.events / (double)sampling->all.events},
    }};
}

void samples_add_columns(struct rows *rows, const struct profile *profile,
                         const struct profile_function *function)
{
    const struct sample_counts counts = function ? function->sampled : (struct sample_counts){0};
    if (profile->sampling)
        rows_add(rows, samples_fields_of(profile->sampling, counts).all, SAMPLE_FIELDS);
}

void samples_write_json_settings(FILE *out, const struct profile_sampling *sampling)
{
    json_write_member(out, "command", json_text(sampling->command));
    json_write_member(out, "event", json_text(sampling->event));
    json_write_member(out, "domain", json_text(counter_modes_name(sampling->modes)));
    json_write_member(out, "unit", json_text(sampling->is_clock ? "ns" : "events"));
    json_write_member(out, "period", json_tenths(sampling_period(sampling)));
    json_write_member(out, "samples", json_object_new_uint64(sampling->all.samples));
    json_write_member(out, "lost_samples", json_object_new_uint64(sampling->lost));
    json_write_member(out, "throttled", json_object_new_uint64(sampling->throttles));
    json_write_member(out, "threads", json_object_new_uint64(sampling->threads));
    json_write_member(out, "elapsed_ns", json_tenths(sampling->elapsed_ns));
    json_write_member(out, "user_ns", json_tenths(sampling->user_ns));
    json_write_member(out, "system_ns", json_tenths(sampling->system_ns));
}

/* No sample does not mean no time. */
struct short_text samples_events_text(const struct profile_sampling *sampling, double events)
{
    const struct figure figure = sampling_events(sampling, events);
    return !sampling->is_clock ? units_marked_count(figure)
           : events > 0        ? units_marked_time(figure)
                               : units_time(NAN);
}

double samples_kernel_percent(const struct profile_sampling *sampling, struct sample_counts counts)
{
    return sampling->all.in_kernel ? 100 * (double)counts.in_kernel / (double)counts.samples : NAN;
}

/* Code that is in no file has the name of its module. */
char *samples_module_detail(const struct profile_function *function)
{
    return table_module_detail(function, *function->module->name != '[');
}

static const struct grid_column columns[] = {
    {"SHARE%", 0, false}, {"SAMPLES", 2, false}, {"KERNEL%", 3, .is_optional = true}};

struct grid samples_begin_grid(const char *name_title)
{
    return (struct grid){
        .columns = columns, .column_count = COUNT_OF(columns), .name_title = name_title};
}

void samples_add_row(struct grid *grid, const struct profile_sampling *sampling,
                     struct sample_counts counts, uint64_t all_events, char *name, char *detail)
{
    const struct short_text cells[] = {units_share((double)counts.events, (double)all_events),
                                       units_count(counts.samples),
                                       units_percent(samples_kernel_percent(sampling, counts))};
    grid_add_row(grid, cells, name, detail);
}

void samples_write_functions(FILE *out, const struct profile_sampling *sampling,
                             const function_array *functions, uint64_t all_events)
{
    struct grid grid = samples_begin_grid("FUNCTION");
    ARRAY_EACH (function, *functions)
        samples_add_row(&grid, sampling, (*function)->sampled, all_events,
                        xstrdup((*function)->name), samples_module_detail(*function));
    grid_write(out, &grid);
}

void samples_write_heading(FILE *out, const struct profile *profile)
{
    const struct profile_sampling *sampling = profile->sampling;
    const struct figure period = sampling_gap(sampling);
    const struct short_text gap =
        sampling->is_clock ? units_marked_time(period) : units_marked_count(period);
    char times[128] = "";
    if (!isnan(sampling->elapsed_ns))
        snprintf(times, sizeof times, "; %.3f s elapsed, %.3f user, %.3f system",
                 sampling->elapsed_ns / 1e9, sampling->user_ns / 1e9, sampling->system_ns / 1e9);
    table_write_note(out, "Samples of '%s'", sampling->command);
    table_write_note(out, "%s sample%s of %s in %s, one every %s; %s lost",
                     units_count(sampling->all.samples).text, sampling->all.samples == 1 ? "" : "s",
                     sampling->event,
                     sampling->modes == COUNTER_USER     ? "user mode only"
                     : sampling->modes == COUNTER_KERNEL ? "the kernel only"
                                                         : "user mode and the kernel",
                     gap.text, units_count(sampling->lost).text);
    table_write_note(out, "processes %" PRIu32 ", threads %" PRIu64 "%s", profile->processes.count,
                     sampling->threads, times);
}

void samples_write_legend(FILE *out, const struct profile_sampling *sampling)
{
    if (!sampling->all.samples)
        table_write_note(out, "There are no samples: it ended within one period.");
    else if (!sampling_is_exact(sampling))
        table_write_note(out, "Shares are estimates from the samples.");
}
