#include "runtime/reports/top/view.h"

#include "runtime/model/profile_figures.h"
#include "runtime/reports/writing/grid.h"
#include "runtime/reports/writing/table.h"
#include "runtime/support/text_file.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <math.h>
#include <time.h>

enum {
    COLUMN_SELF,
    COLUMN_TOTAL,
    COLUMN_RATE,
    COLUMN_MEAN,
    COLUMN_FIRST_PERCENTILE,
    COLUMN_COUNT = TOP_SORT_COUNT - 1,
    DURATION_WIDTH = 8,
    HISTOGRAM_LABEL_WIDTH = 2 * DURATION_WIDTH + 13,
    MOST_HISTOGRAM_ROWS = 64,
};

/* A histogram's row is never narrower than two of the recorded bins. */
static const double least_row_ratio = 1.032;

const enum sort_key top_sort_keys[TOP_SORT_COUNT] = {SORT_SELF, SORT_TOTAL, SORT_CALLS, SORT_MEAN,
                                                     SORT_P50,  SORT_P90,   SORT_P99,   SORT_P999,
                                                     SORT_MAX,  SORT_NAME};

/* Wide enough for most values, so that the columns stand still. */
static const struct {
    const char *title;
    int width;
    uint32_t priority;
} columns[COLUMN_COUNT] = {
    {"SELF%", 6, 2},
    {"TOTAL%", 7, 6},
    {"CALLS/S", 10, 1},
    {"MEAN", DURATION_WIDTH, 7},
    {"P50", DURATION_WIDTH, 4},
    {"P90", DURATION_WIDTH, 9},
    {"P99", DURATION_WIDTH, 3},
    {"P99.9", DURATION_WIDTH, 8},
    {"MAX", DURATION_WIDTH, 5},
};

static void apply_word(const function_array *functions, const char *word, bool is_first)
{
    const bool removes = *word == '!';
    const bool has_module = strchr(word, '@') != NULL;
    char *pattern = concat("*", word + removes, "*", NULL);
    ARRAY_EACH (item, *functions) {
        struct profile_function *function = *item;
        char *full = has_module ? concat(function->name, "@", function->module->name, NULL) : NULL;
        if (fnmatch(pattern, full ? full : function->name, FNM_CASEFOLD) == 0)
            function->is_hidden = removes;
        else if (is_first)
            function->is_hidden = !removes;
        free(full);
    }
    free(pattern);
}

static void apply_filter(const function_array *functions, const char *filter)
{
    ARRAY_EACH (function, *functions)
        (*function)->is_hidden = false;
    char *copy = xstrdup(filter);
    bool is_first = true;
    for (char *rest = copy; rest;) {
        const char *word = text_trim(strsep(&rest, ","));
        if (!word[*word == '!'])
            continue;
        apply_word(functions, word, is_first);
        is_first = false;
    }
    free(copy);
}

void top_view_arrange(struct top_view *view)
{
    view->rows.count = 0;
    if (!view->interval)
        return;
    ARRAY_EACH (function, view->interval->profile.called)
        ARRAY_PUSH(view->rows, *function);
    apply_filter(&view->rows, view->filter);
    listing_apply(&(struct listing){.sort = top_sort_keys[view->sort], .top = LISTING_ALL},
                  &view->rows);
}

static struct short_text rate_of(uint64_t calls, const struct interval *interval)
{
    const double rate = (double)calls * 1e9 / interval->ns;
    if (calls && rate < 0.05)
        return (struct short_text){"<0.1"};
    return calls && rate < 99.95 ? units_tenths(rate) : units_count((uint64_t)round(rate));
}

void top_view_write_heading(FILE *out, const struct top_view *view)
{
    char now[16];
    struct tm fields;
    strftime(now, sizeof now, "%H:%M:%S", localtime_r(&(time_t){time(NULL)}, &fields));
    fprintf(out, "%s  pid %" PRId32, now, view->pid);
    const struct interval *interval = view->interval;
    if (!interval) {
        fputc('\n', out);
        return;
    }
    const char *command = NULL;
    ARRAY_EACH (process, interval->profile.processes)
        command = !command || process->pid == view->pid ? process->command : command;
    fprintf(out, "  %s", command ? command : "");
    if (view->processes > 1)
        fprintf(out, " (%" PRIu32 " processes)", view->processes);
    if (!interval->was_reset)
        fprintf(out, "  %s calls/s over %s", rate_of(interval->calls, interval).text,
                units_time(interval->ns).text);
    if (interval->profile.lost_events)
        fprintf(out, "  %s events lost", units_count(interval->profile.lost_events).text);
    fputc('\n', out);
}

static void add_row(struct grid *grid, const struct profile_function *function,
                    const struct interval *interval)
{
    const struct series durations = function_durations(function);
    struct short_text cells[COLUMN_COUNT] = {
        [COLUMN_SELF] =
            units_marked_percent(figure_share(function_self(function), interval->profile.self_ns)),
        [COLUMN_TOTAL] = units_marked_percent(figure_share(function_total(function), interval->ns)),
        [COLUMN_RATE] = rate_of(function->calls, interval),
        [COLUMN_MEAN] = units_marked_time(series_statistic(durations, STATISTIC_MEAN)),
    };
    for (int column = COLUMN_FIRST_PERCENTILE; column < COLUMN_COUNT; column++)
        cells[column] = units_marked_time(
            series_percentile(durations, sort_table[top_sort_keys[column]].percentile));
    grid_add_row(grid, cells, xstrdup(function->name),
                 table_module_detail(function, interval->profile.has_many_modules));
}

void top_view_write_rows(FILE *out, const struct top_view *view, uint32_t first, uint32_t count,
                         uint32_t width)
{
    struct short_text titles[COLUMN_COUNT];
    struct grid_column titled[COLUMN_COUNT];
    for (uint32_t column = 0; column < COLUMN_COUNT; column++) {
        char *title = concat(column == view->sort ? "*" : "", columns[column].title, NULL);
        snprintf(titles[column].text, sizeof titles->text, "%*s", columns[column].width, title);
        titled[column] = (struct grid_column){titles[column].text, columns[column].priority, false};
        free(title);
    }
    const bool is_by_name = view->sort == COLUMN_COUNT;
    struct grid grid = {.columns = titled,
                        .column_count = COLUMN_COUNT,
                        .name_title = is_by_name ? "*FUNCTION" : "FUNCTION",
                        .kept_title = is_by_name ? NULL : titles[view->sort].text,
                        .least_name_width = 20,
                        .width = width};
    for (uint32_t row = first; row < view->rows.count && row - first < count; row++)
        add_row(&grid, view->rows.items[row], view->interval);
    grid_write(out, &grid);
}

/* The rows grow by one factor from the shortest call to the longest, whatever their scale. */
void top_view_write_histogram(FILE *out, const struct profile_function *function, uint32_t height,
                              uint32_t width)
{
    const struct distribution *durations = &function->durations;
    if (!durations->count) {
        fputs("None of its calls was timed to its end in this interval.\n", out);
        return;
    }
    const double low = fmax(durations->min, 1);
    const double span = log(fmax(durations->max / low, 1));
    const uint32_t rows = (uint32_t)fmax(
        fmin(fmin(height, MOST_HISTOGRAM_ROWS), floor(span / log(least_row_ratio))), 1);
    double counts[MOST_HISTOGRAM_ROWS] = {0};
    double largest = 0;
    ARRAY_EACH (bin, durations->bins) {
        const double place = rows > 1 ? log(fmax(bin->ns / low, 1)) / span * rows : 0;
        double *count = &counts[(uint32_t)fmin(place, rows - 1)];
        *count += (double)bin->count;
        largest = fmax(largest, *count);
    }
    const double bar_width = fmax((double)width - HISTOGRAM_LABEL_WIDTH - 1, 1);
    for (uint32_t row = 0; row < rows; row++) {
        const double from = row ? low * exp(span * row / rows) : durations->min;
        const double to = row + 1 < rows ? low * exp(span * (row + 1) / rows) : durations->max;
        const double all = (double)durations->count;
        const struct figure count = series_portion(function_durations(function), counts[row]);
        const bool is_tiny = counts[row] > 0 && counts[row] / all < 0.0005;
        fprintf(out, "%*s - %*s %6s%%  ", DURATION_WIDTH, units_time(from).text, DURATION_WIDTH,
                units_time(to).text,
                is_tiny ? "<0.1" : units_marked_percent(figure_share(count, all)).text);
        for (long length = lround(ceil(bar_width * counts[row] / largest)); length > 0; length--)
            fputc('#', out);
        fputc('\n', out);
    }
}

const char *top_view_emptiness(const struct top_view *view)
{
    if (view->rows.count)
        return NULL;
    if (!view->interval)
        return "Measuring...";
    if (view->interval->was_reset)
        return "The counts were reset in this interval.";
    if (view->interval->profile.called.count)
        return "No function that was called matches the filter.";
    return view->processes ? "No probed function was called in this interval."
                           : "It is not being recorded now.";
}

void top_view_write_plain(FILE *out, const struct top_view *view, uint32_t most_rows)
{
    top_view_write_heading(out, view);
    if (view->rows.count)
        top_view_write_rows(out, view, 0, most_rows, 0);
    else
        fprintf(out, "%s\n", top_view_emptiness(view));
    const uint32_t shown = view->rows.count < most_rows ? view->rows.count : most_rows;
    listing_write_rest(out, view->rows.count - shown);
    table_write_legend(out, &(function_array){.items = view->rows.items, .count = shown});
    fputc('\n', out);
}
