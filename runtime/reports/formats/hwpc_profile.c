/* PerfSuite's hwpcprofilereport, as psprocess -x writes it. */
#include "config.h"
#include "runtime/reports/formats/hwpc_report.h"

#include <inttypes.h>
#include <math.h>

enum {
    LEVELS = 3
};

static const char *const elements[LEVELS] = {"module", "file", "function"};

/* The format has no place for callers, so the inlined copies of a line are one row. */
struct row {
    const char *module;
    const struct source_place *place;
    uint64_t events;
};

typedef ARRAY_OF(struct row) row_array;

static const char *name_at(const struct row *row, int level)
{
    const char *const names[LEVELS] = {row->module, row->place->file ? row->place->file : "??",
                                       row->place->function};
    return names[level];
}

static int shared_levels(const struct row *row, const struct row *other)
{
    int level = 0;
    while (other && level < LEVELS && strcmp(name_at(row, level), name_at(other, level)) == 0)
        level++;
    return level;
}

/* The format has one period, so samples of varying periods are counted in the mean one. */
static uint64_t periods_in(const struct profile_sampling *sampling, const struct row *row)
{
    return row->events
               ? (uint64_t)fmin(round((double)row->events / sampling_period(sampling)), 0x1p63)
               : 0;
}

static int compare_rows(const void *left_item, const void *right_item)
{
    const struct row *left = left_item;
    const struct row *right = right_item;
    const int order = strcmp(left->module, right->module);
    return order ? order : source_place_compare(left->place, right->place);
}

static row_array rows_of(const struct profile_sampling *sampling)
{
    row_array rows = {0};
    ARRAY_EACH (line, sampling->lines) {
        const struct profile_module *module = (*line)->function->module;
        ARRAY_PUSH(rows, (struct row){module->path ? module->path : module->name,
                                      (*line)->places.items, (*line)->counts.events});
    }
    ARRAY_SORT(rows, compare_rows);
    uint32_t kept = 0;
    ARRAY_EACH (row, rows) {
        if (kept && compare_rows(&rows.items[kept - 1], row) == 0)
            rows.items[kept - 1].events += row->events;
        else
            rows.items[kept++] = *row;
    }
    rows.count = kept;
    return rows;
}

static void write_lines(FILE *out, const struct profile_sampling *sampling, row_array rows)
{
    ARRAY_EACH (row, rows) {
        for (int level = shared_levels(row, row > rows.items ? row - 1 : NULL); level < LEVELS;
             level++) {
            fprintf(out, "%*s<%s", 4 + 2 * level, "", elements[level]);
            hwpc_write_attribute(out, "name", name_at(row, level));
            fputs(">\n", out);
        }
        fprintf(out, "          <line lineno=\"%" PRIu32 "\">%" PRIu64 "</line>\n",
                row->place->line, periods_in(sampling, row));
        const int kept = shared_levels(row, row + 1 < rows.items + rows.count ? row + 1 : NULL);
        for (int level = LEVELS - 1; level >= kept; level--)
            fprintf(out, "%*s</%s>\n", 4 + 2 * level, "", elements[level]);
    }
}

void hwpc_profile_write(FILE *out, const struct hwpc_facts *facts, const struct profile *profile)
{
    const struct profile_sampling *sampling = profile->sampling;
    fputs("<?xml version=\"1.0\" encoding=\"UTF-8\" ?>\n"
          "<hwpcprofilereport version=\"0.1\" generator=\"libprobe " LIBPROBE_VERSION "\">\n",
          out);
    hwpc_write_execution(out, facts);
    fputs("  <hwpcprofile mapper=\"elfutils\">\n    <hwpcevent class=\"PAPI\"", out);
    hwpc_write_attribute(out, "type", strcasestr(sampling->event, "PAPI_") ? "preset" : "native");
    hwpc_write_attribute(out, "name", sampling->event);
    hwpc_write_attribute(out, "domain", counter_modes_name(sampling->modes));
    hwpc_write_attribute(out, "units", sampling->is_clock ? "ns" : NULL);
    fputs("/>\n", out);
    if (!isnan(sampling_period(sampling)))
        fprintf(out, "    <period>%.0f</period>\n", sampling_period(sampling));
    const row_array rows = rows_of(sampling);
    uint64_t total = 0;
    ARRAY_EACH (row, rows)
        total += periods_in(sampling, row);
    fprintf(out, "    <totalsamples lost=\"%" PRIu64 "\">%" PRIu64 "</totalsamples>\n",
            sampling->lost, total);
    write_lines(out, sampling, rows);
    free(rows.items);
    fputs("  </hwpcprofile>\n", out);
    ARRAY_EACH (warning, profile->warnings) {
        fputs("  <warning", out);
        hwpc_write_attribute(out, "text", *warning);
        fputs("/>\n", out);
    }
    fputs("</hwpcprofilereport>\n", out);
}
