/* The view of the call tree. */
#include "runtime/reports/views/context_tree.h"
#include "runtime/reports/views/view.h"
#include "runtime/reports/writing/grid.h"
#include "runtime/reports/writing/table.h"

#include <inttypes.h>
#include <math.h>

enum {
    INDENTED_LEVELS = 12,
    TREE_NAME_WIDTH = 44,
};

typedef ARRAY_OF(const struct tree_node *) node_array;

static int compare_places(const void *left, const void *right)
{
    return COMPARE(*(const struct tree_node *const *)left, *(const struct tree_node *const *)right);
}

/* A parent is never after its child in this order, so any number from its start is a tree. */
static int compare_totals(const void *left, const void *right)
{
    const int order =
        COMPARE(fmax((*(const struct tree_node *const *)right)->amount.total.value, 0),
                fmax((*(const struct tree_node *const *)left)->amount.total.value, 0));
    return order ? order : compare_places(left, right);
}

/* A filter keeps the functions that it matches, what they call, and the way to them. */
static node_array choose_nodes(const context_tree *tree, const struct listing *listing,
                               uint32_t *rest)
{
    bool *is_kept = xcalloc(tree->count + 1, sizeof *is_kept);
    ARRAY_EACH (node, *tree)
        is_kept[node - tree->items] = (node->function && !node->function->is_hidden) ||
                                      (node->parent && is_kept[node->parent - tree->items]);
    node_array chosen = {0};
    for (uint32_t i = tree->count; i-- > 0;) {
        const struct tree_node *node = &tree->items[i];
        if (is_kept[i] && node->parent)
            is_kept[node->parent - tree->items] = true;
        if (is_kept[i] && node->depth < listing->depth)
            ARRAY_PUSH(chosen, node);
    }
    free(is_kept);
    *rest = chosen.count > listing->top ? chosen.count - listing->top : 0;
    if (*rest)
        ARRAY_SORT(chosen, compare_totals);
    chosen.count -= *rest;
    ARRAY_SORT(chosen, compare_places);
    return chosen;
}

static char *indented_name(const struct tree_node *node)
{
    const char *name = node->function ? node->function->name : CONTEXT_NOT_KEPT;
    if (node->depth <= INDENTED_LEVELS)
        return xasprintf("%*s%s", 2 * (int)node->depth, "", name);
    return xasprintf("%*s[%" PRIu32 "] %s", 2 * INDENTED_LEVELS, "", node->depth, name);
}

void view_tree_text(FILE *out, struct profile *profile, const struct listing *listing)
{
    static const struct grid_column columns[] = {{"TOTAL%", 3, false},
                                                 {"TOTAL", 0, false},
                                                 {"SELF", 2, false},
                                                 {"CALLS", 1, false},
                                                 {"SUM", 1, .is_optional = true}};
    context_tree tree = context_tree_of(profile, listing->sort);
    double all_ns = 0;
    ARRAY_EACH (node, tree)
        all_ns += fmax(node->amount.self.value, 0);
    uint32_t rest = 0;
    node_array chosen = choose_nodes(&tree, listing, &rest);
    struct grid grid = {.columns = columns,
                        .column_count = COUNT_OF(columns),
                        .name_title = "FUNCTION",
                        .least_name_width = TREE_NAME_WIDTH};
    struct context_notes notes = {0};
    ARRAY_EACH (item, chosen) {
        const struct tree_node *node = *item;
        const struct profile_function *function = node->function;
        const struct short_text cells[] = {
            units_share(node->amount.total.value, all_ns), units_marked_time(node->amount.total),
            units_marked_time(node->amount.self), units_marked_count(node->amount.calls),
            context_sum_text(function, &node->amount)};
        grid_add_row(&grid, cells, indented_name(node),
                     function ? table_module_detail(function, profile->has_many_modules) : NULL);
        context_notes_add(&notes, function, node->amount.total, node->amount.self);
    }
    if (chosen.count)
        grid_write(out, &grid);
    listing_write_rest(out, rest);
    context_notes_write(out, &notes);
    free(chosen.items);
    free(tree.items);
}

static void add_fields(struct rows *rows, const struct tree_node *first,
                       const struct tree_node *node)
{
    const struct field place[] = {
        field_if_known("id", node - first),
        field_if_known("parent", node->parent ? node->parent - first : -1),
        {"depth", FIELD_COUNT, .count = node->depth}};
    const struct field numbers[] = {
        field_if_known("calls", context_call_count(&node->amount)),
        {"total_ns", FIELD_NS, .ns = context_row_ns(node->amount.total)},
        {"self_ns", FIELD_NS, .ns = context_row_ns(node->amount.self)},
        {"estimated", FIELD_FLAG, .count = context_is_estimated(node->function)},
        field_if_known("sum", function_sum(node->function, node->amount.sum))};
    rows_add(rows, place, COUNT_OF(place));
    rows_add_name(rows, node->function);
    rows_add(rows, numbers, COUNT_OF(numbers));
}

void view_tree_rows(struct rows *rows, struct profile *profile, const struct listing *listing)
{
    const struct tree_node blank = {0};
    add_fields(rows, &blank, &blank);
    rows_end_header(rows);
    context_tree tree = context_tree_of(profile, listing->sort);
    uint32_t rest = 0;
    node_array chosen = choose_nodes(&tree, listing, &rest);
    ARRAY_EACH (node, chosen) {
        add_fields(rows, tree.items, *node);
        rows_end_row(rows);
    }
    free(chosen.items);
    free(tree.items);
}
