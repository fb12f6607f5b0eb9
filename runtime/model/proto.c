#include "runtime/model/proto.h"

#include "runtime/support/names.h"

#include <string.h>

enum {
    CHUNK_BYTES = 64 * 1024,
    FIRST_CAPACITY = 4,
};

static void *allocate_chunk(long size)
{
    return xmalloc((size_t)size);
}

void proto_begin(struct obstack *memory)
{
    obstack_specify_allocation(memory, CHUNK_BYTES, 0, allocate_chunk, free);
}

void proto_end(struct obstack *memory)
{
    obstack_free(memory, NULL);
}

void *proto_allocate(struct obstack *memory, size_t size)
{
    if (size > INT32_MAX / 2)
        xmalloc_failed(size);
    return obstack_alloc(memory, (int)size);
}

void *proto_new(struct obstack *memory, const ProtobufCMessageDescriptor *descriptor)
{
    void *message = proto_allocate(memory, descriptor->sizeof_message);
    protobuf_c_message_init(descriptor, message);
    return message;
}

/* The capacity is not kept: it is the count, rounded up to a power of two. */
void *proto_lengthen(struct obstack *memory, void *items, size_t count, size_t item_size)
{
    if (!count)
        return proto_allocate(memory, FIRST_CAPACITY * item_size);
    if (count < FIRST_CAPACITY || count & (count - 1))
        return items;
    return memcpy(proto_allocate(memory, 2 * count * item_size), items, count * item_size);
}

char *proto_text(struct obstack *memory, const char *text, size_t limit)
{
    char *raw = xstrndup(text, strnlen(text, limit));
    char *printable = name_printable(raw);
    char *copy = (char *)proto_bytes(memory, printable, strlen(printable) + 1).data;
    free(printable);
    free(raw);
    return copy;
}

ProtobufCBinaryData proto_bytes(struct obstack *memory, const void *data, size_t size)
{
    return (ProtobufCBinaryData){size,
                                 size ? memcpy(proto_allocate(memory, size), data, size) : NULL};
}
