/* The calling contexts with their total times, in the order of a walk from the roots. */
#ifndef RUNTIME_REPORTS_VIEWS_CONTEXT_TREE_H
#define RUNTIME_REPORTS_VIEWS_CONTEXT_TREE_H

#include "runtime/model/profile_figures.h"
#include "runtime/reports/views/listing.h"
#include "runtime/reports/writing/units.h"

#define CONTEXT_NOT_KEPT "[context not kept]"

/* The calls of a function in one context, or from one caller. */
struct call_amount {
    struct figure calls;
    uint64_t sum;
    struct figure total;
    struct figure self;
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

/* Negative if they are not known. */
int64_t context_call_count(const struct call_amount *amount);
/* In JSON and CSV a context always has times, which add up: 0 where none was measured. */
double context_row_ns(struct figure ns);
/* A dash if no value of the function is summed. */
struct short_text context_sum_text(const struct profile_function *function,
                                   const struct call_amount *amount);

/* What a view of contexts must explain about the rows that it has shown. */
struct context_notes {
    bool has_rows;
    struct mark_set marks;
    bool has_recursion;
    bool has_lost_contexts;
};

void context_notes_add(struct context_notes *notes, const struct profile_function *function,
                       struct figure total, struct figure self);
void context_notes_write(FILE *out, const struct context_notes *notes);

#endif
