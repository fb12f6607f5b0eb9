/* The view of a sampled profile's source lines. */
#include "runtime/reports/views/samples.h"
#include "runtime/reports/views/view.h"
#include "runtime/reports/writing/table.h"

#include <inttypes.h>

enum {
    PLACE_FIELDS = 3
};

struct place_fields {
    struct field all[PLACE_FIELDS];
};

void samples_choose_lines(struct profile_sampling *sampling, uint32_t top)
{
    uint32_t kept = 0;
    ARRAY_EACH (line, sampling->lines)
        if (!(*line)->function->is_hidden && kept < top)
            sampling->lines.items[kept++] = *line;
    sampling->lines.count = kept;
}

/* Empty unless it is inlined. */
static char *describe_callers(const struct profile_line *line)
{
    char *text = xstrdup("");
    for (uint32_t i = 1; i < line->places.count; i++) {
        const struct source_place *caller = &line->places.items[i];
        char *place = caller->file
                          ? xasprintf(" at %s:%" PRIu32, lbasename(caller->file), caller->line)
                          : NULL;
        text = reconcat(text, text, i > 1 ? ", in " : "", caller->function, place, NULL);
        free(place);
    }
    return text;
}

char *samples_line_name(const struct profile_line *line)
{
    return xasprintf("%s:%" PRIu32, lbasename(line->places.items->file), line->places.items->line);
}

char *samples_line_detail(const struct profile_line *line)
{
    char *callers = describe_callers(line);
    return reconcat(callers, "  ", line->places.items->function, *callers ? ", inlined in " : "",
                    callers, NULL);
}

bool samples_write_lines(FILE *out, const struct profile_sampling *sampling, uint32_t top)
{
    struct grid grid = samples_begin_grid("LINE");
    uint32_t count = 0;
    ARRAY_EACH (line, sampling->lines) {
        if ((*line)->places.items->file && !(*line)->function->is_hidden && count++ < top)
            samples_add_row(&grid, sampling, (*line)->counts, sampling->all.events,
                            samples_line_name(*line), samples_line_detail(*line));
    }
    if (count) {
        grid_write(out, &grid);
        listing_write_rest(out, count > top ? count - top : 0);
    }
    return count;
}

void samples_write_missing_lines(FILE *out, const struct profile_sampling *sampling)
{
    if (sampling->without_line)
        table_write_note(
            out,
            "%s%% of the samples have no source line; build with -g, or install the debug symbols.",
            units_share((double)sampling->without_line, (double)sampling->all.samples).text);
}

void view_lines_text(FILE *out, struct profile *profile, const struct listing *listing)
{
    samples_write_lines(out, profile->sampling, listing->top);
    samples_write_legend(out, profile->sampling);
    samples_write_missing_lines(out, profile->sampling);
}

static struct place_fields fields_of_place(const struct source_place *place)
{
    return (struct place_fields){{{"file", FIELD_TEXT, .text = place->file},
                                  field_if_known("line", place->file ? (int64_t)place->line : -1),
                                  {"function", FIELD_TEXT, .text = place->function}}};
}

/* All but its callers, which are a list in the JSON report, and text in a row. */
static void add_fields(struct rows *rows, const struct profile_sampling *sampling,
                       const struct profile_line *line)
{
    const struct field fields[] = {
        {"inlined", FIELD_FLAG, .count = line->places.count > 1},
        {"module", FIELD_TEXT, .text = line->function ? line->function->module->name : NULL}};
    rows_add(rows, fields_of_place(line->places.items).all, PLACE_FIELDS);
    rows_add(rows, fields, COUNT_OF(fields));
    rows_add(rows, samples_fields_of(sampling, line->counts).all, SAMPLE_FIELDS);
}

static void add_row(struct rows *rows, const struct profile_sampling *sampling,
                    const struct profile_line *line)
{
    char *callers = describe_callers(line);
    add_fields(rows, sampling, line);
    rows_add(rows, &(struct field){"inlined_in", FIELD_TEXT, .text = *callers ? callers : NULL}, 1);
    if (line->function)
        rows_end_row(rows);
    else
        rows_end_header(rows);
    free(callers);
}

void view_lines_rows(struct rows *rows, struct profile *profile, const struct listing *listing)
{
    add_row(rows, profile->sampling,
            &(struct profile_line){.places.items = &(struct source_place){0}});
    samples_choose_lines(profile->sampling, listing->top);
    ARRAY_EACH (line, profile->sampling->lines)
        add_row(rows, profile->sampling, *line);
}

static json_object *json_of_callers(const struct profile_line *line)
{
    json_object *callers = json_object_new_array();
    for (uint32_t i = 1; i < line->places.count; i++) {
        json_object *caller = json_object_new_object();
        json_put_fields(caller, fields_of_place(&line->places.items[i]).all, PLACE_FIELDS);
        json_object_array_add(callers, caller);
    }
    return callers;
}

void samples_write_json_lines(FILE *out, const struct profile_sampling *sampling)
{
    struct rows rows = rows_begin_json(out, "lines");
    ARRAY_EACH (line, sampling->lines) {
        json_object *row = json_object_new_object();
        add_fields(&rows, sampling, *line);
        json_put_fields(row, rows.fields.items, rows.fields.count);
        rows.fields.count = 0;
        json_put(row, "inlined_into", json_of_callers(*line));
        json_write_row(&rows.list, row);
    }
    rows_end(&rows);
}
