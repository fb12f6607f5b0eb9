/* An archive as bytes: a preamble, compressed blocks, and a checksum of all of it.
 * docs/profile-format.md has the layout. */
#ifndef RUNTIME_ARCHIVE_CONTAINER_H
#define RUNTIME_ARCHIVE_CONTAINER_H

#include "runtime/support/array.h"
#include "runtime/support/parallel.h"

#include <pthread.h>
#include <stdbool.h>
#include <zstd.h>

/* Four letters, as a little-endian number. */
enum block_kind {
    BLOCK_ITEMS = 0x4d455449, /* ITEM */
    BLOCK_TRACE = 0x4c4c4143, /* CALL */
    BLOCK_END = 0x204d5553,   /* SUM */
};

enum {
    LARGEST_BLOCK = 1 << 29
};

struct container_writer {
    int descriptor;
    int error; /* the first errno value */
    uint64_t size;
    uint32_t checksum;
    pthread_mutex_t lock; /* for all of the above */
    struct block_packer {
        ZSTD_CCtx *compressor;
        byte_array buffer;
    } packers[PARALLEL_WORKER_LIMIT];
};

struct container_writer container_begin(int descriptor);
/* Returns where the block is. Different workers may add blocks at the same time. */
uint64_t container_add(struct container_writer *writer, uint32_t worker, enum block_kind kind,
                       const void *data, size_t size);
/* Nothing more is written after this. */
void container_fail(struct container_writer *writer, int error);
bool container_has_failed(struct container_writer *writer);
/* Returns 0 or an errno value. */
int container_end(struct container_writer *writer);

struct container_reader {
    int descriptor;
    const char *damage; /* the first thing found wrong */
    ZSTD_DCtx *decompressor;
    byte_array buffer;
};

struct block {
    enum block_kind kind;
    uint64_t offset;
    uint32_t stored_size;
    uint32_t size;
};

/* Reads all of the file. A block is only to be trusted after this. */
bool container_verify(struct container_reader *reader);
/* The block after `block`, or with zeros the first. Returns false at the end. */
bool container_next(struct container_reader *reader, struct block *block);
bool container_block_at(struct container_reader *reader, uint64_t offset, struct block *block);
/* `data` has room for the block's size. */
bool container_unpack(struct container_reader *reader, const struct block *block, void *data);
void container_close(struct container_reader *reader);

#endif
