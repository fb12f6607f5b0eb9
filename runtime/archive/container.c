#include "runtime/archive/container.h"

#include "runtime/inside/journal/preamble.h"
#include "runtime/support/progress.h"

#include <endian.h>
#include <errno.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

enum {
    /* The program waits at its exit meanwhile. A trace is large, and gains little from more. */
    ITEMS_LEVEL = 3,
    TRACE_LEVEL = 1,
    PIECE_BYTES = 256 * 1024,
};

struct block_header {
    uint32_t kind;
    uint32_t stored_size;
    uint32_t size;
};

static void put(struct container_writer *writer, const void *data, size_t size)
{
    writer->checksum = (uint32_t)crc32_z(writer->checksum, data, size);
    writer->size += size;
    for (size_t done = 0; done < size && !writer->error;) {
        const ssize_t written = write(writer->descriptor, (const char *)data + done, size - done);
        writer->error = written < 0 ? errno : 0;
        done += (size_t)written;
    }
}

struct container_writer container_begin(int descriptor)
{
    struct container_writer writer = {.descriptor = descriptor, .lock = PTHREAD_MUTEX_INITIALIZER};
    struct preamble preamble = {.version = htole32(PROFILE_VERSION)};
    memcpy(preamble.magic, ARCHIVE_MAGIC, sizeof preamble.magic);
    put(&writer, &preamble, sizeof preamble);
    return writer;
}

void container_fail(struct container_writer *writer, int error)
{
    pthread_mutex_lock(&writer->lock);
    writer->error = writer->error ? writer->error : error;
    pthread_mutex_unlock(&writer->lock);
}

bool container_has_failed(struct container_writer *writer)
{
    pthread_mutex_lock(&writer->lock);
    const bool has_failed = writer->error != 0;
    pthread_mutex_unlock(&writer->lock);
    return has_failed;
}

/* Leaves the block, with its header, in the packer's buffer. */
static bool pack(struct block_packer *packer, enum block_kind kind, const void *data, size_t size)
{
    if (!packer->compressor && !(packer->compressor = ZSTD_createCCtx()))
        return false;
    struct block_header header = {htole32(kind), 0, htole32((uint32_t)size)};
    const size_t room = ZSTD_compressBound(size);
    packer->buffer.count = 0;
    uint8_t *block = ARRAY_EXTEND(packer->buffer, (uint32_t)(sizeof header + room));
    const size_t stored_size =
        ZSTD_compressCCtx(packer->compressor, block + sizeof header, room, data, size,
                          kind == BLOCK_TRACE ? TRACE_LEVEL : ITEMS_LEVEL);
    if (ZSTD_isError(stored_size))
        return false;
    header.stored_size = htole32((uint32_t)stored_size);
    memcpy(block, &header, sizeof header);
    packer->buffer.count = (uint32_t)(sizeof header + stored_size);
    return true;
}

uint64_t container_add(struct container_writer *writer, uint32_t worker, enum block_kind kind,
                       const void *data, size_t size)
{
    struct block_packer *packer = &writer->packers[worker];
    if (!pack(packer, kind, data, size)) {
        container_fail(writer, ENOMEM);
        return 0;
    }
    pthread_mutex_lock(&writer->lock);
    const uint64_t offset = writer->size;
    put(writer, packer->buffer.items, packer->buffer.count);
    pthread_mutex_unlock(&writer->lock);
    return offset;
}

int container_end(struct container_writer *writer)
{
    put(writer, &(struct block_header){htole32(BLOCK_END), htole32(sizeof writer->checksum), 0},
        sizeof(struct block_header));
    put(writer, &(uint32_t){htole32(writer->checksum)}, sizeof writer->checksum);
    for (uint32_t i = 0; i < PARALLEL_WORKER_LIMIT; i++) {
        ZSTD_freeCCtx(writer->packers[i].compressor);
        free(writer->packers[i].buffer.items);
    }
    return writer->error;
}

static bool fail(struct container_reader *reader, const char *damage)
{
    reader->damage = reader->damage ? reader->damage : damage;
    return false;
}

static bool get(struct container_reader *reader, uint64_t offset, void *data, size_t size)
{
    progress_step();
    const ssize_t got =
        offset < INT64_MAX / 2 ? pread(reader->descriptor, data, size, (off_t)offset) : 0;
    return got == (ssize_t)size || fail(reader, got < 0 ? strerror(errno) : "it is truncated");
}

static const uint8_t *get_in_buffer(struct container_reader *reader, uint64_t offset, uint32_t size)
{
    reader->buffer.count = 0;
    uint8_t *data = ARRAY_EXTEND(reader->buffer, size);
    return get(reader, offset, data, size) ? data : NULL;
}

bool container_verify(struct container_reader *reader)
{
    struct {
        struct block_header header;
        uint32_t checksum;
    } end = {0};
    const off_t length = lseek(reader->descriptor, 0, SEEK_END);
    if (length < (off_t)(sizeof(struct preamble) + sizeof end) ||
        !get(reader, (uint64_t)length - sizeof end, &end, sizeof end) ||
        le32toh(end.header.kind) != BLOCK_END)
        return fail(reader, "it is truncated, or its end is not an archive's");
    uLong checksum = 0;
    const uint64_t covered = (uint64_t)length - sizeof end.checksum;
    for (uint64_t offset = 0; offset < covered; offset += PIECE_BYTES) {
        const uint32_t size =
            covered - offset < PIECE_BYTES ? (uint32_t)(covered - offset) : PIECE_BYTES;
        const uint8_t *piece = get_in_buffer(reader, offset, size);
        if (!piece)
            return false;
        checksum = crc32(checksum, piece, size);
    }
    return checksum == le32toh(end.checksum) || fail(reader, "its checksum does not match");
}

bool container_block_at(struct container_reader *reader, uint64_t offset, struct block *block)
{
    struct block_header header;
    if (!get(reader, offset, &header, sizeof header))
        return false;
    *block = (struct block){le32toh(header.kind), offset, le32toh(header.stored_size),
                            le32toh(header.size)};
    const bool is_sound =
        block->size <= LARGEST_BLOCK && block->stored_size <= ZSTD_compressBound(block->size);
    return is_sound || fail(reader, "a block has an impossible size");
}

bool container_next(struct container_reader *reader, struct block *block)
{
    const uint64_t offset = block->offset
                                ? block->offset + sizeof(struct block_header) + block->stored_size
                                : sizeof(struct preamble);
    return !reader->damage && container_block_at(reader, offset, block) && block->kind != BLOCK_END;
}

bool container_unpack(struct container_reader *reader, const struct block *block, void *data)
{
    if (!reader->decompressor && !(reader->decompressor = ZSTD_createDCtx()))
        xmalloc_failed(block->size);
    const uint8_t *stored =
        get_in_buffer(reader, block->offset + sizeof(struct block_header), block->stored_size);
    return stored && (ZSTD_decompressDCtx(reader->decompressor, data, block->size, stored,
                                          block->stored_size) == block->size ||
                      fail(reader, "a block cannot be unpacked"));
}

void container_close(struct container_reader *reader)
{
    ZSTD_freeDCtx(reader->decompressor);
    free(reader->buffer.items);
}
