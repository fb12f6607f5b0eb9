/* Turns a module's planned marks into stubs, and into the patches that lead to them. */
#ifndef PATCHER_IMAGE_STUBS_H
#define PATCHER_IMAGE_STUBS_H

#include "patcher/arch/x86_64/probes.h"
#include "patcher/code/module.h"

/* What is known of the code that a tail jump leads to. */
struct tail {
    enum event_kind kind;
    uint32_t got_slot;    /* for EVENT_TAIL_INDIRECT */
    bool ends_in_ring;    /* its end is recorded whether or not anything waits for it */
    bool is_mid_function; /* so that the flags may be live */
};

struct stub_options {
    /* FORM_RING, or FORM_DIRECT if only the slow path can measure. */
    enum probe_form timed_form;
    enum probe_form named_form; /* of named functions and of points */
    struct tail (*find_tail)(void *context, struct module *, const struct instruction *jump);
    void *context;
};

struct stubs {
    struct probe_writer probes;
    /* Until the image is built, a patch's group is the index of its region. */
    ARRAY_OF(struct patch) patches;
    ARRAY_OF(struct slot) slots; /* the ones in use */
};

void stubs_write(struct stubs *stubs, struct module *module, const struct stub_options *options);

/* An empty function with probes of the given forms, or none. Returns its arena offset. */
uint32_t stubs_write_empty_function(struct stubs *stubs, const struct probe *entry,
                                    const struct probe *exit);

void stubs_free(struct stubs *stubs);

#endif
