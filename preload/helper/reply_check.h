/* Checks a reply from the plan cache against the request, before anything acts on it. */
#ifndef PRELOAD_HELPER_REPLY_CHECK_H
#define PRELOAD_HELPER_REPLY_CHECK_H

#include "preload/helper/reply.h"

/* True if it is a sound image for each module in turn, perhaps notes, and the end. */
bool reply_is_sound(const void *reply, size_t size, const struct plan_request *request,
                    uint32_t hook_count);

/* Of a sound reply. It leaves out what the images' fingerprints cover, which is most of it. */
uint32_t reply_checksum(const void *reply);

#endif
