#include "runtime/reports/views/spread.h"

#include "runtime/model/profile_figures.h"
#include "runtime/reports/views/view.h"
#include "runtime/reports/writing/grid.h"
#include "runtime/reports/writing/table.h"

#include <inttypes.h>
#include <math.h>

enum {
    SECTION_ROWS = 10
};

const char *const spread_measure_names[SPREAD_MEASURES] = {
    [SPREAD_CALLS] = "calls", [SPREAD_TOTAL] = "total_ns", [SPREAD_SELF] = "self_ns"};

static double mean_of(const struct spread *spread)
{
    return spread->processes ? spread->sum / spread->processes : NAN;
}

double spread_excess(const struct spread *spread)
{
    return spread->processes > 1 ? fmax(spread->max - mean_of(spread), 0) : NAN;
}

struct spread_fields spread_fields_of(const struct spread *spread)
{
    return (struct spread_fields){{
        {"processes", FIELD_COUNT, .count = spread->processes},
        {"min", FIELD_NS, .ns = spread->min},
        {"mean", FIELD_NS, .ns = mean_of(spread)},
        {"max", FIELD_NS, .ns = spread->max},
        {"imbalance_percent", FIELD_NS, .ns = 100 * spread_excess(spread) / mean_of(spread)},
        field_if_known("min_pid", spread->min_in.pid),
        field_if_known("min_rank", spread->min_in.rank),
        field_if_known("max_pid", spread->max_in.pid),
        field_if_known("max_rank", spread->max_in.rank),
    }};
}

struct short_text spread_process_name(struct process_id process)
{
    struct short_text out;
    snprintf(out.text, sizeof out.text,
             process.rank < 0 ? "%" PRId32 : "%" PRId32 " (rank %" PRId32 ")", process.pid,
             process.rank);
    return out;
}

static struct short_text short_name(struct process_id process)
{
    struct short_text out;
    snprintf(out.text, sizeof out.text, "%s %" PRId32, process.rank < 0 ? "pid" : "rank",
             process.rank < 0 ? process.pid : process.rank);
    return out;
}

/* Those that several processes called, for the caller to free. */
static function_array list_shared(const struct profile *profile, struct listing listing,
                                  enum spread_measure measure, uint32_t *rest)
{
    function_array shared = {0};
    ARRAY_EACH (function, profile->called)
        if ((*function)->spreads[measure].processes > 1)
            ARRAY_PUSH(shared, *function);
    listing.sort = listing.sort ? listing.sort : SORT_SPREAD;
    *rest = listing_apply(&listing, &shared);
    return shared;
}

static struct short_text amount_text(const struct profile_function *function,
                                     enum spread_measure measure, double amount)
{
    const struct figure figure = function_spread(function, measure, amount);
    return measure == SPREAD_CALLS ? units_marked_count(figure) : units_marked_time(figure);
}

static void write_grid(FILE *out, const struct profile *profile, const function_array *functions,
                       enum spread_measure measure)
{
    static const struct grid_column columns[] = {
        {"PROCESSES", 5, false},  {"MIN", 0, false},    {"MEAN", 2, false},  {"MAX", 0, false},
        {"IMBALANCE%", 1, false}, {"MIN IN", 4, false}, {"MAX IN", 3, false}};
    static const char *const titles[] = {
        [SPREAD_CALLS] = "Calls", [SPREAD_TOTAL] = "Total time", [SPREAD_SELF] = "Self time"};
    table_write_note(out, "%s in each process that called the function:", titles[measure]);
    struct grid grid = {
        .columns = columns, .column_count = COUNT_OF(columns), .name_title = "FUNCTION"};
    ARRAY_EACH (function, *functions) {
        const struct spread *spread = &(*function)->spreads[measure];
        const struct short_text cells[] = {units_count(spread->processes),
                                           amount_text(*function, measure, spread->min),
                                           amount_text(*function, measure, mean_of(spread)),
                                           amount_text(*function, measure, spread->max),
                                           units_share(spread_excess(spread), mean_of(spread)),
                                           short_name(spread->min_in),
                                           short_name(spread->max_in)};
        grid_add_row(&grid, cells, xstrdup((*function)->name),
                     table_module_detail(*function, profile->has_many_modules));
    }
    grid_write(out, &grid);
}

static enum spread_measure measure_for(const struct profile *profile, enum sort_key sort)
{
    if (sort == SORT_CALLS || isnan(profile->self_ns))
        return SPREAD_CALLS;
    return sort == SORT_SELF ? SPREAD_SELF : SPREAD_TOTAL;
}

void spread_write_section(FILE *out, const struct profile *profile)
{
    const enum spread_measure measure = measure_for(profile, SORT_DEFAULT);
    uint32_t rest = 0;
    function_array shared =
        list_shared(profile, (struct listing){.top = SECTION_ROWS}, measure, &rest);
    if (shared.count) {
        fputc('\n', out);
        write_grid(out, profile, &shared, measure);
    }
    if (rest)
        table_write_note(out, "and %s more, which --view spread shows", units_count(rest).text);
    free(shared.items);
}

void spread_write_hint(FILE *out, const struct profile *profile)
{
    if (profile->processes.count > 1)
        table_write_note(out, "%s processes merged; `probe report` shows how they differ.",
                         units_count(profile->processes.count).text);
}

void view_spread_text(FILE *out, struct profile *profile, const struct listing *listing)
{
    const enum spread_measure measure = measure_for(profile, listing->sort);
    uint32_t rest = 0;
    function_array shared = list_shared(profile, *listing, measure, &rest);
    if (shared.count) {
        write_grid(out, profile, &shared, measure);
        listing_write_rest(out, rest);
        table_write_legend(out, &shared);
    } else {
        table_write_note(out, "No function was called in more than one process.");
    }
    free(shared.items);
}

static void add_fields(struct rows *rows, const struct profile_function *function,
                       enum spread_measure measure)
{
    rows_add_name(rows, function);
    rows_add(rows, &(struct field){"measure", FIELD_TEXT, .text = spread_measure_names[measure]},
             1);
    rows_add(rows,
             spread_fields_of(function ? &function->spreads[measure] : &(struct spread){0}).all,
             SPREAD_FIELDS);
}

void view_spread_rows(struct rows *rows, struct profile *profile, const struct listing *listing)
{
    add_fields(rows, NULL, SPREAD_CALLS);
    rows_end_header(rows);
    uint32_t rest = 0;
    function_array shared = list_shared(profile, *listing, SPREAD_CALLS, &rest);
    ARRAY_EACH (function, shared) {
        for (enum spread_measure measure = 0; measure < SPREAD_MEASURES; measure++) {
            if (!(*function)->spreads[measure].processes)
                continue;
            add_fields(rows, *function, measure);
            rows_end_row(rows);
        }
    }
    free(shared.items);
}
