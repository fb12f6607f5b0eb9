#include "runtime/model/profile_figures.h"
#include "runtime/reports/views/counters.h"
#include "runtime/reports/views/slowest_text.h"
#include "runtime/reports/views/transactions.h"
#include "runtime/reports/views/view.h"
#include "runtime/reports/writing/grid.h"
#include "runtime/reports/writing/table.h"

#include <inttypes.h>
#include <math.h>

enum {
    BRIEF_PRIORITY = 7,
    NAME_WIDTH = 32,
    BAR_WIDTH = 20,
};

struct limits {
    uint32_t categories;
    uint32_t routes;
    uint32_t category_routes;
    uint32_t segments;
    bool is_brief;
};

static const struct limits brief_limits = {8, 2, 0, 10, true};
static const struct limits report_limits = {20, 8, 3, LISTING_ALL, false};

/* Keeps the lines that are within the limits, and returns how many are not. */
static uint32_t shorten(line_array *lines, const struct limits *limits)
{
    uint32_t kept = 0;
    uint32_t categories = 0;
    uint32_t routes = 0;
    uint32_t rest = 0;
    ARRAY_EACH (line, *lines) {
        const bool is_overall = line->category == line->transaction->overall;
        categories = is_overall ? 0 : categories + !line->route;
        routes = line->route ? routes + !line->segment : 0;
        /* A lone segment is the whole route, and a lone route the whole category. */
        if (line->route && !line->segment &&
            (line->category->routes.count == 1 || line->route->point_count == 2))
            continue;
        if (categories <= limits->categories &&
            routes <= (is_overall ? limits->routes : limits->category_routes) &&
            (!line->route || !line->segment ||
             line->segment - line->route->segments < limits->segments))
            lines->items[kept++] = *line;
        else if (is_overall || !line->route || limits->category_routes)
            rest++;
    }
    lines->count = kept;
    return rest;
}

static char *name_of(const struct transaction_line *line)
{
    const struct profile_transaction *transaction = line->transaction;
    if (!line->route)
        return line->category == transaction->overall && !line->category->name
                   ? xstrdup(transaction->name)
                   : concat(transaction->name, " [", transaction_category_name(line->category), "]",
                            NULL);
    const struct profile_route *route = line->route;
    if (line->segment && route->point_count > 2) {
        const bool is_cut =
            route->is_cut && line->segment == &route->segments[route->point_count - 2];
        return concat(line->category->routes.count > 1 ? "    " : "  ", line->from,
                      is_cut ? " > ... > " : " > ", line->to, NULL);
    }
    char *name = transaction_route_name(transaction, route);
    return reconcat(name, "  ", name, NULL);
}

static void add_line(struct grid *grid, const struct transaction_line *line)
{
    enum {
        FIRST_STATISTIC = 3
    };
    const uint64_t incomplete = line->category->never_ended + line->category->never_began;
    struct short_text cells[FIRST_STATISTIC + STATISTICS] = {
        units_percent(line_share(line).value), units_count(line->durations->count),
        incomplete && !line->route ? units_count(incomplete) : (struct short_text){"-"}};
    for (enum statistic statistic = 0; statistic < STATISTICS; statistic++)
        cells[FIRST_STATISTIC + statistic] =
            units_marked_time(series_statistic(line_durations(line), statistic));
    grid_add_row(grid, cells, name_of(line), NULL);
}

static void write_counters(FILE *out, const struct profile *profile, const line_array *lines)
{
    bool has_title = false;
    ARRAY_EACH (line, *lines) {
        const reading_array *counters = line->segment ? &line->segment->counters : NULL;
        if (!counters || !counters->count)
            continue;
        if (!has_title)
            fputs("\nCounters for one pass through a segment:\n", out);
        has_title = true;
        const uint64_t counted = counters->items->parts;
        char *text = counters_describe(profile->counts, counters, true, NAN);
        char *name = name_of(&(struct transaction_line){line->transaction, line->category, NULL,
                                                        .kind = line->kind});
        if (text && counted < line->durations->count)
            text = reconcat(text, text, " (in the ", units_count(counted).text,
                            " that stayed on one thread)", NULL);
        table_write_note(out, "  %s, %s > %s: %s", name, line->from, line->to,
                         text      ? text
                         : counted ? "<not counted>"
                                   : "<not counted>, as it changes threads");
        free(name);
        free(text);
    }
}

static void write_notes(FILE *out, const struct profile *profile)
{
    ARRAY_EACH (each, profile->transactions) {
        const struct profile_category *overall = (*each)->overall;
        if (overall->never_ended || overall->never_began)
            table_write_note(out, "Incomplete in %s: %s never ended, %s ended with no beginning.",
                             (*each)->name, units_count(overall->never_ended).text,
                             units_count(overall->never_began).text);
        if ((*each)->stray_points)
            table_write_note(out, "Hits of %s's points outside any transaction: %s.", (*each)->name,
                             units_count((*each)->stray_points).text);
    }
}

static void write_table(FILE *out, const struct profile *profile, const struct limits *limits)
{
    static const struct grid_column columns[] = {
        {"TIME%", 6, false}, {"COUNT", 1, false}, {"INCOMPLETE", 5, .is_optional = true},
        {"MEAN", 4, false},  {"MIN", 9, false},   {"P50", 0, false},
        {"P90", 8, false},   {"P99", 2, false},   {"P99.9", 7, false},
        {"MAX", 3, false}};
    struct grid grid = {.columns = columns,
                        .column_count = COUNT_OF(columns),
                        .name_title = "TRANSACTION",
                        .least_name_width = NAME_WIDTH,
                        .brief_priority = limits->is_brief ? BRIEF_PRIORITY : 0};
    line_array lines = transaction_lines_of(profile);
    const uint32_t rest = shorten(&lines, limits);
    bool has_estimates = false;
    ARRAY_EACH (line, lines) {
        add_line(&grid, line);
        has_estimates |= line_durations(line).mark == MARK_ESTIMATE;
    }
    grid_write(out, &grid);
    if (rest)
        table_write_note(
            out, "and %s more lines, which `probe report --view transactions --top all` shows",
            units_count(rest).text);
    if (has_estimates)
        table_write_note(out, "~ estimated from a random pick of the transactions.");
    write_notes(out, profile);
    write_counters(out, profile, &lines);
    free(lines.items);
}

void transactions_write_table(FILE *out, const struct profile *profile, bool is_brief)
{
    if (!profile->transactions.count)
        return;
    write_table(out, profile, is_brief ? &brief_limits : &report_limits);
    fputc('\n', out);
}

static struct short_text threads_of(const struct instance_step *steps)
{
    struct short_text out;
    snprintf(out.text, sizeof out.text,
             steps[0].tid == steps[1].tid ? "%" PRId32 : "%" PRId32 " > %" PRId32, steps[0].tid,
             steps[1].tid);
    return out;
}

/* Where the segment lies within its transaction. */
static struct short_text bar_of(double start_ns, double ns, double whole_ns)
{
    struct short_text out = {""};
    const double first = fmin(round(BAR_WIDTH * start_ns / whole_ns), BAR_WIDTH - 1);
    const double end = fmax(round(BAR_WIDTH * (start_ns + ns) / whole_ns), first + 1);
    for (int i = 0; i < BAR_WIDTH; i++)
        out.text[i] = i >= first && i < end ? '#' : '.';
    return out;
}

static void write_timeline(FILE *out, const struct profile_transaction *transaction,
                           const struct slow_transaction *slow)
{
    static const struct grid_column columns[] = {{"        TOOK", 0, false},
                                                 {"MEDIAN", 1, false},
                                                 {"CHANGE", 2, false},
                                                 {"THREAD", 3, false},
                                                 {"TIMELINE            ", 4, false}};
    struct grid grid = {.columns = columns,
                        .column_count = COUNT_OF(columns),
                        .name_title = "SEGMENT",
                        .least_name_width = NAME_WIDTH};
    const uint32_t worst = slow_transaction_worst_segment(slow);
    double start_ns = 0;
    for (uint32_t i = 0; i + 1 < slow->route->point_count; i++) {
        const double ns = slow->instance->steps[i + 1].ns;
        const double median_ns = slow_transaction_median_segment_ns(slow, i);
        const struct short_text cells[] = {
            units_time(ns), units_time(median_ns), units_time_change(ns - median_ns),
            threads_of(&slow->instance->steps[i]), bar_of(start_ns, ns, slow->instance->ns)};
        const bool is_to_blame = i == worst && slow->route->point_count > 2 && !(ns <= median_ns);
        grid_add_row(&grid, cells,
                     concat(transaction_step_label(transaction, slow->route, i), " > ",
                            transaction_step_label(transaction, slow->route, i + 1), NULL),
                     is_to_blame ? xstrdup("  <--") : NULL);
        start_ns += ns;
    }
    grid_write(out, &grid);
}

static void write_slow(FILE *out, const struct profile *profile,
                       const struct profile_transaction *transaction,
                       const struct slow_transaction *slow)
{
    const struct transaction_instance *instance = slow->instance;
    fprintf(out, "%s (the median one: %s), at %s", units_time(instance->ns).text,
            units_time(slow_transaction_median_ns(slow)).text, units_time(instance->at_ns).text);
    if (slow->category->name)
        fprintf(out, ", category %s", slow->category->name);
    if (instance->has_key)
        fprintf(out, ", key %s", slowest_number(instance->key).text);
    if (profile->processes.count > 1)
        fprintf(out, ", in process %" PRId32, instance->pid);
    fputc('\n', out);
    write_timeline(out, transaction, slow);
}

void transactions_write_slowest(FILE *out, const struct profile *profile)
{
    ARRAY_EACH (transaction, profile->transactions) {
        slow_transaction_array slowest = transaction_lines_slowest(
            *transaction, (*transaction)->overall, profile->slowest_count);
        if (slowest.count)
            fprintf(out, "\nSlowest transactions of %s%s:\n", (*transaction)->name,
                    category_durations((*transaction)->overall).mark == MARK_ESTIMATE
                        ? ", among those that were kept"
                        : "");
        ARRAY_EACH (slow, slowest) {
            fprintf(out, "%3td. ", slow - slowest.items + 1);
            write_slow(out, profile, *transaction, slow);
        }
        free(slowest.items);
    }
}

void transactions_write_hint(FILE *out, const struct profile *profile)
{
    ARRAY_EACH (transaction, profile->transactions) {
        slow_transaction_array slowest =
            transaction_lines_slowest(*transaction, (*transaction)->overall, 1);
        ARRAY_EACH (slow, slowest) {
            const uint32_t worst = slow_transaction_worst_segment(slow);
            const double median_ns = slow_transaction_median_segment_ns(slow, worst);
            table_write_note(out, "Slowest %s: %s, of which %s > %s took %s%s%s.",
                             (*transaction)->name, units_time(slow->instance->ns).text,
                             transaction_step_label(*transaction, slow->route, worst),
                             transaction_step_label(*transaction, slow->route, worst + 1),
                             units_time(slow->instance->steps[worst + 1].ns).text,
                             isnan(median_ns) ? "" : "; in the median one, ",
                             isnan(median_ns) ? "" : units_time(median_ns).text);
        }
        free(slowest.items);
    }
}

void view_transactions_text(FILE *out, struct profile *profile, const struct listing *listing)
{
    if (!profile->transactions.count) {
        table_write_note(out, "No transactions were recorded: define some in PROBE_TXN.");
        return;
    }
    write_table(out, profile,
                &(struct limits){listing->top, listing->top, listing->top, LISTING_ALL, false});
    transactions_write_slowest(out, profile);
}
