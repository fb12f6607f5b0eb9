/* Searches code that is not decoded for bytes that could refer to traced code. */
#include "patcher/arch/arch.h"
#include "patcher/arch/x86_64/doors.h"

#include <emmintrin.h>
#include <string.h>

enum {
    OPCODE_CALL = 0xe8,
    OPCODE_JUMP = 0xe9,
    OPCODE_LEA = 0x8d,
    SCAN_WIDTH = 64,
    VECTOR_BYTES = 16,
    FILTER_SHIFT = 6,
};

static bool may_read_flags(const uint8_t *code)
{
    code += (code[0] & 0xf0) == 0x40;
    const uint8_t row = code[0] == 0x0f ? code[1] >> 4 : 0;
    return code[0] >> 4 == 7 || code[0] >> 4 == 1 || code[0] == 0x9c || code[0] == 0x9f ||
           row == 4 || row == 8 || row == 9 || (code[0] == 0x83 && (code[1] & 0x30) == 0x10);
}

/* `field` is at `address`, and may be the displacement of a call, jump or lea. */
static void check_candidate(struct module *module, const uint8_t *field, uint32_t address,
                            uint32_t available)
{
    uint32_t displacement = 0;
    memcpy(&displacement, field, sizeof displacement);
    const uint32_t target = address + 4 + displacement;
    const struct region *region = module_region_at(module, target);
    if (!region || !region->trace.is_traced)
        return;
    if (target == region->start && field[-2] != OPCODE_LEA &&
        !(field[-1] == OPCODE_CALL && available >= 8 && may_read_flags(field + 4)))
        return;
    struct region *source = module_region_at(module, address);
    if (source)
        arch_decode_region(0, module, source);
    else
        module_pin(module, target, MARK_PINNED); /* from code that has no name and no FDE */
}

static __m128i equals(__m128i bytes, uint8_t mask, uint8_t value)
{
    return _mm_cmpeq_epi8(_mm_and_si128(bytes, _mm_set1_epi8((char)mask)),
                          _mm_set1_epi8((char)value));
}

/* A bit for each of 64 places where the two bytes before could end an opcode that takes one. */
static uint64_t find_fields(const uint8_t *bytes)
{
    uint64_t found = 0;
    for (int at = 0; at < SCAN_WIDTH; at += VECTOR_BYTES) {
        const __m128i first = _mm_loadu_si128((const void *)(bytes + at - 2));
        const __m128i second = _mm_loadu_si128((const void *)(bytes + at - 1));
        const __m128i call_or_jump = equals(second, 0xfe, OPCODE_CALL);
        const __m128i branch = _mm_and_si128(equals(first, 0xff, 0x0f), equals(second, 0xf0, 0x80));
        const __m128i lea =
            _mm_and_si128(equals(first, 0xff, OPCODE_LEA), equals(second, 0xc7, 0x05));
        const __m128i any = _mm_or_si128(call_or_jump, _mm_or_si128(branch, lea));
        found |= (uint64_t)(uint32_t)_mm_movemask_epi8(any) << at;
    }
    return found;
}

/* The same for an address as a constant: mov to a 32-bit register, and cmp with a 64-bit one. */
static uint64_t find_constants(const uint8_t *bytes)
{
    uint64_t found = 0;
    for (int at = 0; at < SCAN_WIDTH; at += VECTOR_BYTES) {
        const __m128i first = _mm_loadu_si128((const void *)(bytes + at - 2));
        const __m128i second = _mm_loadu_si128((const void *)(bytes + at - 1));
        const __m128i compare =
            _mm_and_si128(equals(first, 0xff, 0x81), equals(second, 0xf8, 0xf8));
        const __m128i compare_rax =
            _mm_and_si128(equals(first, 0xff, 0x48), equals(second, 0xff, 0x3d));
        const __m128i any =
            _mm_or_si128(equals(second, 0xf8, 0xb8), _mm_or_si128(compare, compare_rax));
        found |= (uint64_t)(uint32_t)_mm_movemask_epi8(any) << at;
    }
    return found;
}

/* `field` is at `address`, and may be a constant that is the address of traced code. */
static void check_constant(struct module *module, const bool *filter, const uint8_t *field,
                           uint32_t address)
{
    uint32_t constant = 0;
    memcpy(&constant, field, sizeof constant);
    const uint32_t target = binary_address(&module->binary, constant);
    if (target == NO_ADDRESS || !filter[target >> FILTER_SHIFT])
        return;
    struct region *source = module_region_at(module, address);
    if (source)
        arch_decode_region(0, module, source);
}

/* A flag for each small block of the module that holds traced code, and a clear one at the end. */
static bool *make_filter(const struct module *module)
{
    bool *filter = xcalloc((module->binary.span >> FILTER_SHIFT) + 2, sizeof *filter);
    ARRAY_EACH (region, module->regions)
        for (uint32_t block = region->start >> FILTER_SHIFT;
             region->trace.is_traced && block <= (region->start + region->size) >> FILTER_SHIFT;
             block++)
            filter[block] = true;
    return filter;
}

static void scan(struct module *module, const bool *filter, uint32_t start, uint32_t end)
{
    const uint32_t outside = (module->binary.span >> FILTER_SHIFT) + 1;
    const uint8_t *code = binary_bytes(&module->binary, start, NULL);
    for (uint32_t at = 1; at + 4 <= end - start; at += SCAN_WIDTH) {
        const uint32_t available = end - start - at;
        const uint8_t *bytes = code + at;
        uint8_t edge[2 + 2 * SCAN_WIDTH];
        if (at == 1 || available < 2 * SCAN_WIDTH) {
            memset(edge, 0, sizeof edge);
            memcpy(edge + 1, bytes - 1,
                   1 + (available < 2 * SCAN_WIDTH ? available : 2 * SCAN_WIDTH));
            bytes = edge + 2;
        }
        for (uint64_t found = find_fields(bytes); found; found &= found - 1) {
            const uint32_t place = (uint32_t)__builtin_ctzll(found);
            uint32_t displacement = 0;
            memcpy(&displacement, bytes + place, sizeof displacement);
            const uint32_t block = (start + at + place + 4 + displacement) >> FILTER_SHIFT;
            if (filter[block < outside ? block : outside] && place + 4 <= available)
                check_candidate(module, bytes + place, start + at + place, available - place);
        }
        for (uint64_t found = module->binary.is_fixed ? find_constants(bytes) : 0; found;
             found &= found - 1) {
            const uint32_t place = (uint32_t)__builtin_ctzll(found);
            if (place + 4 <= available)
                check_constant(module, filter, bytes + place, start + at + place);
        }
    }
}

/* Short jumps out of code that has no name and no FDE. */
static void scan_short_jumps(const struct module *module, uint32_t start, uint32_t end)
{
    const uint8_t *code = binary_bytes(&module->binary, start, NULL);
    for (uint32_t at = 0; at + 2 <= end - start; at++) {
        if (at == SHORT_JUMP_REACH && end - start > 2 * SHORT_JUMP_REACH)
            at = end - start - SHORT_JUMP_REACH;
        const uint32_t target = start + at + 2 + (uint32_t)((code[at + 1] ^ 0x80) - 0x80);
        if ((code[at] == 0xeb || code[at] >> 4 == 7) && (target < start || target >= end))
            module_pin(module, target, MARK_PINNED);
    }
}

static void scan_section(struct module *module, const bool *filter,
                         const struct code_section *section)
{
    const uint32_t end = section->start + section->size;
    const struct region *last = module->regions.items + module->regions.count;
    uint32_t unread = section->start;
    for (const struct region *region = module_region_from(module, section->start);
         region < last && region->start < end; region++) {
        if (!region->code)
            continue;
        if (unread < region->start)
            scan(module, filter, unread, region->start);
        unread = region->start + region->size + region->gap;
        const uint32_t next = region + 1 < last && region[1].start < end ? region[1].start : end;
        if (unread < next)
            scan_short_jumps(module, unread, next);
    }
    if (unread < end)
        scan(module, filter, unread, end);
}

void arch_find_references(struct module *module)
{
    bool *filter = make_filter(module);
    ARRAY_EACH (section, module->binary.code_sections)
        if (!section->is_plt)
            scan_section(module, filter, section);
    free(filter);
}
