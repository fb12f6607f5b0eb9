/* An image is a finished plan for one module: all that the live process needs to patch it.
 *
 * It holds no pointers, and is valid wherever the module and the arena of stubs are loaded, so it
 * can cross a pipe, sit in a cache, and be applied again after dlclose and dlopen. */
#ifndef PATCHER_INSIDE_FORMAT_IMAGE_H
#define PATCHER_INSIDE_FORMAT_IMAGE_H

#include "runtime/inside/journal/stub_abi.h"

/* Where an array is, counted from the start of the image. */
struct image_part {
    uint32_t offset;
    uint32_t count;
};

/* A fixup is an arena offset, shifted left by FIXUP_KIND_BITS, and one of these. */
enum fixup_kind {
    FIXUP_MODULE_DISTANCE, /* 32 bits, of data or of an instruction: add the module's address less
                              the arena's */
    FIXUP_MODULE_ADDRESS,  /* 64 bits: add the module's address */
    FIXUP_ARENA_ADDRESS,   /* 64 bits: add the arena's address */
    FIXUP_SLOW_PATH,       /* 64 bits: add slow_path_trampoline, and an empty lane to the next 64 */
};

enum {
    FIXUP_KIND_BITS = 2
};

enum patch_kind {
    PATCH_JUMP,       /* to the arena */
    PATCH_SHORT_JUMP, /* to a slot within the module */
    PATCH_RETARGET,   /* aims a jump of the program's at the arena */
    PATCH_CALL,       /* to the arena; it fills its whole length */
    PATCH_SEMAPHORE,  /* adds one to the 16 bits that turn a marker on */
};

struct patch {
    uint32_t address;
    uint32_t target;
    uint32_t group;
    uint8_t kind;
    uint8_t length;
    uint16_t reserved;
};

/* For each code_range. Ranges of one group are patched together or not at all. */
struct range_check {
    uint32_t group; /* the index of one of its ranges */
    uint32_t hash;  /* of its bytes in the file */
};

struct image_segment {
    uint32_t start;
    uint32_t size;
    uint32_t protection;
};

/* A hooked function's address, or a calibration function's arena offset. */
struct image_export {
    uint32_t id;
    uint32_t address;
};

struct image {
    uint64_t origin;
    uint64_t fingerprint; /* of all but the catalog */
    uint32_t size;
    uint32_t span;
    uint32_t unwind_index;      /* arena offset of an .eh_frame_hdr for the stubs */
    uint32_t slot_unwind_index; /* and of one for the jumps that were put in spare bytes */
    struct image_part rows;     /* this one's offset is into the arena */
    struct image_part catalog;  /* bytes */
    struct image_part arena;    /* bytes of a small ELF file */
    struct image_part fixups;   /* uint32_t */
    struct image_part patches;
    struct image_part ranges;
    struct image_part checks;
    struct image_part segments; /* the executable ones */
    struct image_part exports;
};

#define IMAGE_ITEMS(image, part) ((const void *)((const char *)(image) + (image)->part.offset))

/* Tells whether code in memory is what was planned for. */
static inline uint32_t image_hash(const uint8_t *bytes, uint32_t size)
{
    const uint64_t multiplier = UINT64_C(0x9e3779b97f4a7c15);
    uint64_t hash = size;
    uint32_t at = 0;
    for (uint64_t word = 0; at + sizeof word <= size; at += sizeof word) {
        __builtin_memcpy(&word, bytes + at, sizeof word);
        hash = ((hash << 23 | hash >> 41) ^ word) * multiplier;
    }
    for (; at < size; at++)
        hash = ((hash << 23 | hash >> 41) ^ bytes[at]) * multiplier;
    return (uint32_t)(hash >> 32);
}

#endif
