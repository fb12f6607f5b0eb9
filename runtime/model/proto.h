/* Builds the messages of a recording in an obstack, which frees them all at once. */
#ifndef RUNTIME_MODEL_PROTO_H
#define RUNTIME_MODEL_PROTO_H

#include "runtime/inside/journal/counter.h"
#include "runtime/inside/journal/machine.h"
#include "runtime/model/recording.h"
#include "runtime/support/array.h"

#include <obstack.h>

#define PROTO_NEW(memory, name) proto_new(memory, &stored__##name##__descriptor)

#define PROTO_PUSH(memory, message, field, item)                                                   \
    ((message)->field = proto_lengthen(memory, (message)->field, (message)->n_##field,             \
                                       sizeof(__typeof__(*(message)->field))),                     \
     (message)->field[(message)->n_##field++] = (item))

void proto_begin(struct obstack *memory);
void proto_end(struct obstack *memory);

void *proto_allocate(struct obstack *memory, size_t size);
void *proto_new(struct obstack *memory, const ProtobufCMessageDescriptor *descriptor);
/* Makes room for one more of `count` items. */
void *proto_lengthen(struct obstack *memory, void *items, size_t count, size_t item_size);
/* A printable copy of up to `limit` bytes. */
char *proto_text(struct obstack *memory, const char *text, size_t limit);
ProtobufCBinaryData proto_bytes(struct obstack *memory, const void *data, size_t size);

Stored__Machine *proto_machine(struct obstack *memory, const struct machine *machine,
                               const char *architecture);
Stored__Counter *proto_counter(struct obstack *memory, const struct counter_spec *spec);

#endif
