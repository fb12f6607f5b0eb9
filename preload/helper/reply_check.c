#include "preload/helper/reply_check.h"

#include "patcher/stubs/image_check.h"

struct unread {
    const struct message *next;
    size_t size;
};

/* NULL, and nothing is taken, unless the next message is whole and of that type. */
static const struct message *take(struct unread *unread, enum message_type type)
{
    const struct message *message = unread->next;
    if (unread->size < sizeof *message || message->type != type ||
        message->size > unread->size - sizeof *message)
        return NULL;
    unread->next = message_next(message);
    unread->size -= (size_t)(unread->next - message) * sizeof *message;
    return message;
}

static bool fits_module(const struct message *message, const struct requested_module *module,
                        uint32_t hook_count, uint32_t *next_id)
{
    if (!module->file)
        return false;
    const struct image *image = (const void *)(message + 1);
    struct binary binary;
    const bool fits = !binary_open(&binary, module->file) && binary.dynamic == module->dynamic &&
                      image_is_sound(image, message->size, &binary, hook_count, next_id) &&
                      image->fingerprint == image_fingerprint(image);
    binary_close(&binary);
    return fits;
}

static bool are_notes_sound(const struct message *message)
{
    const struct catalog *notes = (const void *)(message + 1);
    return image_is_catalog_sound(notes, message->size) && !notes->name && !notes->entry_count;
}

bool reply_is_sound(const void *reply, size_t size, const struct plan_request *request,
                    uint32_t hook_count)
{
    if ((uintptr_t)reply % _Alignof(struct message) || size % MESSAGE_ALIGNMENT)
        return false;
    struct unread unread = {reply, size};
    uint32_t next_id = request->first_id;
    for (uint32_t i = 0; i < request->modules.count; i++) {
        const struct message *message = take(&unread, MESSAGE_MODULE);
        if (!message || message->tag != i ||
            !fits_module(message, &request->modules.items[i], hook_count, &next_id))
            return false;
    }
    const struct message *notes = take(&unread, MESSAGE_NOTES);
    const struct message *end = take(&unread, MESSAGE_END);
    return (!notes || are_notes_sound(notes)) && end && end->tag == next_id && !end->size &&
           !unread.size;
}

uint32_t reply_checksum(const void *reply)
{
    uint32_t hashes[2] = {0};
    for (const struct message *message = reply; !message_is_last(message);
         message = message_next(message)) {
        const struct image *image = (const void *)(message + 1);
        const uint64_t size =
            message->type == MESSAGE_MODULE ? image->ranges.offset : message->size;
        hashes[1] = image_hash((const uint8_t *)message, (uint32_t)(sizeof *message + size));
        hashes[0] = image_hash((const uint8_t *)hashes, sizeof hashes);
    }
    return hashes[0];
}
