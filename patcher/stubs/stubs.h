/* Turns a module's planned marks into stubs, and into the patches that lead to them. */
#ifndef PATCHER_STUBS_STUBS_H
#define PATCHER_STUBS_STUBS_H

#include "patcher/plan/tails.h"
#include "patcher/writer/probe.h"

struct stub_options {
    /* FORM_RING, or FORM_DIRECT if only the slow path can measure. */
    enum probe_form timed_form;
    enum probe_form named_form; /* of named functions and of points */
    struct plan *plan;
};

struct region_emission {
    const struct region *leader; /* leads to the one that stands for its group; NULL for that one */
    uint32_t entry_stub;
};

struct stubs {
    struct probe_writer probes;
    /* Until the image is built, a patch's group is the index of its region. */
    ARRAY_OF(struct patch) patches;
    ARRAY_OF(struct slot) slots;     /* the ones in use */
    struct region_emission *regions; /* one for each of the module's */
};

void stubs_write(struct stubs *stubs, struct module *module, const struct stub_options *options);

/* Once they are written: the index of the region that stands for all that is patched with this one.
 */
uint32_t stubs_group(const struct stubs *stubs, const struct module *module,
                     const struct region *region);

/* An empty function with probes of the given forms, or none. Returns its arena offset. */
uint32_t stubs_write_empty_function(struct stubs *stubs, const struct probe *entry,
                                    const struct probe *exit);

void stubs_free(struct stubs *stubs);

#endif
