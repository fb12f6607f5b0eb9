#include "runtime/reports/views/context_tree.h"

#include "runtime/reports/writing/table.h"

#include <math.h>

struct branch {
    const struct context_figures *figures;
    struct branch *parent;
    struct branch *first_child;
    struct branch *next_sibling;
    double key;
    const char *name;
    struct tree_node *node;
};

static int compare_branches(const void *left_item, const void *right_item)
{
    const struct branch *left = *(struct branch *const *)left_item;
    const struct branch *right = *(struct branch *const *)right_item;
    const int order = COMPARE(right->key, left->key);
    return order ? order : strcmp(left->name, right->name);
}

/* Returns the first root. */
static struct branch *link_in_order(struct branch *branches, uint32_t count, enum sort_key sort)
{
    ARRAY_OF(struct branch *) order = {0};
    while (count--) {
        struct branch *branch = &branches[count];
        const struct profile_context *context = branch->figures->context;
        branch->name = context->key.function ? context->key.function->name : CONTEXT_NOT_KEPT;
        branch->key = sort == SORT_NAME    ? 0
                      : sort == SORT_CALLS ? (double)context->calls
                      : sort == SORT_SELF  ? context->self_ns
                                           : fmax(branch->figures->total.value, 0);
        ARRAY_PUSH(order, branch);
    }
    ARRAY_SORT(order, compare_branches);
    struct branch *first_root = NULL;
    while (order.count) {
        struct branch *branch = order.items[--order.count];
        struct branch **first = branch->parent ? &branch->parent->first_child : &first_root;
        branch->next_sibling = *first;
        *first = branch;
    }
    free(order.items);
    return first_root;
}

static struct branch *next_in_walk(struct branch *branch)
{
    if (branch->first_child)
        return branch->first_child;
    while (branch && !branch->next_sibling)
        branch = branch->parent;
    return branch ? branch->next_sibling : NULL;
}

context_tree context_tree_of(const struct profile *profile, enum sort_key sort)
{
    const context_array contexts = contexts_figures(profile);
    const uint32_t count = contexts.count;
    struct branch *branches = xcalloc(count + 1, sizeof *branches);
    for (uint32_t i = 0; i < count; i++) {
        const struct context_figures *figures = &contexts.items[i];
        branches[i].figures = figures;
        branches[i].parent = figures->parent ? &branches[figures->parent - contexts.items] : NULL;
    }
    context_tree tree = {0};
    struct tree_node *node = ARRAY_EXTEND(tree, count);
    for (struct branch *branch = link_in_order(branches, count, sort); branch;
         branch = next_in_walk(branch)) {
        const struct tree_node *parent = branch->parent ? branch->parent->node : NULL;
        const struct context_figures *figures = branch->figures;
        *node = (struct tree_node){
            .function = figures->context->key.function,
            .parent = parent,
            .depth = parent ? parent->depth + 1 : 0,
            .amount = {figures->calls, figures->context->sum, figures->total, figures->self}};
        branch->node = node++;
    }
    free(branches);
    free(contexts.items);
    return tree;
}

int64_t context_call_count(const struct call_amount *amount)
{
    return amount->calls.value < 0x1p63 ? (int64_t)amount->calls.value : -1;
}

double context_row_ns(struct figure ns)
{
    return fmax(ns.value, 0);
}

struct short_text context_sum_text(const struct profile_function *function,
                                   const struct call_amount *amount)
{
    return function_sum(function, amount->sum) < 0 ? (struct short_text){"-"}
                                                   : units_count(amount->sum);
}

void context_notes_add(struct context_notes *notes, const struct profile_function *function,
                       struct figure total, struct figure self)
{
    notes->has_rows = true;
    notes->marks.has[total.mark] = true;
    notes->marks.has[self.mark] = true;
    notes->has_recursion |= function && function->is_recursive;
    notes->has_lost_contexts |= !function;
}

void context_notes_write(FILE *out, const struct context_notes *notes)
{
    if (!notes->has_rows)
        table_write_note(out, "No calls to show: only timed calls have a calling context.");
    if (notes->marks.has[MARK_ESTIMATE])
        table_write_note(out, "~ estimated from the timed calls. A paced function is put under the "
                              "nearest caller that was being timed, and may have calls elsewhere. "
                              "Set PROBE_TIMING=all for exact contexts.");
    if (notes->marks.has[MARK_LOWER_BOUND])
        table_write_note(out, "%s", table_legends[MARK_LOWER_BOUND]);
    if (notes->has_recursion)
        table_write_note(out, "Calls that a function makes directly to itself are counted in the "
                              "row of the outer call.");
    if (notes->has_lost_contexts)
        table_write_note(out, CONTEXT_NOT_KEPT
                         ": calls of paced functions, and those that are too deep or "
                         "too varied for the tree.");
}
