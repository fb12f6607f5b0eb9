/* The views by thread, by process and by module. */
#include "runtime/model/profile_figures.h"
#include "runtime/reports/views/samples.h"
#include "runtime/reports/views/spread.h"
#include "runtime/reports/views/view.h"
#include "runtime/reports/writing/grid.h"
#include "runtime/reports/writing/table.h"

#include <inttypes.h>
#include <math.h>

static const struct {
    const char *title;
    const char *word;
} kinds[] = {[SPLIT_THREADS] = {"THREAD", "Thread"},
             [SPLIT_PROCESSES] = {"PROCESS", "Process"},
             [SPLIT_MODULES] = {"MODULE", "Module"}};

static int compare_parts(const void *left_item, const void *right_item)
{
    const struct profile_part *left = *(struct profile_part *const *)left_item;
    const struct profile_part *right = *(struct profile_part *const *)right_item;
    int order = COMPARE(fmax(right->self_ns, -1), fmax(left->self_ns, -1));
    order = order ? order : COMPARE(right->sampled.events, left->sampled.events);
    order = order ? order : COMPARE(right->calls, left->calls);
    order = order ? order : COMPARE(left->process.pid, right->process.pid);
    return order ? order : COMPARE(left->tid, right->tid);
}

char *view_thread_name(const struct profile *profile, const struct profile_part *thread)
{
    char *text = xasprintf("%" PRId32 " %s", thread->tid, thread->name);
    if (thread->threads > 1)
        text = reconcat(text, text, " and ", units_count(thread->threads - 1).text, " later", NULL);
    return profile->processes.count > 1
               ? reconcat(text, text, ", in ", spread_process_name(thread->process).text, NULL)
               : text;
}

static char *describe(const struct profile *profile, const struct profile_part *part)
{
    if (profile->split == SPLIT_MODULES)
        return xstrdup(part->name);
    if (profile->split == SPLIT_PROCESSES)
        return xasprintf("%s %s", spread_process_name(part->process).text, part->name);
    return view_thread_name(profile, part);
}

static void write_overview(FILE *out, const struct profile *profile)
{
    static const struct grid_column columns[] = {
        {"SELF%", 2, false}, {"SELF", 0, false}, {"CALLS", 1, false}, {"FUNCTIONS", 3, false}};
    struct grid grid = {.columns = columns,
                        .column_count = COUNT_OF(columns),
                        .name_title = kinds[profile->split].title};
    ARRAY_EACH (item, profile->parts) {
        const struct profile_part *part = *item;
        const struct short_text cells[] = {
            units_share(part->self_ns, profile->self_ns), units_marked_time(part_self(part)),
            units_count(part->calls), units_count(part->called.count)};
        if (part->calls)
            grid_add_row(&grid, cells, describe(profile, part), NULL);
    }
    grid_write(out, &grid);
}

static void write_sampled_overview(FILE *out, const struct profile *profile)
{
    struct grid grid = samples_begin_grid(kinds[profile->split].title);
    ARRAY_EACH (part, profile->parts)
        if ((*part)->sampled.samples)
            samples_add_row(&grid, profile->sampling, (*part)->sampled,
                            profile->sampling->all.events, describe(profile, *part), NULL);
    grid_write(out, &grid);
}

void view_parts_text(FILE *out, struct profile *profile, const struct listing *listing)
{
    ARRAY_SORT(profile->parts, compare_parts);
    (profile->sampling ? write_sampled_overview : write_overview)(out, profile);
    function_array shown = {0};
    ARRAY_EACH (item, profile->parts) {
        struct profile_part *part = *item;
        const uint32_t rest = listing_apply(listing, &part->called);
        if (!part->called.count)
            continue;
        char *name = describe(profile, part);
        fprintf(out, "\n%s %s:\n", kinds[profile->split].word, name);
        free(name);
        const struct table_style style = {.all_self_ns = part->self_ns,
                                          .shows_modules = profile->has_many_modules &&
                                                           profile->split != SPLIT_MODULES,
                                          .kept_title = sort_table[listing->sort].title};
        if (profile->sampling)
            samples_write_functions(out, profile->sampling, &part->called, part->sampled.events);
        else
            table_write(out, &part->called, &style);
        listing_write_rest(out, rest);
        ARRAY_EACH (function, part->called)
            ARRAY_PUSH(shown, *function);
    }
    if (profile->sampling)
        samples_write_legend(out, profile->sampling);
    else
        table_write_legend(out, &shown);
    free(shown.items);
}

static void add_fields(struct rows *rows, const struct profile *profile,
                       const struct profile_part *part, const struct profile_function *function)
{
    const enum profile_split split = profile->split;
    const struct field process[] = {field_if_known("pid", part->process.pid),
                                    field_if_known("rank", part->process.rank)};
    const struct field thread[] = {field_if_known("tid", part->tid),
                                   {"thread", FIELD_TEXT, .text = part->name},
                                   {"threads", FIELD_COUNT, .count = part->threads}};
    if (split != SPLIT_MODULES)
        rows_add(rows, process, COUNT_OF(process));
    if (split == SPLIT_PROCESSES)
        rows_add(rows, &(struct field){"command", FIELD_TEXT, .text = part->name}, 1);
    if (split == SPLIT_THREADS)
        rows_add(rows, thread, COUNT_OF(thread));
    rows_add_function(rows, function);
    samples_add_columns(rows, profile, function);
}

void view_parts_rows(struct rows *rows, struct profile *profile, const struct listing *listing)
{
    add_fields(rows, profile, &(struct profile_part){0}, NULL);
    rows_end_header(rows);
    ARRAY_SORT(profile->parts, compare_parts);
    ARRAY_EACH (part, profile->parts) {
        listing_apply(listing, &(*part)->called);
        ARRAY_EACH (function, (*part)->called) {
            add_fields(rows, profile, *part, *function);
            rows_end_row(rows);
        }
    }
}
