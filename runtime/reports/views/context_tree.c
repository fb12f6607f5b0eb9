#include "runtime/reports/views/context_tree.h"

#include "runtime/reports/writing/table.h"

#include <math.h>

struct branch {
    const struct profile_context *context;
    struct branch *parent;
    struct branch *first_child;
    struct branch *next_sibling;
    double total_ns;
    double key;
    const char *name;
    struct tree_node *node;
    UT_hash_handle hh;
};

static int compare_branches(const void *left_item, const void *right_item)
{
    const struct branch *left = *(struct branch *const *)left_item;
    const struct branch *right = *(struct branch *const *)right_item;
    const int order = COMPARE(right->key, left->key);
    return order ? order : strcmp(left->name, right->name);
}

/* Taking the probes' mean cost out of the shortest functions can overshoot. */
static double self_time(const struct profile_context *context)
{
    return fmax(context->self_ns, 0);
}

static void find_parents(const struct profile *profile, struct branch *branches)
{
    struct branch *by_context = NULL;
    for (const struct profile_context *context = profile->contexts; context;
         context = context->hh.next, branches++) {
        branches->context = context;
        HASH_FIND_PTR(by_context, &context->key.parent, branches->parent);
        HASH_ADD_PTR(by_context, context, branches);
    }
    HASH_CLEAR(hh, by_context);
}

/* Returns the first root. */
static struct branch *link_in_order(struct branch *branches, uint32_t count, enum sort_key sort)
{
    ARRAY_OF(struct branch *) order = {0};
    while (count--) {
        struct branch *branch = &branches[count];
        const struct profile_context *context = branch->context;
        branch->total_ns += self_time(context);
        if (branch->parent)
            branch->parent->total_ns += branch->total_ns;
        branch->name = context->key.function ? context->key.function->name : CONTEXT_NOT_KEPT;
        branch->key = sort == SORT_NAME    ? 0
                      : sort == SORT_CALLS ? (double)context->calls
                      : sort == SORT_SELF  ? self_time(context)
                                           : branch->total_ns;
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
    const uint32_t count = HASH_COUNT(profile->contexts);
    struct branch *branches = xcalloc(count + 1, sizeof *branches);
    find_parents(profile, branches);
    context_tree tree = {0};
    struct tree_node *node = ARRAY_EXTEND(tree, count);
    for (struct branch *branch = link_in_order(branches, count, sort); branch;
         branch = next_in_walk(branch)) {
        const struct tree_node *parent = branch->parent ? branch->parent->node : NULL;
        *node = (struct tree_node){.function = branch->context->key.function,
                                   .parent = parent,
                                   .depth = parent ? parent->depth + 1 : 0,
                                   .amount = {branch->context->calls, branch->context->sum,
                                              branch->total_ns, self_time(branch->context)}};
        branch->node = node++;
    }
    free(branches);
    return tree;
}

int64_t context_calls(const struct profile_function *function, const struct call_amount *amount)
{
    return function && amount->calls ? (int64_t)amount->calls : -1;
}

bool context_is_estimated(const struct profile_function *function)
{
    return !function || function->is_total_estimated || function->is_self_estimated;
}

struct short_text context_calls_text(const struct profile_function *function,
                                     const struct call_amount *amount)
{
    if (context_calls(function, amount) < 0)
        return (struct short_text){"-"};
    const bool is_sampled = function->is_estimated && function->durations.count > function->timed;
    return units_marked_count(is_sampled ? "~" : "", amount->calls);
}

int64_t context_sum(const struct profile_function *function, const struct call_amount *amount)
{
    return function && function->has_sum && function->timed ? (int64_t)amount->sum : -1;
}

struct short_text context_sum_text(const struct profile_function *function,
                                   const struct call_amount *amount)
{
    return context_sum(function, amount) < 0 ? (struct short_text){"-"} : units_count(amount->sum);
}

struct short_text context_time_text(const struct profile_function *function, double ns)
{
    return units_duration(context_is_estimated(function) ? "~"
                          : function->is_lower_bound     ? ">"
                                                         : "",
                          ns);
}

void context_notes_add(struct context_notes *notes, const struct profile_function *function)
{
    notes->has_rows = true;
    notes->has_estimates |= context_is_estimated(function);
    notes->has_bounds |= !context_is_estimated(function) && function->is_lower_bound;
    notes->has_recursion |= function && function->is_recursive;
    notes->has_lost_contexts |= !function;
}

void context_notes_write(FILE *out, const struct context_notes *notes)
{
    if (!notes->has_rows)
        table_write_note(out, "No calls to show: only timed calls have a calling context.");
    if (notes->has_estimates)
        table_write_note(out, "~ estimated from samples. A sampled function is put under the "
                              "nearest caller that was being timed, and may have calls elsewhere. "
                              "Set PROBE_TIMING=all for exact contexts.");
    if (notes->has_bounds)
        table_write_note(out, "> at least: the end of some calls was not seen.");
    if (notes->has_recursion)
        table_write_note(out, "Calls that a function makes directly to itself are counted in the "
                              "row of the outer call.");
    if (notes->has_lost_contexts)
        table_write_note(out, CONTEXT_NOT_KEPT ": sampled calls, and those that are too deep or "
                                               "too varied for the tree.");
}
