#include "runtime/reports/table.h"

#include "runtime/reports/units.h"

#include <math.h>
#include <stdarg.h>
#include <sys/ioctl.h>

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

enum {
    COLUMN_GAP = 2,
    LEAST_NAME_WIDTH = 24,
    BRIEF_NAME_WIDTH = 100,
    /* From here on, columns are left out of the brief table. */
    BRIEF_PRIORITY = 9,
};

/* A narrow terminal loses the columns with the highest number first. */
static const struct {
    const char *title;
    uint32_t priority;
} columns[COLUMN_COUNT] = {
    [COLUMN_SHARE] = {"SELF%", 5}, [COLUMN_SELF] = {"SELF", 0}, [COLUMN_TOTAL] = {"TOTAL", 2},
    [COLUMN_CALLS] = {"CALLS", 1}, [COLUMN_MEAN] = {"MEAN", 8}, [COLUMN_MIN] = {"MIN", 11},
    [COLUMN_P50] = {"P50", 4},     [COLUMN_P90] = {"P90", 10},  [COLUMN_P99] = {"P99", 3},
    [COLUMN_P999] = {"P99.9", 9},  [COLUMN_MAX] = {"MAX", 6},   [COLUMN_OFF_CPU] = {"OFF-CPU", 7},
};

struct row {
    struct short_text cells[COLUMN_COUNT];
};

struct layout {
    uint32_t widths[COLUMN_COUNT]; /* 0 if left out */
    uint32_t name_width;
    bool shows_modules;
};

static uint32_t terminal_width(FILE *out)
{
    struct winsize size = {0};
    if (ioctl(fileno(out), TIOCGWINSZ, &size) != 0)
        return UINT32_MAX;
    return size.ws_col ? size.ws_col : 80;
}

static struct row format_row(const struct profile_function *function, double all_self_ns)
{
    const struct distribution *durations = &function->durations;
    const char *bound = function->is_lower_bound ? ">" : "";
    const char *sum_mark = function->is_total_estimated ? "~" : bound;
    /* Calls that did not end are missing from the percentiles, and do not lower them. */
    const char *mark = function->is_estimated ? "~" : function->has_cut_durations ? ">" : "";
    struct row row = {{
        [COLUMN_SHARE] = {"-"},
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
    if (all_self_ns > 0 && !isnan(function->self_ns))
        row.cells[COLUMN_SHARE] = units_tenths(100 * function->self_ns / all_self_ns);
    return row;
}

static uint32_t numbers_width(const struct layout *layout)
{
    uint32_t width = 0;
    for (int column = 0; column < COLUMN_COUNT; column++)
        width += layout->widths[column] ? layout->widths[column] + COLUMN_GAP : 0;
    return width;
}

static void fit(struct layout *layout, uint32_t width, bool is_brief)
{
    for (uint32_t priority = COLUMN_COUNT - 1; priority > 1; priority--)
        for (int column = 0; column < COLUMN_COUNT; column++)
            if (columns[column].priority == priority &&
                ((is_brief && priority >= BRIEF_PRIORITY) ||
                 numbers_width(layout) + LEAST_NAME_WIDTH > width))
                layout->widths[column] = 0;
    const uint32_t numbers = numbers_width(layout);
    layout->name_width = width > numbers + 8 ? width - numbers : 8;
    if (is_brief && layout->name_width > BRIEF_NAME_WIDTH)
        layout->name_width = BRIEF_NAME_WIDTH;
}

static void write_row(FILE *out, const struct layout *layout, const struct row *row,
                      const char *name, const char *detail)
{
    char line[sizeof *row + (size_t)COLUMN_COUNT * COLUMN_GAP];
    char *end = memset(line, ' ', sizeof line);
    for (int column = 0; column < COLUMN_COUNT; column++) {
        if (!layout->widths[column])
            continue;
        const size_t size = strlen(row->cells[column].text);
        end = (char *)mempcpy(end + layout->widths[column] - size, row->cells[column].text, size) +
              COLUMN_GAP;
    }
    fwrite(line, 1, (size_t)(end - line), out);
    /* Bytes are counted, which can only make a line shorter than the terminal. */
    size_t length = strlen(name);
    if (length <= layout->name_width) {
        fprintf(out, "%s%s\n", name, length + strlen(detail) <= layout->name_width ? detail : "");
        return;
    }
    for (length = layout->name_width - 3; length && (name[length] & 0xc0) == 0x80;)
        length--;
    fprintf(out, "%.*s...\n", (int)length, name);
}

static char *describe(const struct profile_function *function, bool shows_module)
{
    char *text = xstrdup("");
    if (shows_module && !strchr(function->name, '@'))
        text = reconcat(text, "  ", function->module->name, NULL);
    if (function->unfinished)
        text = reconcat(text, text, "  (", units_count(function->unfinished).text, " unfinished)",
                        NULL);
    if (function->unwound)
        text = reconcat(text, text, "  (", units_count(function->unwound).text, " unwound)", NULL);
    return text;
}

static void write_legend(FILE *out, const struct profile *profile, uint32_t row_count)
{
    bool has_estimates = false;
    bool has_bounds = false;
    bool has_gaps = false;
    for (uint32_t i = 0; i < row_count; i++) {
        const struct profile_function *function = profile->called.items[i];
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

void table_write(FILE *out, const struct profile *profile, uint32_t row_count, bool is_brief)
{
    double all_self_ns = 0;
    bool has_off_cpu = false;
    struct layout layout = {0};
    ARRAY_EACH (function, profile->called) {
        all_self_ns += isnan((*function)->self_ns) ? 0 : (*function)->self_ns;
        has_off_cpu |= !isnan((*function)->off_cpu_ns);
        layout.shows_modules |= (*function)->module != profile->called.items[0]->module;
    }
    struct row *rows = xcalloc(row_count + 1, sizeof *rows);
    for (int column = 0; column < COLUMN_COUNT; column++)
        snprintf(rows[0].cells[column].text, sizeof rows->cells->text, "%s", columns[column].title);
    for (uint32_t i = 0; i <= row_count; i++) {
        if (i > 0)
            rows[i] = format_row(profile->called.items[i - 1], all_self_ns);
        for (int column = 0; column < COLUMN_COUNT; column++)
            if (strlen(rows[i].cells[column].text) > layout.widths[column])
                layout.widths[column] = (uint32_t)strlen(rows[i].cells[column].text);
    }
    if (!has_off_cpu)
        layout.widths[COLUMN_OFF_CPU] = 0;
    fit(&layout, terminal_width(out), is_brief);
    write_row(out, &layout, &rows[0], "FUNCTION", "");
    for (uint32_t i = 0; i < row_count; i++) {
        char *detail = describe(profile->called.items[i], layout.shows_modules);
        write_row(out, &layout, &rows[i + 1], profile->called.items[i]->name, detail);
        free(detail);
    }
    free(rows);
    write_legend(out, profile, row_count);
}

void table_write_note(FILE *out, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = xvasprintf(format, arguments);
    va_end(arguments);
    const uint32_t width = terminal_width(out);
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
