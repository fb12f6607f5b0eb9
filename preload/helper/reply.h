/* Builds the reply to a request for plans: for the helper, and for steering a live process. */
#ifndef PRELOAD_HELPER_REPLY_H
#define PRELOAD_HELPER_REPLY_H

#include "patcher/stubs/catalog_builder.h"
#include "patcher/stubs/image_builder.h"
#include "preload/helper/wishes.h"
#include "preload/library/interface/protocol.h"

struct requested_module {
    char *path;       /* that names it */
    char *file;       /* to read it from; NULL if it is gone */
    uint64_t dynamic; /* the ELF address of its dynamic section */
    bool is_program;
    catalog_array known; /* that the process already has for it; they are not owned */
};

struct plan_request {
    struct image_target target;
    uint32_t first_id;
    bool is_for_live_process;
    bool avoids_cache;
    struct wishes *wishes;
    ARRAY_OF(struct requested_module) modules;
};

static inline void reply_add_message(byte_array *reply, enum message_type type, uint32_t tag,
                                     const void *payload, size_t size)
{
    bytes_append(reply, &(struct message){type, tag, size}, sizeof(struct message), 1);
    bytes_append(reply, payload, size, 1);
    bytes_append(reply, NULL, 0, MESSAGE_ALIGNMENT);
}

void reply_send(enum message_type type, uint32_t tag, const void *payload, size_t size);

/* Messages with an image for each module that can be read, the notes and the end. They are
 * valid until the next call. Adds to `warnings`. */
const void *reply_plan(const struct plan_request *request, string_array *warnings, size_t *size);

void reply_free_request(struct plan_request *request);

#endif
