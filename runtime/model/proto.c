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

Stored__Machine *proto_machine(struct obstack *memory, const struct machine *machine,
                               const char *architecture)
{
    Stored__Machine *stored = PROTO_NEW(memory, machine);
    stored->host = proto_text(memory, machine->host, sizeof machine->host);
    stored->kernel = proto_text(memory, machine->kernel, sizeof machine->kernel);
    stored->cpu = proto_text(memory, machine->cpu, sizeof machine->cpu);
    stored->architecture = proto_text(memory, architecture, SIZE_MAX);
    stored->cpu_count = machine->cpu_count;
    stored->started_at_s = machine->started_at;
    stored->running_ns = machine->load.running_ns;
    stored->waiting_ns = machine->load.waiting_ns;
    stored->preemptions = machine->load.preemptions;
    stored->processes = machine->load.processes;
    stored->lone_processes = machine->load.lone_processes;
    return stored;
}

Stored__Counter *proto_counter(struct obstack *memory, const struct counter_spec *spec)
{
    Stored__Counter *counter = PROTO_NEW(memory, counter);
    counter->name = proto_text(memory, spec->name, sizeof spec->name);
    counter->type = spec->type;
    counter->config = spec->config;
    counter->config1 = spec->config1;
    counter->modes = spec->modes;
    counter->refusal = spec->refusal;
    counter->is_approximate = spec->is_approximate;
    return counter;
}
