#include "runtime/reports/views/listing.h"
#include "runtime/reports/writing/grid.h"
#include "runtime/reports/writing/table.h"
#include "runtime/sampling/samples.h"

#include <inttypes.h>
#include <math.h>

static const struct grid_column columns[] = {
    {"SHARE%", 0, false}, {"SAMPLES", 2, false}, {"KERNEL%", 3, .is_optional = true}};

static void write_heading(FILE *out, const struct samples *samples)
{
    const struct sampler *sampler = samples->sampler;
    const struct counter_spec *event = &sampler->sampling.event;
    const double period = samples_period(samples);
    const struct short_text gap =
        counter_spec_is_clock(event) || isnan(period)
            ? units_duration("", period)
            : units_marked_count(sampler->sampling.period ? "" : "~", (uint64_t)round(period));
    table_write_note(out, "\nSamples of '%s'", samples->facts.command);
    table_write_note(out, "%s sample%s of %s in %s, one every %s; %s lost",
                     units_count(samples->all.samples).text, samples->all.samples == 1 ? "" : "s",
                     event->name,
                     event->modes == COUNTER_USER     ? "user mode only"
                     : event->modes == COUNTER_KERNEL ? "the kernel only"
                                                      : "user mode and the kernel",
                     gap.text, units_count(sampler->lost).text);
    table_write_note(
        out, "processes %" PRIu32 ", threads %" PRIu32 "; %.3f s elapsed, %.3f user, %.3f system",
        sampler->tally.process_count, sampler->tally.thread_count, samples->facts.wall_seconds,
        samples->facts.user_seconds, samples->facts.system_seconds);
}

static char *describe_function(const struct sample_row *row)
{
    char *text = concat("  ", row->place.function, NULL);
    for (uint32_t i = 0; i < row->caller_count; i++) {
        const struct sample_place *caller = &row->callers[i];
        char *line = caller->file
                         ? xasprintf(" at %s:%" PRIu32, lbasename(caller->file), caller->line)
                         : NULL;
        text = reconcat(text, text, i ? ", in " : ", inlined in ", caller->function, line, NULL);
        free(line);
    }
    return text;
}

/* Returns how many rows it could have. */
static uint32_t write_table(FILE *out, const struct samples *samples, bool is_by_line, uint32_t top)
{
    struct grid grid = {.columns = columns,
                        .column_count = COUNT_OF(columns),
                        .name_title = is_by_line ? "LINE" : "FUNCTION"};
    const sample_row_array *rows = is_by_line ? &samples->lines : &samples->functions;
    uint32_t count = 0;
    ARRAY_EACH (row, *rows) {
        if ((is_by_line && !row->place.file) || count++ >= top)
            continue;
        const struct sample_counts *counts = &row->counts;
        const struct short_text cells[] = {
            units_share((double)counts->events, (double)samples->all.events),
            units_count(counts->samples),
            units_share(samples->all.in_kernel ? (double)counts->in_kernel : NAN,
                        (double)counts->samples)};
        if (is_by_line)
            grid_add_row(&grid, cells,
                         xasprintf("%s:%" PRIu32, lbasename(row->place.file), row->place.line),
                         describe_function(row));
        else
            grid_add_row(&grid, cells, xstrdup(row->place.function),
                         strchr(row->place.function, '@') || *row->module == '['
                             ? NULL
                             : concat("  ", lbasename(row->module), NULL));
    }
    if (count) {
        fputc('\n', out);
        grid_write(out, &grid);
        listing_write_rest(out, count > top ? count - top : 0);
    }
    return count;
}

void samples_write_text(FILE *out, const struct samples *samples, uint32_t top)
{
    write_heading(out, samples);
    write_table(out, samples, false, top);
    write_table(out, samples, true, top);
    fputc('\n', out);
    uint64_t without_lines = 0;
    ARRAY_EACH (row, samples->lines)
        without_lines += row->place.file ? 0 : row->counts.samples;
    if (!samples->all.samples)
        table_write_note(out, "There are no samples: the program ended within one period.");
    else if (samples->sampler->sampling.period != 1)
        table_write_note(out, "Shares are estimates from the samples.");
    if (without_lines)
        table_write_note(out,
                         "%s%% of the samples have no source line; build with -g, or install the "
                         "debug symbols.",
                         units_share((double)without_lines, (double)samples->all.samples).text);
    ARRAY_EACH (warning, samples->warnings)
        table_write_note(out, "warning: %s", *warning);
}
