/* The calling contexts with their total times, in the order of a walk from the roots. */
#ifndef RUNTIME_REPORTS_VIEWS_CONTEXT_TREE_H
#define RUNTIME_REPORTS_VIEWS_CONTEXT_TREE_H

#include "runtime/reports/views/listing.h"
#include "runtime/reports/writing/units.h"

#define CONTEXT_NOT_KEPT "[context not kept]"

/* The calls of a function in one context, or from one caller. */
struct call_amount {
    uint64_t calls;
    uint64_t sum;
    double total_ns;
    double self_ns;
};

struct tree_node {
    const struct profile_function *function; /* NULL for the calls whose context was not kept */
    const struct tree_node *parent;
    uint32_t depth;
    struct call_amount amount;
};

typedef ARRAY_OF(struct tree_node) context_tree;

/* A node is followed by all that is below it. Siblings are sorted by a key up to SORT_NAME. */
context_tree context_tree_of(const struct profile *profile, enum sort_key sort);

/* Sampling finds only some of a function's contexts, and estimates their calls. Negative if the
 * calls are not known at all. */
int64_t context_calls(const struct profile_function *function, const struct call_amount *amount);
bool context_is_estimated(const struct profile_function *function);
struct short_text context_calls_text(const struct profile_function *function,
                                     const struct call_amount *amount);
/* Negative, or a dash, if no value of the function is summed. */
int64_t context_sum(const struct profile_function *function, const struct call_amount *amount);
struct short_text context_sum_text(const struct profile_function *function,
                                   const struct call_amount *amount);
struct short_text context_time_text(const struct profile_function *function, double ns);

/* What a view of contexts must explain about the rows that it has shown. */
struct context_notes {
    bool has_rows;
    bool has_estimates;
    bool has_bounds;
    bool has_recursion;
    bool has_lost_contexts;
};

void context_notes_add(struct context_notes *notes, const struct profile_function *function);
void context_notes_write(FILE *out, const struct context_notes *notes);

#endif
