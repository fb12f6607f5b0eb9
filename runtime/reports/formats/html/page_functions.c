/* The page's functions, their slowest calls and contexts, and the totals of the run. */
#include "runtime/reports/formats/html/page_data.h"
#include "runtime/reports/views/counters.h"
#include "runtime/reports/views/json_rows.h"
#include "runtime/reports/writing/numbering.h"
#include "runtime/reports/writing/table.h"

#include <math.h>

static void put_call_texts(json_object *row, const struct profile *profile,
                           const struct slow_call *call)
{
    const double times[] = {call->ns, call->off_cpu_ns, call->at_ns};
    const struct page_cells cells = page_begin_cells(row);
    for (size_t i = 0; i < COUNT_OF(times); i++)
        page_add_cell(cells, json_tenths(times[i]), units_time(times[i]));
    json_put(row, "counted",
             page_own_text(counters_describe(profile->counts, &call->counters, false, call->ns)));
    json_object *inside = json_object_object_get(row, "inside");
    for (uint32_t i = 0; i < call->inside.count; i++) {
        const struct inner_call *inner = &call->inside.items[i];
        json_object *line = json_object_array_get_idx(inside, i);
        json_put(line, "time_text", page_text(units_marked_time(inner_call_time(inner))));
        json_put(line, "calls_text", page_text(units_marked_count(inner_call_count(inner))));
    }
}

static void put_unless_zero(json_object *row, const char *key, uint64_t count)
{
    if (count)
        json_put(row, key, page_text(units_count(count)));
}

static json_object *function_row(const struct profile *profile, uint32_t index)
{
    const struct profile_function *function = profile->called.items[index];
    json_object *row = json_of_identity(function);
    const struct table_row table = table_row_of(function, profile->self_ns);
    const struct page_cells cells = page_begin_cells(row);
    for (uint32_t column = 0; column < TABLE_COLUMNS; column++)
        page_add_cell(cells, json_tenths(table.values[column]), table.cells[column]);
    json_put(row, "timed",
             page_text(function->timed && function->timed == function->calls
                           ? (struct short_text){"all"}
                           : units_count(function->timed)));
    put_unless_zero(row, "unfinished", function->unfinished);
    put_unless_zero(row, "unwound", function->unwound);
    page_put_durations(row, function_durations(function), index, function->is_named);
    page_put_function_counters(row, profile, function);
    json_object *slowest = json_of_slowest(profile, &function->slowest);
    for (uint32_t i = 0; i < function->slowest.count; i++)
        put_call_texts(json_object_array_get_idx(slowest, i), profile, &function->slowest.items[i]);
    json_put(row, "slowest", slowest);
    return row;
}

void page_write_functions(FILE *out, const struct profile *profile)
{
    struct json_list list = json_begin_list(out, "functions");
    for (uint32_t i = 0; i < profile->called.count; i++)
        json_write_row(&list, function_row(profile, i));
    json_end_list(&list);
}

/* Rows of parent, function, total time, its mark, and then the texts of that time, its share, the
 * self time and the calls. The first two count from 1, and 0 is none. */
void page_write_contexts(FILE *out, const struct profile *profile)
{
    struct numbering functions = {0};
    ARRAY_EACH (function, profile->called)
        numbering_of(&functions, *function);
    const context_array contexts = contexts_figures(profile);
    struct figure all = figure_measured(NAN);
    ARRAY_EACH (each, contexts)
        all = each->parent ? all : figure_add(all, each->total);
    json_write_member(out, "contexts_total", page_text(units_marked_time(all)));
    struct json_list list = json_begin_list(out, "contexts");
    ARRAY_EACH (each, contexts) {
        const struct profile_function *function = each->context->key.function;
        json_object *const items[] = {
            json_object_new_int64(each->parent ? each->parent - contexts.items + 1 : 0),
            json_object_new_int64(function ? numbering_of(&functions, function) : 0),
            json_tenths(each->total.value),
            json_object_new_uint64(each->total.mark),
            page_text(units_marked_time(each->total)),
            page_text(units_share(each->total.value, all.value)),
            page_text(units_marked_time(each->self)),
            page_text(units_marked_count(each->calls))};
        json_object *row = json_object_new_array_ext(COUNT_OF(items));
        for (size_t i = 0; i < COUNT_OF(items); i++)
            json_object_array_add(row, items[i]);
        json_write_row(&list, row);
    }
    json_end_list(&list);
    numbering_free(&functions);
    free(contexts.items);
}

void page_write_summary(FILE *out, const struct profile *profile)
{
    json_write_member(out, "self_time",
                      page_text(units_marked_time(functions_self(&profile->called))));
    struct figure calls = figure_measured(profile->sampling ? NAN : 0);
    ARRAY_EACH (function, profile->called)
        calls = figure_add(calls, function_calls(*function));
    json_write_member(out, "calls", page_text(units_marked_count(calls)));
    json_write_member(out, "probe_cost", page_time(profile->timed_call_ns));
    json_write_member(out, "count_cost", page_time(profile->counted_call_ns));
    const struct mark_set marks = functions_marks(&profile->called);
    struct json_list list = json_begin_list(out, "legend");
    for (size_t i = 0; i < COUNT_OF(table_legend_order); i++)
        if (marks.has[table_legend_order[i]])
            json_write_row(&list, json_text(table_legends[table_legend_order[i]]));
    json_end_list(&list);
    list = json_begin_list(out, "known_code_shares");
    ARRAY_EACH (module, profile->modules)
        json_write_row(&list,
                       page_text(units_share((*module)->known_code_bytes, (*module)->code_bytes)));
    json_end_list(&list);
}
