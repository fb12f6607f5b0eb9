/* Plans a live process's modules anew, while it runs. What a module is to have depends only on the
 * selectors, so a plan that the process has had before is found again and costs it nothing. */
#ifndef PRELOAD_STEERING_REPLANNING_H
#define PRELOAD_STEERING_REPLANNING_H

#include "preload/helper/reply.h"
#include "preload/steering/resident.h"

/* What was mapped at a module's dynamic section when it was planned. */
struct planned_file {
    uintptr_t address;
    uint64_t inode;
    bool is_deleted;
};

/* What one module is to have. With neither a variant nor an image, that is its original code. */
struct transition {
    uintptr_t module;
    uintptr_t variant;
    struct image *image;
    struct layout layout;          /* of the image */
    const struct catalog *catalog; /* if the profile needs it */
    struct planned_file file;
};

struct new_plan {
    ARRAY_OF(struct transition) transitions;
    const struct catalog *notes[STEERING_NOTES]; /* NULL unless they are new */
    const struct catalog *outcomes;              /* the selectors' notes, new or not */
    string_array warnings;
    uint32_t selection;
    uint32_t first_id;
    uint32_t next_id;
    byte_array reply;
    struct catalog *warning_notes;
};

/* `steered` is the selectors that follow those of the run's start, as wishes_join() gives them. For
 * a pause, only the hooks are planned. Returns NULL, or a message to free. */
char *replanning_make(struct new_plan *plan, struct resident *resident, const char *steered,
                      bool is_pause);

/* Has the profile get these too. */
void replanning_add_warnings(struct new_plan *plan, const string_array *warnings);

/* The plan that takes everything away. */
void replanning_make_empty(struct new_plan *plan, const struct resident *resident);

/* For a stopped process. Leaves out each module that is not mapped from the file that was planned
 * for it, and returns whether there was one. */
bool replanning_drop_stale(struct new_plan *plan, const struct resident *resident);

void replanning_free(struct new_plan *plan);

/* NULL if the module was loaded after the plan was made, or was left out. */
const struct transition *replanning_find(const struct new_plan *plan,
                                         const struct resident_module *module);

/* What the module will have once the plan is in force. NULL for its original code. */
const struct layout *replanning_layout(const struct new_plan *plan, struct resident *resident,
                                       const struct resident_module *module);

#endif
