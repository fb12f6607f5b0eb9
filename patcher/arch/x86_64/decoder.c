/* Decodes x86-64 with Capstone, which nothing else sees.
 * An instruction's `encoding` is the offset of its ModRM byte, or 0. */
#include "patcher/arch/arch.h"

#include "patcher/arch/x86_64/shape.h"
#include "runtime/support/parallel.h"

#include <string.h>

enum {
    /* In a trie entry: the rest is an index into `shapes`. Otherwise it is one into `nodes`. */
    ENTRY_IS_SHAPE = 1 << 30,
    /* Past this, shapes are decoded every time. Only data taken for code gets that far. */
    NODE_LIMIT = 16 * 1024,
};

struct trie_node {
    uint32_t entries[256];
};

/* Remembers shapes by their leading bytes. No shape's bytes begin those of another. */
struct decoder {
    struct shape_reader *reader;
    ARRAY_OF(struct trie_node) nodes;
    ARRAY_OF(struct shape) shapes;
    ARRAY_OF(struct instruction) scratch;
} __attribute__((aligned(64)));

static struct decoder decoders[PARALLEL_WORKER_LIMIT];

static void remember(struct decoder *decoder, const uint8_t *bytes, const struct shape *shape)
{
    uint32_t node = 0;
    for (uint32_t i = 0; i + 1 < shape->key_length; i++) {
        uint32_t next = decoder->nodes.items[node].entries[bytes[i]];
        if (!next) {
            if (decoder->nodes.count == NODE_LIMIT)
                return;
            next = decoder->nodes.items[node].entries[bytes[i]] = decoder->nodes.count;
            ARRAY_PUSH(decoder->nodes, (struct trie_node){0});
        }
        node = next;
    }
    uint32_t *entry = &decoder->nodes.items[node].entries[bytes[shape->key_length - 1]];
    if (!*entry) {
        *entry = ENTRY_IS_SHAPE | decoder->shapes.count;
        ARRAY_PUSH(decoder->shapes, *shape);
    }
}

static struct shape learn(struct decoder *decoder, const uint8_t *bytes)
{
    struct shape shape;
    if (!shape_read(decoder->reader, bytes, &shape))
        return (struct shape){.length = UINT8_MAX};
    remember(decoder, bytes, &shape);
    return shape;
}

static inline struct shape find_shape(struct decoder *decoder, const uint8_t *bytes)
{
    uint32_t entry = decoder->nodes.items[0].entries[bytes[0]];
    for (uint32_t i = 1; entry && !(entry & ENTRY_IS_SHAPE); i++)
        entry = decoder->nodes.items[entry].entries[bytes[i]];
    return entry ? decoder->shapes.items[entry - ENTRY_IS_SHAPE] : learn(decoder, bytes);
}

static struct decoder *decoder_for(uint32_t worker)
{
    struct decoder *decoder = &decoders[worker];
    if (!decoder->reader) {
        decoder->reader = shape_reader_create();
        ARRAY_PUSH(decoder->nodes, (struct trie_node){0});
    }
    return decoder;
}

static inline void read_one(struct decoder *decoder, const struct binary *binary,
                            const uint8_t *bytes, uint32_t available, uint32_t address,
                            struct instruction *instruction)
{
    const struct shape shape = find_shape(decoder, bytes);
    if (shape.length > available || shape.length > LONGEST_INSTRUCTION) {
        *instruction = (struct instruction){.address = address,
                                            .target = NO_ADDRESS,
                                            .length = 1,
                                            .kind = KIND_INVALID,
                                            .traits = TRAIT_IMMOVABLE};
        return;
    }
    int32_t value = 0;
    memcpy(&value, bytes + shape.value, sizeof value);
    if (shape.value_size == 1)
        value = (int32_t)((uint32_t)value << 24) >> 24;
    uint16_t traits = shape.traits;
    uint32_t target = NO_ADDRESS;
    if (traits & TRAIT_PC_RELATIVE || shape.kind == KIND_CALL || shape.kind == KIND_BRANCH ||
        shape.kind == KIND_JUMP)
        target = address + shape.length + (uint32_t)value;
    else if (traits & TRAIT_ABSOLUTE && binary->is_fixed)
        target = binary_address(binary, (uint32_t)value);
    if (target == NO_ADDRESS)
        traits &= (uint16_t)~TRAIT_ABSOLUTE;
    if (value >= 0)
        traits &= (uint16_t)~TRAIT_RED_ZONE;
    *instruction = (struct instruction){.address = address,
                                        .target = target,
                                        .traits = traits,
                                        .length = shape.length,
                                        .kind = shape.kind,
                                        .encoding = shape.modrm,
                                        .operand = shape.operand};
}

void arch_decode(uint32_t worker, const struct binary *binary, const uint8_t *bytes,
                 uint32_t available, uint32_t address, struct instruction *instruction)
{
    uint8_t padded[SHAPE_LOOKAHEAD] = {0};
    memcpy(padded, bytes, available < sizeof padded ? available : sizeof padded);
    read_one(decoder_for(worker), binary, padded, available, address, instruction);
}

void arch_decode_region(uint32_t worker, const struct module *module, struct region *region)
{
    if (region->code)
        return;
    struct decoder *decoder = decoder_for(worker);
    const struct binary *binary = &module->binary;
    uint32_t readable = 0;
    const uint8_t *bytes = binary_bytes(binary, region->start, &readable);
    decoder->scratch.count = 0;
    struct instruction *first = ARRAY_EXTEND(decoder->scratch, region->size);
    struct instruction *next = first;
    for (uint32_t at = 0; at < region->size; at += next++->length) {
        if (readable - at >= SHAPE_LOOKAHEAD)
            read_one(decoder, binary, bytes + at, region->size - at, region->start + at, next);
        else
            arch_decode(worker, binary, bytes + at, region->size - at, region->start + at, next);
        if (module->has_markers && next->kind == KIND_FILLER && next->length == 1)
            next->traits |= TRAIT_IMMOVABLE;
    }
    region_keep_code(region, first, (uint32_t)(next - first));
    region_check_gap(region, binary, arch_decode, worker);
}
