#include "runtime/reports/writing/table.h"

#include "runtime/reports/writing/grid.h"

#include <math.h>
#include <stdarg.h>

enum column {
    COLUMN_SHARE,
    COLUMN_SELF,
    COLUMN_TOTAL,
    COLUMN_OFF_CPU,
    COLUMN_CALLS,
    COLUMN_MEAN,
    COLUMN_MIN,
    COLUMN_P50,
    COLUMN_P90,
    COLUMN_P99,
    COLUMN_P999,
    COLUMN_MAX,
    COLUMN_COUNT,
};

static const struct grid_column columns[COLUMN_COUNT] = {
    [COLUMN_SHARE] = {"SELF%", 5, false}, [COLUMN_SELF] = {"SELF", 0, false},
    [COLUMN_TOTAL] = {"TOTAL", 2, false}, [COLUMN_OFF_CPU] = {"OFF-CPU", 7, .is_optional = true},
    [COLUMN_CALLS] = {"CALLS", 1, false}, [COLUMN_MEAN] = {"MEAN", 8, false},
    [COLUMN_MIN] = {"MIN", 11, false},    [COLUMN_P50] = {"P50", 4, false},
    [COLUMN_P90] = {"P90", 10, false},    [COLUMN_P99] = {"P99", 3, false},
    [COLUMN_P999] = {"P99.9", 9, false},  [COLUMN_MAX] = {"MAX", 6, false},
};

enum {
    /* From here on, columns are left out of the brief table. */
    BRIEF_PRIORITY = 9
};

struct row {
    struct short_text cells[COLUMN_COUNT];
};

static struct row format_row(const struct profile_function *function, double all_self_ns)
{
    const struct distribution *durations = &function->durations;
    const char *bound = function->is_lower_bound ? ">" : "";
    const char *sum_mark = function->is_total_estimated ? "~" : bound;
    /* Calls that did not end are missing from the percentiles, and do not lower them. */
    const char *mark = function->is_estimated ? "~" : function->has_cut_durations ? ">" : "";
    return (struct row){{
        [COLUMN_SHARE] = units_share(function->self_ns, all_self_ns),
        [COLUMN_SELF] =
            units_duration(function->is_self_estimated ? "~" : bound, function->self_ns),
        [COLUMN_TOTAL] = units_duration(sum_mark, function->total_ns),
        [COLUMN_OFF_CPU] = units_duration("", function->off_cpu_ns),
        [COLUMN_CALLS] = units_count(function->calls),
        [COLUMN_MEAN] = units_duration(mark, distribution_mean(durations)),
        [COLUMN_MIN] = units_duration(mark, durations->min),
        [COLUMN_P50] = units_duration(mark, distribution_percentile(durations, 50)),
        [COLUMN_P90] = units_duration(mark, distribution_percentile(durations, 90)),
        [COLUMN_P99] = units_duration(mark, distribution_percentile(durations, 99)),
        [COLUMN_P999] = units_duration(mark, distribution_percentile(durations, 99.9)),
        [COLUMN_MAX] = units_duration(mark, durations->max),
    }};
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
    bool has_estimates = false;
    bool has_bounds = false;
    bool has_gaps = false;
    ARRAY_EACH (row, *functions) {
        const struct profile_function *function = *row;
        has_estimates |= function->is_self_estimated || function->is_total_estimated;
        has_bounds |= function->is_lower_bound &&
                      (!function->is_total_estimated || function->has_cut_durations) &&
                      !isnan(function->total_ns);
        has_gaps |= !function->timed;
    }
    if (has_estimates)
        table_write_note(out, "~ estimated from samples; counts are exact. Name a function, or set "
                              "PROBE_TIMING=all, to time every call.");
    if (has_bounds)
        table_write_note(out, "> at least: the end of some calls was not seen.");
    if (has_gaps)
        table_write_note(out, "- not measured.");
}

void table_write(FILE *out, const function_array *functions, const struct table_style *style)
{
    struct grid grid = {.columns = columns,
                        .column_count = COLUMN_COUNT,
                        .name_title = "FUNCTION",
                        .kept_title = style->kept_title,
                        .brief_priority = style->is_brief ? BRIEF_PRIORITY : 0};
    ARRAY_EACH (function, *functions)
        grid_add_row(&grid, format_row(*function, style->all_self_ns).cells,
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
