/* Builds the helper's reply to a request for plans. */
#ifndef PRELOAD_CLI_REPLY_H
#define PRELOAD_CLI_REPLY_H

#include "patcher/image_builder.h"
#include "preload/protocol.h"

struct plan_request {
    int32_t pid;
    bool is_start;
    struct image_target target;
    uint32_t first_id;
    enum timing timing;
    selector_array *selectors;
    const argument_array *arguments;
    point_array points;
    const char *points_text;
    char **module_arguments; /* as in protocol.h */
    uint32_t module_count;
};

void reply_send(enum message_type type, uint32_t tag, const void *payload, size_t size);

/* Sends an image for each module that can be read, the notes and the end. Adds to `warnings`. */
void reply_send_plans(const struct plan_request *request, string_array *warnings);

#endif
