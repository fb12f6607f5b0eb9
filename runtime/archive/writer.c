#include "runtime/archive/writer.h"

#include "runtime/archive/catalogs.h"
#include "runtime/archive/container.h"
#include "runtime/archive/items.h"
#include "runtime/inside/journal/trace_format.h"

#include <endian.h>
#include <errno.h>

enum {
    BLOCK_BYTES = 1 << 20,
    CHUNKS_WORTH_A_THREAD = 4,
};

struct archive_writer {
    struct recording_sink sink;
    struct container_writer container;
    byte_array items;
    struct trace_file trace_file;
    uint8_t *calls[PARALLEL_WORKER_LIMIT];
    Stored__TraceChunk **chunks; /* those being stored */
    uint64_t reset_at;
    int *error;
};

static void flush(struct archive_writer *writer)
{
    if (writer->items.count)
        container_add(&writer->container, 0, BLOCK_ITEMS, writer->items.items, writer->items.count);
    writer->items.count = 0;
}

static void add_item(struct recording_sink *sink, enum item_kind kind,
                     const ProtobufCMessage *message)
{
    struct archive_writer *writer = (struct archive_writer *)sink;
    const size_t size = protobuf_c_message_get_packed_size(message);
    if (size > LARGEST_BLOCK - 2 * BLOCK_BYTES) {
        container_fail(&writer->container, EFBIG);
        return;
    }
    const struct item_header header = {htole32(kind), htole32((uint32_t)size)};
    bytes_append(&writer->items, &header, sizeof header, 1);
    protobuf_c_message_pack(message, ARRAY_EXTEND(writer->items, (uint32_t)size));
    if (writer->items.count >= BLOCK_BYTES)
        flush(writer);
}

/* It has a block to itself, which is all that a summary reads. */
static void take_program(struct recording_sink *sink, const Stored__Program *program,
                         const struct trace_file *trace_file)
{
    struct archive_writer *writer = (struct archive_writer *)sink;
    Stored__Program changed = *program;
    changed.reset_at = writer->reset_at ? writer->reset_at : program->reset_at;
    writer->trace_file = *trace_file;
    add_item(sink, ITEM_PROGRAM, &changed.base);
    flush(writer);
}

static void take_catalog(struct recording_sink *sink, const struct catalog *catalog)
{
    struct obstack memory;
    proto_begin(&memory);
    add_item(sink, ITEM_CATALOG, &catalogs_store(&memory, catalog)->base);
    proto_end(&memory);
}

static void take_process(struct recording_sink *sink, const Stored__Process *process)
{
    add_item(sink, ITEM_PROCESS, &process->base);
}

/* A chunk that a flight recorder has reached first is left empty. */
static void store_chunk(void *context, uint32_t index, uint32_t worker)
{
    struct archive_writer *writer = context;
    Stored__TraceChunk *chunk = writer->chunks[index];
    if (!chunk->offset || container_has_failed(&writer->container))
        return;
    if (!writer->calls[worker])
        writer->calls[worker] = xmalloc(LARGEST_TRACE_CHUNK);
    uint8_t *calls = writer->calls[worker];
    const enum chunk_outcome outcome = trace_file_load(&writer->trace_file, chunk, calls);
    if (outcome == CHUNK_FAILED)
        container_fail(&writer->container, EIO);
    if (outcome == CHUNK_LOADED)
        chunk->offset = container_add(&writer->container, worker, BLOCK_TRACE, calls, chunk->size);
    else
        chunk->offset = chunk->sequence = chunk->size = 0;
}

static void take_trace(struct recording_sink *sink, Stored__Thread *thread)
{
    struct archive_writer *writer = (struct archive_writer *)sink;
    writer->chunks = thread->trace;
    if (thread->n_trace && !writer->reset_at)
        parallel_each((uint32_t)thread->n_trace, CHUNKS_WORTH_A_THREAD, store_chunk, writer);
}

static void take_thread(struct recording_sink *sink, const Stored__Thread *thread)
{
    Stored__Thread cleared;
    stored__thread__init(&cleared);
    cleared.tid = thread->tid;
    cleared.threads = thread->threads;
    cleared.name = thread->name;
    add_item(sink, ITEM_THREAD,
             ((struct archive_writer *)sink)->reset_at ? &cleared.base : &thread->base);
}

static void end(struct recording_sink *sink)
{
    struct archive_writer *writer = (struct archive_writer *)sink;
    flush(writer);
    *writer->error = container_end(&writer->container);
    free(writer->items.items);
    for (uint32_t i = 0; i < PARALLEL_WORKER_LIMIT; i++)
        free(writer->calls[i]);
    free(writer);
}

/* NOLINTNEXTLINE(readability-non-const-parameter): it is written at the end */
struct recording_sink *archive_writer_begin(int descriptor, uint64_t reset_at, int *error)
{
    struct archive_writer *writer = xmalloc(sizeof *writer);
    *writer = (struct archive_writer){.sink = {.wants_tree = true,
                                               .program = take_program,
                                               .catalog = take_catalog,
                                               .process = take_process,
                                               .trace = take_trace,
                                               .thread = take_thread,
                                               .end = end},
                                      .container = container_begin(descriptor),
                                      .reset_at = reset_at,
                                      .error = error};
    return &writer->sink;
}
