#include "runtime/reports/writing/table.h"

#include "runtime/model/profile_figures.h"
#include "runtime/reports/writing/grid.h"

#include <math.h>
#include <stdarg.h>

static const struct grid_column columns[TABLE_COLUMNS] = {
    {"SELF%", 5, false}, {"SELF", 0, false},
    {"TOTAL", 2, false}, {"OFF-CPU", 7, .is_optional = true},
    {"CALLS", 1, false}, {"MEAN", 8, false},
    {"MIN", 11, false},  {"P50", 4, false},
    {"P90", 10, false},  {"P99", 3, false},
    {"P99.9", 9, false}, {"MAX", 6, false},
};

const char *const table_legends[MARKS] = {
    [MARK_ESTIMATE] = "~ estimated from the timed calls; counts are exact. Name a function, or set "
                      "PROBE_TIMING=all, to time every call.",
    [MARK_LOWER_BOUND] = "> at least: the end of some calls was not seen.",
    [MARK_NOT_MEASURED] = "- not measured.",
};

const enum mark table_legend_order[MARKS - 1] = {MARK_ESTIMATE, MARK_LOWER_BOUND,
                                                 MARK_NOT_MEASURED};

enum {
    /* From here on, columns are left out of the brief table. */
    BRIEF_PRIORITY = 9
};

static void put_time(struct table_row *row, uint32_t column, struct figure ns)
{
    row->values[column] = ns.value;
    row->cells[column] = units_marked_time(ns);
}

struct table_row table_row_of(const struct profile_function *function, double all_self_ns)
{
    const double share = figure_share(function_self(function), all_self_ns).value;
    const struct figure calls = function_calls(function);
    struct table_row row = {
        .values = {[TABLE_SHARE] = share, [TABLE_CALLS] = calls.value},
        .cells = {[TABLE_SHARE] = units_percent(share), [TABLE_CALLS] = units_marked_count(calls)}};
    put_time(&row, TABLE_SELF, function_self(function));
    put_time(&row, TABLE_TOTAL, function_total(function));
    put_time(&row, TABLE_OFF_CPU, function_off_cpu(function));
    for (enum statistic statistic = 0; statistic < STATISTICS; statistic++)
        put_time(&row, TABLE_FIRST_STATISTIC + statistic,
                 series_statistic(function_durations(function), statistic));
    return row;
}

char *table_module_detail(const struct profile_function *function, bool shows_module)
{
    return shows_module && !strchr(function->name, '@') ? concat("  ", function->module->name, NULL)
                                                        : xstrdup("");
}

static char *describe(const struct profile_function *function, bool shows_module)
{
    char *text = table_module_detail(function, shows_module);
    if (function->unfinished)
        text = reconcat(text, text, "  (", units_count(function->unfinished).text, " unfinished)",
                        NULL);
    if (function->unwound)
        text = reconcat(text, text, "  (", units_count(function->unwound).text, " unwound)", NULL);
    return text;
}

void table_write_legend(FILE *out, const function_array *functions)
{
    const struct mark_set marks = functions_marks(functions);
    for (size_t i = 0; i < COUNT_OF(table_legend_order); i++)
        if (marks.has[table_legend_order[i]])
            table_write_note(out, "%s", table_legends[table_legend_order[i]]);
}

void table_write(FILE *out, const function_array *functions, const struct table_style *style)
{
    struct grid grid = {.columns = columns,
                        .column_count = TABLE_COLUMNS,
                        .name_title = "FUNCTION",
                        .kept_title = style->kept_title,
                        .brief_priority = style->is_brief ? BRIEF_PRIORITY : 0};
    ARRAY_EACH (function, *functions)
        grid_add_row(&grid, table_row_of(*function, style->all_self_ns).cells,
                     xstrdup((*function)->name), describe(*function, style->shows_modules));
    grid_write(out, &grid);
}

void table_write_note(FILE *out, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = xvasprintf(format, arguments);
    va_end(arguments);
    const uint32_t width = grid_terminal_width(out);
    for (char *line = text; strlen(line) > width;) {
        char *space = memrchr(line, ' ', width + 1);
        space = space ? space : strchr(line, ' ');
        if (!space)
            break;
        *space = '\n';
        line = space + 1;
    }
    fprintf(out, "%s\n", text);
    free(text);
}
