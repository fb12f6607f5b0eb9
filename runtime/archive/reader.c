#include "runtime/archive/reader.h"

#include "runtime/archive/catalogs.h"
#include "runtime/archive/container.h"
#include "runtime/archive/items.h"

#include <endian.h>
#include <stdio.h>
#include <string.h>

static const char senseless[] = "an item makes no sense";

struct archive_reader {
    struct container_reader container;
    struct recording_sink *sink;
    Stored__Program *program;
    ARRAY_OF(struct catalog *) catalogs;
    bool is_process_wanted;
};

static enum chunk_outcome load_chunk(int descriptor, const Stored__TraceChunk *chunk,
                                     uint8_t *calls)
{
    struct container_reader container = {.descriptor = descriptor};
    struct block block;
    const bool is_loaded = container_block_at(&container, chunk->offset, &block) &&
                           block.kind == BLOCK_TRACE && block.size == chunk->size &&
                           container_unpack(&container, &block, calls);
    container_close(&container);
    return is_loaded ? CHUNK_LOADED : CHUNK_FAILED;
}

static bool read_program(struct archive_reader *reader, const uint8_t *data, size_t size)
{
    if (reader->program || !(reader->program = stored__program__unpack(NULL, size, data)) ||
        !(reader->program->ns_per_tick >= 0 && reader->program->ns_per_tick <= LONGEST_TICK_NS))
        return false;
    if (reader->sink)
        reader->sink->program(
            reader->sink, reader->program,
            &(struct trace_file){reader->container.descriptor, false, load_chunk});
    return true;
}

static bool read_catalog(struct archive_reader *reader, const uint8_t *data, size_t size)
{
    Stored__Catalog *stored = stored__catalog__unpack(NULL, size, data);
    struct catalog *catalog = stored ? catalogs_load(stored) : NULL;
    stored__catalog__free_unpacked(stored, NULL);
    if (!catalog)
        return false;
    ARRAY_PUSH(reader->catalogs, catalog);
    reader->sink->catalog(reader->sink, catalog);
    return true;
}

static bool read_process(struct archive_reader *reader, const uint8_t *data, size_t size)
{
    struct recording_sink *sink = reader->sink;
    Stored__Process *process =
        reader->program->ns_per_tick > 0 ? stored__process__unpack(NULL, size, data) : NULL;
    if (!process)
        return false;
    reader->is_process_wanted = !sink->wants_process || sink->wants_process(sink, process);
    if (reader->is_process_wanted)
        sink->process(sink, process);
    stored__process__free_unpacked(process, NULL);
    return true;
}

static bool read_thread(struct archive_reader *reader, const uint8_t *data, size_t size)
{
    Stored__Thread *thread = stored__thread__unpack(NULL, size, data);
    if (!thread)
        return false;
    if (reader->sink->trace)
        reader->sink->trace(reader->sink, thread);
    reader->sink->thread(reader->sink, thread);
    stored__thread__free_unpacked(thread, NULL);
    return true;
}

/* Without a sink, only the program is read. */
static bool read_item(struct archive_reader *reader, uint32_t kind, const uint8_t *data,
                      size_t size)
{
    if (kind == ITEM_PROGRAM)
        return read_program(reader, data, size);
    if (!reader->program || !reader->sink)
        return false;
    if (kind == ITEM_CATALOG)
        return read_catalog(reader, data, size);
    if (kind == ITEM_PROCESS)
        return read_process(reader, data, size);
    return kind == ITEM_THREAD && (!reader->is_process_wanted || read_thread(reader, data, size));
}

static bool read_items(struct archive_reader *reader, const uint8_t *at, const uint8_t *end)
{
    for (struct item_header header; at < end; at += le32toh(header.size)) {
        if ((size_t)(end - at) < sizeof header)
            return false;
        memcpy(&header, at, sizeof header);
        at += sizeof header;
        if (le32toh(header.size) > (size_t)(end - at) ||
            !read_item(reader, le32toh(header.kind), at, le32toh(header.size)))
            return false;
    }
    return true;
}

static void read_block(struct archive_reader *reader, const struct block *block)
{
    uint8_t *items = xmalloc(block->size + 1);
    if (container_unpack(&reader->container, block, items) &&
        !read_items(reader, items, items + block->size))
        reader->container.damage = senseless;
    free(items);
}

static const char *finish(struct archive_reader *reader)
{
    const bool has_program = reader->program != NULL;
    ARRAY_EACH (catalog, reader->catalogs)
        free(*catalog);
    free(reader->catalogs.items);
    stored__program__free_unpacked(reader->program, NULL);
    container_close(&reader->container);
    return reader->container.damage || has_program ? reader->container.damage : "it has no program";
}

const char *archive_read(int descriptor, struct recording_sink *sink)
{
    struct archive_reader reader = {.container = {.descriptor = descriptor}, .sink = sink};
    container_verify(&reader.container);
    for (struct block block = {0}; container_next(&reader.container, &block);)
        if (block.kind != BLOCK_TRACE)
            read_block(&reader, &block);
    sink->end(sink);
    return finish(&reader);
}

const char *archive_summarise(int descriptor, struct recording_summary *summary)
{
    struct archive_reader reader = {.container = {.descriptor = descriptor}};
    struct block block = {0};
    if (container_next(&reader.container, &block))
        read_block(&reader, &block);
    const Stored__Program *program = reader.program;
    if (program) {
        *summary = (struct recording_summary){.started_ns = program->started_ns,
                                              .wall_ns = program->wall_ns,
                                              .reset_at = program->reset_at,
                                              .has_cycle_clock = program->has_cycle_clock,
                                              .is_archive = true};
        snprintf(summary->host, sizeof summary->host, "%s",
                 program->machine ? program->machine->host : "");
    }
    return finish(&reader);
}
