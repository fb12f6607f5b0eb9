#include "runtime/reports/diff/comparison_output.h"

#include "runtime/reports/formats/formats.h"
#include "runtime/reports/views/counters.h"
#include "runtime/reports/views/listing.h"
#include "runtime/reports/views/samples.h"
#include "runtime/reports/writing/grid.h"
#include "runtime/reports/writing/json_output.h"
#include "runtime/reports/writing/table.h"

#include <math.h>

static const char *const verdict_names[VERDICTS] = {
    [VERDICT_REGRESSED] = "regressed", [VERDICT_SLOWER] = "slower", [VERDICT_FASTER] = "faster",
    [VERDICT_NOISE] = "noise",         [VERDICT_ADDED] = "added",   [VERDICT_REMOVED] = "removed",
    [VERDICT_UNTIMED] = "untimed"};

static const char *const counter_verdict_names[VERDICTS] = {
    [VERDICT_REGRESSED] = "regressed", [VERDICT_SLOWER] = "higher", [VERDICT_FASTER] = "lower",
    [VERDICT_NOISE] = "noise",         [VERDICT_ADDED] = "added",   [VERDICT_REMOVED] = "removed",
    [VERDICT_UNTIMED] = "uncounted"};

static const struct grid_column counter_columns[] = {{"VERDICT", 0, false},
                                                     {"BASE", 1, false},
                                                     {"NEW", 1, false},
                                                     {"CHANGE%", 0, false},
                                                     {"NOISE%", 2, false}};

static const struct grid_column columns[] = {{"VERDICT", 0, false},    {"AT", 2, false},
                                             {"BASE", 1, false},       {"NEW", 1, false},
                                             {"CHANGE%", 0, false},    {"NOISE%", 3, false},
                                             {"BASE TOTAL", 5, false}, {"NEW TOTAL", 5, false},
                                             {"BASE CALLS", 4, false}, {"NEW CALLS", 4, false}};

static const struct grid_column sample_columns[] = {
    {"VERDICT", 0, false},    {"BASE", 1, false},   {"NEW", 1, false},
    {"CHANGE%", 0, false},    {"NOISE%", 2, false}, {"BASE SAMPLES", 3, false},
    {"NEW SAMPLES", 3, false}};

struct cells {
    struct short_text all[COUNT_OF(columns)];
};

static const char legend[] =
    "BASE and NEW are one call's time at the percentile under AT. NOISE% is the rise that would be "
    "more than noise. ~ is an estimate, and > is a lower bound.";

static struct short_text time_text(double ns, enum mark mark)
{
    return units_marked_time(figure_of(ns, mark));
}

static struct short_text count_text(const struct measurement *side)
{
    return side->is_present ? units_count(side->count) : (struct short_text){"-"};
}

static struct short_text noise_text(double percent)
{
    return percent >= 10000 ? (struct short_text){">9999"} : units_share(percent, 100);
}

static bool has_only_counters(const struct comparison *comparison)
{
    return comparison->counters.count && !comparison->rows.count;
}

/* More of an event that is no clock need not be slower. */
static const char *const *verdict_names_of(const struct comparison *comparison)
{
    const struct profile_sampling *sampling = comparison->samplings[SIDE_BASE];
    return has_only_counters(comparison) || (sampling && !sampling->is_clock)
               ? counter_verdict_names
               : verdict_names;
}

static struct cells sample_cells_of(const struct comparison *comparison,
                                    const struct comparison_row *row)
{
    struct cells cells = {
        {{""},
         samples_events_text(comparison->samplings[SIDE_BASE], row->values[SIDE_BASE]),
         samples_events_text(comparison->samplings[SIDE_NEW], row->values[SIDE_NEW]),
         units_share(row->change_percent, 100),
         noise_text(row->noise_percent),
         units_count(row->sides[SIDE_BASE].sampled.samples),
         units_count(row->sides[SIDE_NEW].sampled.samples)}};
    snprintf(cells.all[0].text, sizeof cells.all->text, "%s",
             verdict_names_of(comparison)[row->verdict]);
    return cells;
}

static struct cells call_cells_of(const struct comparison *comparison,
                                  const struct comparison_row *row)
{
    const struct measurement *before = &row->sides[SIDE_BASE];
    const struct measurement *after = &row->sides[SIDE_NEW];
    struct cells cells = {{{""},
                           {"mean"},
                           time_text(row->values[SIDE_BASE], before->duration_mark),
                           time_text(row->values[SIDE_NEW], after->duration_mark),
                           units_share(row->change_percent, 100),
                           noise_text(row->noise_percent),
                           time_text(before->total, before->total_mark),
                           time_text(after->total, after->total_mark),
                           count_text(before),
                           count_text(after)}};
    snprintf(cells.all[0].text, sizeof cells.all->text, "%s",
             verdict_names_of(comparison)[row->verdict]);
    if (!isnan(row->percentile))
        snprintf(cells.all[1].text, sizeof cells.all->text, "p%d", (int)row->percentile);
    return cells;
}

struct row_layout {
    const struct grid_column *columns;
    uint32_t column_count;
    struct cells (*cells_of)(const struct comparison *, const struct comparison_row *);
    const char *legend;
};

static struct row_layout layout_of(const struct comparison *comparison)
{
    if (!comparison->samplings[SIDE_BASE])
        return (struct row_layout){columns, COUNT_OF(columns), call_cells_of, legend};
    return (struct row_layout){
        sample_columns, COUNT_OF(sample_columns), sample_cells_of,
        "BASE and NEW are the CPU time or the events in the function's own code. NOISE% is the "
        "change that would be more than noise. ~ is estimated from samples."};
}

static struct short_text reading_text(const struct counter_reading *reading)
{
    struct short_text out = {"-"};
    if (reading && reading->reason)
        snprintf(out.text, sizeof out.text, "%s", counter_reason_status(reading->reason));
    return reading && !reading->reason ? counters_amount(reading, reading_total(reading)) : out;
}

static struct cells counter_cells_of(const struct counter_row *row)
{
    struct cells cells = {{{""},
                           reading_text(row->sides[SIDE_BASE]),
                           reading_text(row->sides[SIDE_NEW]),
                           units_share(row->change_percent, 100),
                           noise_text(row->noise_percent)}};
    snprintf(cells.all[0].text, sizeof cells.all->text, "%s", counter_verdict_names[row->verdict]);
    return cells;
}

static const struct counter_reading *either_of(const struct counter_row *row)
{
    return row->sides[row->sides[SIDE_NEW] ? SIDE_NEW : SIDE_BASE];
}

/* A regression is never cut off. */
static uint32_t shown_count(const struct comparison *comparison, uint32_t top)
{
    const uint32_t least = comparison->verdicts[VERDICT_REGRESSED];
    top = top < least ? least : top;
    return top < comparison->rows.count ? top : comparison->rows.count;
}

static char *summary_of(const struct comparison *comparison)
{
    const char *const *names = verdict_names_of(comparison);
    char *text = xstrdup("");
    for (int verdict = 0; verdict < VERDICTS; verdict++)
        if (comparison->verdicts[verdict])
            text = reconcat(text, text, *text ? ", " : "",
                            units_count(comparison->verdicts[verdict]).text,
                            verdict == VERDICT_NOISE ? " within " : " ", names[verdict], NULL);
    if (isnan(comparison->threshold_percent))
        return reconcat(text, text, ".", NULL);
    return reconcat(text, comparison->verdicts[VERDICT_REGRESSED] ? "Failed at " : "Passed at ",
                    units_tenths(comparison->threshold_percent).text, "%: ", text, ".", NULL);
}

static void write_rows(FILE *out, const struct comparison *comparison, uint32_t top)
{
    const struct row_layout layout = layout_of(comparison);
    struct grid grid = {
        .columns = layout.columns, .column_count = layout.column_count, .name_title = "NAME"};
    const uint32_t count = shown_count(comparison, top);
    for (uint32_t i = 0; i < count; i++) {
        const struct comparison_row *row = &comparison->rows.items[i];
        grid_add_row(&grid, layout.cells_of(comparison, row).all, xstrdup(row->name),
                     row->module && *row->module != '[' && !strchr(row->name, '@')
                         ? concat("  ", row->module, NULL)
                         : NULL);
    }
    grid_write(out, &grid);
    listing_write_rest(out, comparison->rows.count - count);
    table_write_note(out, "%s", layout.legend);
    fputc('\n', out);
}

static void write_counters(FILE *out, const struct comparison *comparison)
{
    struct grid grid = {.columns = counter_columns,
                        .column_count = COUNT_OF(counter_columns),
                        .name_title = "COUNTER"};
    ARRAY_EACH (row, comparison->counters) {
        const struct counter_reading *reading = either_of(row);
        grid_add_row(&grid, counter_cells_of(row).all, xstrdup(reading->name),
                     reading->cgroup ? concat("  ", reading->cgroup, NULL) : NULL);
    }
    grid_write(out, &grid);
    fputc('\n', out);
}

void comparison_write_text(FILE *out, const struct comparison *comparison, uint32_t top)
{
    fprintf(out, "Base: %s\nNew:  %s\n\n", comparison->names[SIDE_BASE],
            comparison->names[SIDE_NEW]);
    if (!has_only_counters(comparison))
        write_rows(out, comparison, top);
    if (comparison->counters.count)
        write_counters(out, comparison);
    char *summary = summary_of(comparison);
    table_write_note(out, "%s", summary);
    free(summary);
    report_write_warnings(out, &comparison->warnings);
}

static json_object *side_of(const struct profile_sampling *sampling, const struct measurement *side)
{
    if (!side->is_present && !sampling)
        return NULL;
    const struct field fields[] = {
        {"calls", sampling ? FIELD_UNKNOWN : FIELD_COUNT, .count = side->count},
        {"total_ns", FIELD_NS, .ns = side->total},
        {"p50_ns", FIELD_NS, .ns = distribution_percentile(&side->durations, 50)},
        {"p95_ns", FIELD_NS, .ns = distribution_percentile(&side->durations, 95)},
        {"estimated", FIELD_FLAG,
         .count = sampling ? !sampling_is_exact(sampling) : side->is_estimated}};
    json_object *object = json_object_new_object();
    json_put_fields(object, fields, COUNT_OF(fields));
    if (sampling)
        json_put_fields(object, samples_fields_of(sampling, side->sampled).all, SAMPLE_FIELDS);
    return object;
}

static json_object *json_of_counter(const struct counter_row *row)
{
    const struct field fields[] = {
        {"kind", FIELD_TEXT, .text = "counter"},
        {"name", FIELD_TEXT, .text = either_of(row)->name},
        {"cgroup", FIELD_TEXT, .text = either_of(row)->cgroup},
        {"verdict", FIELD_TEXT, .text = counter_verdict_names[row->verdict]},
        {"change_percent", FIELD_NS, .ns = row->change_percent},
        {"noise_percent", FIELD_NS, .ns = row->noise_percent}};
    json_object *object = json_object_new_object();
    json_put_fields(object, fields, COUNT_OF(fields));
    json_put(object, "base", counters_json_of(row->sides[SIDE_BASE]));
    json_put(object, "new", counters_json_of(row->sides[SIDE_NEW]));
    return object;
}

void comparison_write_json(FILE *out, const struct comparison *comparison, uint32_t top)
{
    json_begin_document(out);
    json_write_member(out, "base", json_text(comparison->names[SIDE_BASE]));
    json_write_member(out, "new", json_text(comparison->names[SIDE_NEW]));
    json_write_member(out, "fail_over_percent", json_tenths(comparison->threshold_percent));
    json_write_member(out, "regressions",
                      json_object_new_uint64(comparison->verdicts[VERDICT_REGRESSED]));
    json_write_member(out, "drift_percent", json_tenths(100 * (comparison->drift - 1)));
    struct json_list list = json_begin_list(out, "rows");
    for (uint32_t i = 0; i < shown_count(comparison, top); i++) {
        const struct comparison_row *row = &comparison->rows.items[i];
        const struct field fields[] = {
            {"kind", FIELD_TEXT, .text = row->kind},
            {"name", FIELD_TEXT, .text = row->name},
            {"module", FIELD_TEXT, .text = row->module},
            {"verdict", FIELD_TEXT, .text = verdict_names_of(comparison)[row->verdict]},
            {"percentile", FIELD_NUMBER, .ns = row->percentile},
            {"change_percent", FIELD_NS, .ns = row->change_percent},
            {"noise_percent", FIELD_NS, .ns = row->noise_percent}};
        json_object *object = json_object_new_object();
        json_put_fields(object, fields, COUNT_OF(fields));
        json_put(object, "base", side_of(comparison->samplings[SIDE_BASE], &row->sides[SIDE_BASE]));
        json_put(object, "new", side_of(comparison->samplings[SIDE_NEW], &row->sides[SIDE_NEW]));
        json_write_row(&list, object);
    }
    ARRAY_EACH (row, comparison->counters)
        json_write_row(&list, json_of_counter(row));
    json_end_list(&list);
    json_write_texts(out, "warnings", &comparison->warnings);
    json_end_document(out);
}

static void write_element(FILE *out, const char *tag, const char *text)
{
    fprintf(out, "<%s>", tag);
    while (*text) {
        text += fwrite(text, 1, strcspn(text, "<>&"), out);
        if (ferror(out))
            return;
        if (*text)
            fprintf(out, "&#%d;", *text++);
    }
    fprintf(out, "</%s>", tag);
}

static const char page_start[] =
    "<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
    "<meta name=\"viewport\" content=\"width=device-width\">\n"
    "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src "
    "'unsafe-inline'\">\n"
    "<title>probe diff</title><style>\n"
    ":root { color-scheme: light dark; --worse: #b3261e; --better: #146c2e; }\n"
    "@media (prefers-color-scheme: dark) { :root { --worse: #ff8a80; --better: #7ddc94; } }\n"
    "body { font: 14px/1.5 system-ui, sans-serif; margin: 2em; }\n"
    "h1 { font-size: 1.4em; } dt { float: left; width: 3em; opacity: .7; }\n"
    "table { border-collapse: collapse; font-variant-numeric: tabular-nums; }\n"
    "th, td { padding: .2em .7em; text-align: right; white-space: nowrap; border-bottom: 1px solid "
    "#8884; }\n"
    "th { position: sticky; top: 0; background: Canvas; font-size: .85em; }\n"
    "tr > :nth-child(-n+3) { text-align: left; }\n"
    "td:first-child { font-family: monospace; white-space: normal; overflow-wrap: anywhere; "
    "min-width: 16em; }\n"
    ".regressed { font-weight: bold; } .regressed, .slower { color: var(--worse); }\n"
    ".faster { color: var(--better); }\n"
    "</style></head><body>\n";

static void begin_table(FILE *out, const char *place_title, const struct grid_column *titles,
                        size_t count)
{
    fprintf(out, "\n<table><thead><tr><th>NAME</th><th>%s</th>", place_title);
    for (size_t column = 0; column < count; column++)
        write_element(out, "th", titles[column].title);
    fputs("</tr></thead><tbody>\n", out);
}

static void write_table_row(FILE *out, enum verdict verdict, const char *name, const char *place,
                            struct cells cells, size_t count)
{
    fprintf(out, "<tr class=\"%s\">", verdict_names[verdict]);
    write_element(out, "td", name);
    write_element(out, "td", place ? place : "");
    for (size_t column = 0; column < count; column++)
        write_element(out, "td", cells.all[column].text);
    fputs("</tr>\n", out);
}

static void write_row_table(FILE *out, const struct comparison *comparison, uint32_t top)
{
    const struct row_layout layout = layout_of(comparison);
    write_element(out, "p", layout.legend);
    begin_table(out, "MODULE", layout.columns, layout.column_count);
    const uint32_t count = shown_count(comparison, top);
    for (uint32_t i = 0; i < count; i++) {
        const struct comparison_row *row = &comparison->rows.items[i];
        write_table_row(out, row->verdict, row->name, row->module, layout.cells_of(comparison, row),
                        layout.column_count);
    }
    fputs("</tbody></table>\n<p>", out);
    listing_write_rest(out, comparison->rows.count - count);
    fputs("</p>", out);
}

static void write_counter_table(FILE *out, const struct comparison *comparison)
{
    begin_table(out, "CGROUP", counter_columns, COUNT_OF(counter_columns));
    ARRAY_EACH (row, comparison->counters)
        write_table_row(out, row->verdict, either_of(row)->name, either_of(row)->cgroup,
                        counter_cells_of(row), COUNT_OF(counter_columns));
    fputs("</tbody></table>\n", out);
}

void comparison_write_html(FILE *out, const struct comparison *comparison, uint32_t top)
{
    char *summary = summary_of(comparison);
    fputs(page_start, out);
    write_element(out, "h1", summary);
    free(summary);
    fputs("\n<dl><dt>Base</dt>", out);
    write_element(out, "dd", comparison->names[SIDE_BASE]);
    fputs("<dt>New</dt>", out);
    write_element(out, "dd", comparison->names[SIDE_NEW]);
    fputs("</dl>\n", out);
    ARRAY_EACH (warning, comparison->warnings)
        write_element(out, "p", *warning);
    if (!has_only_counters(comparison))
        write_row_table(out, comparison, top);
    if (comparison->counters.count)
        write_counter_table(out, comparison);
    fputs("</body></html>\n", out);
}
