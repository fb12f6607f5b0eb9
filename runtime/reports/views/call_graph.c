/* The views of callers and callees. */
#include "runtime/reports/views/context_tree.h"
#include "runtime/reports/views/view.h"
#include "runtime/reports/writing/grid.h"
#include "runtime/reports/writing/table.h"

#include <math.h>

enum end {
    END_CALLER,
    END_CALLEE,
};

/* Stands for the caller of a call that no probed function made. NULL is one that was not kept. */
static const struct profile_function outside;

struct edge {
    const struct profile_function *ends[2];
    struct call_amount amount;
    double key;                        /* that it is sorted by */
    const struct tree_node *outermost; /* the latest that was added to its total */
    struct edge *next;                 /* of the same subject */
    UT_hash_handle hh;
    UT_hash_handle by_subject;
};

struct graph {
    enum end subject; /* the end that the view is about */
    struct edge *storage;
    struct edge *first_of_subject;
};

static bool is_below(const struct tree_node *node, const struct tree_node *above)
{
    while (above && node && node->depth > above->depth)
        node = node->parent;
    return node == above;
}

/* In recursion an edge is on the stack many times over, and its time counts once. */
static void add_node(struct edge *edge, const struct tree_node *node)
{
    edge->amount.calls = figure_add(edge->amount.calls, node->amount.calls);
    edge->amount.sum += node->amount.sum;
    edge->amount.self = figure_add(edge->amount.self, node->amount.self);
    if (is_below(node, edge->outermost))
        return;
    edge->amount.total = figure_add(edge->amount.total, node->amount.total);
    edge->outermost = node;
}

static int compare_edges(const void *left_item, const void *right_item)
{
    const struct edge *left = left_item;
    const struct edge *right = right_item;
    int order = COMPARE(left->key, right->key);
    order = order ? order
                  : COMPARE(fmax(left->amount.total.value, 0), fmax(right->amount.total.value, 0));
    return order ? order
                 : COMPARE(context_call_count(&left->amount), context_call_count(&right->amount));
}

static double key_of(const struct call_amount *amount, enum sort_key sort)
{
    return sort == SORT_DEFAULT || sort == SORT_SUM ? (double)amount->sum
           : sort == SORT_CALLS                     ? fmax(amount->calls.value, 0)
           : sort == SORT_SELF                      ? fmax(amount->self.value, 0)
                                                    : 0;
}

/* Each subject's list ends up with the greatest first. */
static void link_edges(struct graph *graph, uint32_t count)
{
    qsort(graph->storage, count, sizeof *graph->storage, compare_edges);
    for (struct edge *edge = graph->storage; edge < graph->storage + count; edge++)
        HASH_REPLACE(by_subject, graph->first_of_subject, ends[graph->subject], sizeof(void *),
                     edge, edge->next);
}

static struct graph graph_of(const struct profile *profile, enum end subject, enum sort_key sort)
{
    context_tree tree = context_tree_of(profile, SORT_DEFAULT);
    struct graph graph = {.subject = subject,
                          .storage = xcalloc(tree.count + 1, sizeof(struct edge))};
    struct edge *by_ends = NULL;
    uint32_t count = 0;
    ARRAY_EACH (node, tree) {
        if (!node->function)
            continue;
        struct edge *fresh = &graph.storage[count];
        fresh->ends[END_CALLER] = node->parent ? node->parent->function : &outside;
        fresh->ends[END_CALLEE] = node->function;
        struct edge *edge = NULL;
        /* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): a pointer's bytes */
        HASH_FIND(hh, by_ends, fresh->ends, sizeof fresh->ends, edge);
        if (!edge) {
            edge = &graph.storage[count++];
            edge->amount.calls = edge->amount.total = edge->amount.self = figure_measured(NAN);
            HASH_ADD(hh, by_ends, ends, sizeof edge->ends, edge);
        }
        add_node(edge, node);
        edge->key = key_of(&edge->amount, sort);
    }
    HASH_CLEAR(hh, by_ends);
    link_edges(&graph, count);
    free(tree.items);
    return graph;
}

static const struct edge *first_edge(const struct graph *graph,
                                     const struct profile_function *function)
{
    struct edge *edge = NULL;
    HASH_FIND(by_subject, graph->first_of_subject, &function, sizeof(void *), edge);
    return edge;
}

static void graph_free(struct graph *graph)
{
    HASH_CLEAR(by_subject, graph->first_of_subject);
    free(graph->storage);
}

static const char *name_of(const struct profile_function *function)
{
    return function == &outside ? "[no probed caller]"
           : function           ? function->name
                                : CONTEXT_NOT_KEPT;
}

static void write_edges(FILE *out, const struct profile *profile, const struct graph *graph,
                        const struct edge *edge, uint32_t top, struct context_notes *notes)
{
    static const struct grid_column columns[] = {{"TOTAL%", 3, false},
                                                 {"TOTAL", 0, false},
                                                 {"SELF", 2, false},
                                                 {"CALLS", 1, false},
                                                 {"SUM", 1, .is_optional = true}};
    struct grid grid = {.columns = columns,
                        .column_count = COUNT_OF(columns),
                        .name_title = graph->subject == END_CALLEE ? "CALLER" : "CALLEE"};
    for (; edge && grid.rows.count < top; edge = edge->next) {
        const struct profile_function *callee = edge->ends[END_CALLEE];
        const struct profile_function *other = edge->ends[!graph->subject];
        const struct short_text cells[] = {
            units_share(edge->amount.total.value, edge->ends[graph->subject]->total_ns),
            units_marked_time(edge->amount.total), units_marked_time(edge->amount.self),
            units_marked_count(edge->amount.calls), context_sum_text(callee, &edge->amount)};
        const bool has_module = other && other != &outside;
        grid_add_row(&grid, cells, xstrdup(name_of(other)),
                     has_module ? table_module_detail(other, profile->has_many_modules) : NULL);
        context_notes_add(notes, callee, edge->amount.total, edge->amount.self);
        notes->has_lost_contexts |= !other;
    }
    grid_write(out, &grid);
    uint32_t rest = 0;
    for (; edge; edge = edge->next)
        rest++;
    listing_write_rest(out, rest);
}

static void write_text(FILE *out, struct profile *profile, const struct listing *listing,
                       enum end subject)
{
    struct graph graph = graph_of(profile, subject, listing->sort);
    const uint32_t rest = listing_apply(listing, &profile->called);
    struct context_notes notes = {.has_rows = profile->called.count > 0};
    ARRAY_EACH (item, profile->called) {
        const struct profile_function *function = *item;
        char *module = table_module_detail(function, profile->has_many_modules);
        table_write_note(out, "%s%s of %s%s: %s call%s, %s total, %s self",
                         item == profile->called.items ? "" : "\n",
                         subject == END_CALLEE ? "Callers" : "Callees", function->name, module,
                         units_count(function->calls).text, function->calls == 1 ? "" : "s",
                         units_marked_time(function_total(function)).text,
                         units_marked_time(function_self(function)).text);
        free(module);
        context_notes_add(&notes, function, function_total(function), function_self(function));
        const struct edge *edge = first_edge(&graph, function);
        if (edge)
            write_edges(out, profile, &graph, edge, listing->top, &notes);
        else
            table_write_note(out,
                             function->timed ? "None was timed." : "Not known: it was not timed.");
    }
    listing_write_rest(out, rest);
    context_notes_write(out, &notes);
    graph_free(&graph);
}

static void add_fields(struct rows *rows, const struct edge *edge)
{
    const struct profile_function *caller = edge->ends[END_CALLER];
    const struct profile_function *callee = edge->ends[END_CALLEE];
    const struct field fields[] = {
        {"caller", FIELD_TEXT, .text = name_of(caller)},
        {"caller_module", FIELD_TEXT,
         .text = caller && caller->module ? caller->module->name : NULL},
        {"callee", FIELD_TEXT, .text = name_of(callee)},
        {"callee_module", FIELD_TEXT, .text = callee ? callee->module->name : NULL},
        field_if_known("calls", context_call_count(&edge->amount)),
        {"total_ns", FIELD_NS, .ns = context_row_ns(edge->amount.total)},
        {"self_ns", FIELD_NS, .ns = context_row_ns(edge->amount.self)},
        {"estimated", FIELD_FLAG, .count = context_is_estimated(callee)},
        field_if_known("sum", function_sum(callee, edge->amount.sum))};
    rows_add(rows, fields, COUNT_OF(fields));
}

static void write_rows(struct rows *rows, struct profile *profile, const struct listing *listing,
                       enum end subject)
{
    add_fields(rows, &(struct edge){0});
    rows_end_header(rows);
    struct graph graph = graph_of(profile, subject, listing->sort);
    listing_apply(listing, &profile->called);
    ARRAY_EACH (function, profile->called) {
        uint32_t left = listing->top;
        for (const struct edge *edge = first_edge(&graph, *function); edge && left--;
             edge = edge->next) {
            add_fields(rows, edge);
            rows_end_row(rows);
        }
    }
    graph_free(&graph);
}

void view_callers_text(FILE *out, struct profile *profile, const struct listing *listing)
{
    write_text(out, profile, listing, END_CALLEE);
}

void view_callees_text(FILE *out, struct profile *profile, const struct listing *listing)
{
    write_text(out, profile, listing, END_CALLER);
}

void view_callers_rows(struct rows *rows, struct profile *profile, const struct listing *listing)
{
    write_rows(rows, profile, listing, END_CALLEE);
}

void view_callees_rows(struct rows *rows, struct profile *profile, const struct listing *listing)
{
    write_rows(rows, profile, listing, END_CALLER);
}
