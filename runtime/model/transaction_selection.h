/* Narrows and reshapes the transactions of a settled profile, for one report. */
#ifndef RUNTIME_MODEL_TRANSACTION_SELECTION_H
#define RUNTIME_MODEL_TRANSACTION_SELECTION_H

#include "runtime/model/profile.h"

/* They apply in this order. An empty list leaves everything. */
struct transaction_selection {
    string_array names;
    string_array categories;
    string_array points; /* that routes are folded onto */
    string_array routes; /* each as A>B>C */
    double min_ns;       /* these two are NAN unless they are set */
    double max_ns;
};

bool transaction_selection_is_set(const struct transaction_selection *selection);

/* Returns NULL, or what matches nothing in any of the profiles, for the caller to free. */
char *transaction_selection_apply(const struct transaction_selection *selection,
                                  struct profile *profiles, uint32_t count);

void transaction_selection_free(struct transaction_selection *selection);

#endif
