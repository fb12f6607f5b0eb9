/* Where a stopped thread must go on once a module's patches have changed.
 *
 * A patch covers instructions that then run in a stub, and an old stub jumps back to code that new
 * patches may cover. At an instruction of the program's own there is an equivalent place under any
 * plan. In the middle of a probe there is none, and the thread has to run a little further.
 * Return addresses need no care: no plan covers one. */
#ifndef PRELOAD_STEERING_PLACES_H
#define PRELOAD_STEERING_PLACES_H

#include "preload/steering/replanning.h"

enum verdict {
    VERDICT_STAYS,
    VERDICT_MOVES,
    VERDICT_SHOULD_WAIT, /* it comes to no harm, but may yet record for a probe that is gone */
    VERDICT_MUST_WAIT,
};

struct place {
    enum verdict verdict;
    /* For a move */
    uintptr_t module;
    uint32_t offset;
    bool is_in_stub;
};

struct place_rules {
    struct resident *resident;
    const struct new_plan *plan;
};

struct place places_judge(const struct place_rules *rules, uintptr_t address);

/* For an interrupted slow path, by the stack that leads back to its stub. */
enum verdict places_judge_slow_path(const struct place_rules *rules, uintptr_t stack);

bool places_is_in_library(const struct control *control, uintptr_t address);

/* The address to move to, once the plan is in force. 0 if the module has not taken it. */
uintptr_t places_destination(struct remote *remote, const struct place *place);

#endif
