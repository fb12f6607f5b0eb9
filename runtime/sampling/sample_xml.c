/* PerfSuite's hwpcprofilereport, as psprocess -x writes it. */
#include "config.h"
#include "runtime/sampling/samples.h"

#include <inttypes.h>
#include <math.h>

enum {
    LEVELS = 3
};

static const char *const elements[LEVELS] = {"module", "file", "function"};

static const char *name_at(const struct sample_row *row, int level)
{
    const char *const names[LEVELS] = {row->module, row->place.file ? row->place.file : "??",
                                       row->place.function};
    return names[level];
}

static int shared_levels(const struct sample_row *row, const struct sample_row *other)
{
    int level = 0;
    while (other && level < LEVELS && strcmp(name_at(row, level), name_at(other, level)) == 0)
        level++;
    return level;
}

/* The format has one period, so samples of varying periods are counted in the mean one. */
static uint64_t periods_in(const struct samples *samples, const struct sample_row *row)
{
    return (uint64_t)round((double)row->counts.events / samples_period(samples));
}

/* The format has no place for callers, so the inlined copies of a line are one. */
static sample_row_array merge_copies(const struct samples *samples)
{
    sample_row_array rows = {0};
    ARRAY_EACH (row, samples->lines)
        ARRAY_PUSH(rows, (struct sample_row){
                             .module = row->module, .place = row->place, .counts = row->counts});
    sample_rows_merge(&rows);
    return rows;
}

static void write_lines(FILE *out, const struct samples *samples, sample_row_array rows)
{
    ARRAY_EACH (row, rows) {
        for (int level = shared_levels(row, row > rows.items ? row - 1 : NULL); level < LEVELS;
             level++) {
            fprintf(out, "%*s<%s", 4 + 2 * level, "", elements[level]);
            hwpc_write_attribute(out, "name", name_at(row, level));
            fputs(">\n", out);
        }
        fprintf(out, "          <line lineno=\"%" PRIu32 "\">%" PRIu64 "</line>\n", row->place.line,
                periods_in(samples, row));
        const int kept = shared_levels(row, row + 1 < rows.items + rows.count ? row + 1 : NULL);
        for (int level = LEVELS - 1; level >= kept; level--)
            fprintf(out, "%*s</%s>\n", 4 + 2 * level, "", elements[level]);
    }
}

void samples_write_xml(FILE *out, const struct samples *samples, uint32_t top)
{
    (void)top;
    const struct counter_spec *event = &samples->sampler->sampling.event;
    fputs("<?xml version=\"1.0\" encoding=\"UTF-8\" ?>\n"
          "<hwpcprofilereport version=\"0.1\" generator=\"libprobe " LIBPROBE_VERSION "\">\n",
          out);
    hwpc_write_execution(out, &samples->facts);
    fputs("  <hwpcprofile mapper=\"elfutils\">\n    <hwpcevent class=\"PAPI\"", out);
    hwpc_write_attribute(out, "type", strcasestr(event->name, "PAPI_") ? "preset" : "native");
    hwpc_write_attribute(out, "name", event->name);
    hwpc_write_attribute(out, "domain", hwpc_domain_name(event->modes));
    hwpc_write_attribute(out, "units", counter_spec_is_clock(event) ? "ns" : NULL);
    fputs("/>\n", out);
    if (!isnan(samples_period(samples)))
        fprintf(out, "    <period>%.0f</period>\n", samples_period(samples));
    const sample_row_array rows = merge_copies(samples);
    uint64_t total = 0;
    ARRAY_EACH (row, rows)
        total += periods_in(samples, row);
    fprintf(out, "    <totalsamples lost=\"%" PRIu64 "\">%" PRIu64 "</totalsamples>\n",
            samples->sampler->lost, total);
    write_lines(out, samples, rows);
    free(rows.items);
    fputs("  </hwpcprofile>\n", out);
    ARRAY_EACH (warning, samples->warnings) {
        fputs("  <warning", out);
        hwpc_write_attribute(out, "text", *warning);
        fputs("/>\n", out);
    }
    fputs("</hwpcprofilereport>\n", out);
}
