/* Runs the helper of protocol.h, unseen by the program. */
#ifndef PRELOAD_LIBRARY_HELPER_H
#define PRELOAD_LIBRARY_HELPER_H

#include "preload/protocol.h"

#include <stdbool.h>
#include <stddef.h>

struct helper_request {
    const char *verb;
    int error_descriptor; /* becomes its standard error, or -1 */
    uint32_t first_id;
    uint32_t module_count;
    const char *const *module_arguments; /* two for each */
};

/* Finds the `probe` command from the library's path, and keeps the variables that it needs: the
 * program may change its environment, or write over it. Returns the command's path, or NULL. */
const char *helper_prepare(const char *library_path, const char *command, char *const *environment);
void helper_join(const char *join_setting);

/* Returns the first message, or NULL if the helper did not get to a last one. The reply stays. */
const struct message *helper_run(const struct helper_request *request);

static inline const struct message *message_next(const struct message *message)
{
    const uint64_t padded = (message->size + MESSAGE_ALIGNMENT - 1) / MESSAGE_ALIGNMENT;
    return message + 1 + padded * (MESSAGE_ALIGNMENT / sizeof *message);
}

static inline bool message_is_last(const struct message *message)
{
    return message->type == MESSAGE_END || message->type == MESSAGE_DECLINED;
}

#endif
