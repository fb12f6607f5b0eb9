/* Builds a profile: finds or adds its modules, functions, contexts and parts, and then settles it.
 */
#ifndef RUNTIME_MODEL_MERGE_BUILDER_H
#define RUNTIME_MODEL_MERGE_BUILDER_H

#include "runtime/model/profile.h"

#include <math.h>

struct pending_spread;
struct selector_outcome;

/* What is only needed until the profile is settled. */
struct profile_builder {
    struct profile *profile;
    struct profile_query query;
    struct pending_spread *pending_spreads; /* of the process that is being added */
    ARRAY_OF(struct selector_outcome) selectors;
    uint32_t recording_faults;
    uint32_t commit_faults; /* a bit for each enum commit_fault */
    uint32_t unplanned_modules;
    uint32_t empty_recordings;
    uint32_t started_programs; /* by those of the run that is being added */
    uint32_t programs_at_risk;
    uint32_t missing_programs;
    bool has_program;
    char *refusal; /* why a recording was left out, as not going with the first */
};

/* What was not measured adds nothing, and does not make the sum 0. */
static inline void add_measured(double *sum, double amount)
{
    if (!isnan(amount))
        *sum = isnan(*sum) ? amount : *sum + amount;
}

struct profile_builder builder_begin(struct profile *profile, struct profile_query query);

/* Takes in a catalog's notes, its module and its skipped functions. Returns the module, if any. */
struct profile_module *builder_add_catalog(struct profile_builder *builder,
                                           const struct catalog *catalog);
struct profile_function *builder_function(struct profile_module *module,
                                          const struct catalog *catalog, uint32_t index);
struct profile_context *builder_context(struct profile *profile, struct context_key key);

struct profile_part *builder_add_part(struct profile *profile, struct process_id process,
                                      const char *name);
struct profile_function *builder_share(struct profile_part *part,
                                       const struct profile_function *whole);

/* A process's threads are added one after another, and then it is closed. */
void builder_add_to_spread(struct profile_builder *builder, struct profile_function *function,
                           const double amounts[SPREAD_MEASURES]);
void builder_close_process(struct profile_builder *builder, struct process_id process);

/* Sorts, and works out the estimates and the remaining warnings. The builder is used up. */
void builder_settle(struct profile_builder *builder);

#endif
