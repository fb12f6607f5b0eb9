/* Runs the helper of protocol.h, unseen by the program. */
#ifndef PRELOAD_LIBRARY_HELPER_H
#define PRELOAD_LIBRARY_HELPER_H

#include "preload/library/interface/protocol.h"

#include <stdbool.h>
#include <stddef.h>

struct helper_request {
    const char *verb;
    int error_descriptor;    /* becomes its standard error, or -1 */
    const char *consequence; /* of a failure; NULL leaves the warning to the report */
    uint32_t module_count;
    const char *const *module_arguments; /* two for each */
};

/* Finds the `probe` command from the library's path, and keeps the variables that it needs: the
 * program may change its environment, or write over it. Returns the command's path, or NULL. */
const char *helper_prepare(const char *library_path, const char *command, char *const *environment);
/* The same for a `probe` that is known. The strings must stay. */
bool helper_prepare_at(const char *probe_command, const char *command, char *const *environment);
void helper_join(const char *join_setting);

/* Returns the first message of a reply that stays, or NULL after a warning. */
const struct message *helper_run(const struct helper_request *request);

#endif
