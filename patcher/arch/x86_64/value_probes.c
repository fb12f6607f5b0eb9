/* The instruction sequences that record the program's values: PROBE_ARGS, and points. */
#include "patcher/arch/x86_64/probes.h"

enum {
    SAVED_REGISTERS = RDI + 1
};

/* The depth at which each of the program's registers is saved, or 0 if it is in place. */
struct saved {
    uint32_t depths[SAVED_REGISTERS];
};

static void save(struct writer *writer, struct saved *saved, enum reg reg)
{
    put_push(writer, reg);
    saved->depths[reg] = writer->depth;
}

/* Frees rax, rdx and rcx. */
static struct saved begin(struct writer *writer, struct probe probe)
{
    struct saved saved = {0};
    probes_put_save(writer, probe);
    saved.depths[RAX] = writer->depth - (probe.keeps_flags ? 8 : 0);
    save(writer, &saved, RDX);
    save(writer, &saved, RCX);
    return saved;
}

static void end(struct writer *writer, struct probe probe)
{
    put_pop(writer, RCX);
    put_pop(writer, RDX);
    probes_put_restore(writer, probe);
}

static void put_register(struct writer *writer, const struct saved *saved, uint8_t source)
{
    if (source < SAVED_REGISTERS && saved->depths[source])
        put_with_memory(writer, OP_MOV, BITS_64, RAX,
                        based(RSP, (int32_t)(writer->depth - saved->depths[source])));
    else if (source == RSP)
        put_with_memory(writer, OP_LEA, BITS_64, RAX, based(RSP, (int32_t)writer->depth));
    else
        put_with_register(writer, OP_MOV, RAX, source);
}

static void put_load(struct probe_writer *probes, struct memory memory, uint32_t load_site)
{
    put_with_memory(&probes->writer, OP_LEA, BITS_64, RAX, memory);
    probes_put_slow_call(probes, load_site, SLOW_VALUE);
}

/* A negative size is a signed one. */
static void put_widening(struct writer *writer, int size)
{
    if (size == 4)
        put_with_memory(writer, OP_LEA, BITS_32, RAX, based(RAX, 0));
    else if (size == -4)
        put_with_register(writer, OP_MOV_SIGNED_INT, RAX, RAX);
    else if (size == 2 || size == -2)
        put_with_register(writer, size > 0 ? OP_MOV_WORD : OP_MOV_SIGNED_WORD, RAX, RAX);
    else if (size == 1 || size == -1)
        put_with_register(writer, size > 0 ? OP_MOV_BYTE : OP_MOV_SIGNED_BYTE, RAX, RAX);
}

static void put_operand(struct probe_writer *probes, const struct operand *operand,
                        const struct saved *saved, uint32_t load_site)
{
    struct writer *writer = &probes->writer;
    const int32_t offset = (int32_t)operand->offset;
    if (operand->kind == OPERAND_CONSTANT) {
        put_mov_immediate(writer, RAX, (uint32_t)offset);
        put_widening(writer, -4);
    } else if (operand->kind == OPERAND_VARIABLE) {
        put_load(probes, (struct memory){MEMORY_MODULE, RAX, offset}, load_site);
    } else {
        put_register(writer, saved, operand->source);
    }
    /* The program itself never reads a marker's operand, so only its own frame is sure to be there.
     */
    const bool is_in_frame = operand->source == RSP || (operand->source == RBP && offset < 0);
    if (operand->kind == OPERAND_MEMORY && is_in_frame)
        put_with_memory(writer, OP_MOV, BITS_64, RAX, based(RAX, offset));
    else if (operand->kind == OPERAND_MEMORY)
        put_load(probes, based(RAX, offset), load_site);
    put_widening(writer, operand->size);
}

/* Leaves the value in rax, or a string's address. */
static void put_value(struct probe_writer *probes, const struct value *value,
                      const struct saved *saved, uint32_t load_site)
{
    put_operand(probes, &value->operand, saved, load_site);
    if (value->has_factor) {
        put_with_register(&probes->writer, OP_MOV, RDX, RAX);
        put_register(&probes->writer, saved, value->factor);
        put_with_register(&probes->writer, OP_MULTIPLY, RAX, RDX);
    }
    for (uint32_t i = 0; i < value->load_count; i++)
        put_load(probes, based(RAX, value->offsets[i]), load_site);
}

void arch_put_values(struct probe_writer *probes, struct probe probe,
                     const struct value_list *values)
{
    const bool is_return = site_kind(probe.site) == EVENT_RETURN;
    uint32_t count = 0;
    for (uint32_t i = 0; i < values->count; i++)
        count += values->items[i].is_result == is_return;
    if (!count)
        return;
    const struct saved saved = begin(&probes->writer, probe);
    probes_put_lane(probes, RCX);
    for (uint32_t i = 0; i < values->count; i++) {
        const struct value *value = &values->items[i];
        if (value->is_result != is_return)
            continue;
        put_value(probes, value, &saved, site_make(0, EVENT_LOAD));
        const uint32_t number = i + (value->type == VALUE_INT ? VALUE_IS_INT : 0) +
                                (value->is_summed ? VALUE_IS_SUMMED : 0);
        if (value->type == VALUE_STRING)
            probes_put_slow_call(probes, site_make(number, EVENT_TEXT), SLOW_VALUE);
        else
            probes_put_record(probes, site_make(number, EVENT_VALUE), SLOW_VALUE);
    }
    end(&probes->writer, probe);
}

static void put_point_value(struct probe_writer *probes, const struct value *value, enum reg to,
                            const struct saved *saved, enum event_kind kind)
{
    struct writer *writer = &probes->writer;
    if (kind == EVENT_AWAIT && value->is_result) {
        put_mov_immediate(writer, to, value->type == VALUE_INT ? 32 : 0);
        return;
    }
    put_value(probes, value, saved, site_make(PEEK_WORD, EVENT_PEEK));
    if (value->type == VALUE_STRING)
        probes_put_slow_call(probes, site_make(to == RSI ? PEEK_KEY : PEEK_CATEGORY, EVENT_PEEK),
                             SLOW_VALUE);
    put_with_register(writer, value->type == VALUE_INT ? OP_MOV_SIGNED_INT : OP_MOV, to, RAX);
}

/* rcx is the lane plus the chunk's distance, and rdx is what the cursor held. */
#define POINT_FIELD(name)                                                                          \
    ((struct memory){MEMORY_INDEXED, RCX,                                                          \
                     offsetof(struct lane_front, no_point_cursor) + POINT_CURSOR_REACH +           \
                         offsetof(struct point_record, name)})

static void put_point_record(struct probe_writer *probes, uint32_t site, bool has_key, bool has_by)
{
    struct writer *writer = &probes->writer;
    probes_put_lane(probes, RCX);
    if (site_function(site) & POINT_HAS_KEY) {
        put_with_memory(writer, OP_CMP, BITS_64, RCX, FIELD(RCX, lane_front, fences_points));
        const uint32_t when_alone = put_jump(writer, IF_NOT_BELOW);
        put_lfence(writer);
        arch_bind(writer, when_alone, writer_here(writer));
    }
    put_with_memory(writer, OP_ADD, BITS_64, RCX, FIELD(RCX, lane_front, point_distance));
    probes_put_timestamp(writer);
    put_mov_immediate(writer, RDX, sizeof(struct point_record));
    put_xadd(writer, FIELD(RCX, lane_front, no_point_cursor), RDX);
    const uint32_t when_full = put_jump(writer, IF_GREATER);
    put_with_memory(writer, OP_STORE, BITS_64, RAX, POINT_FIELD(ticks));
    if (has_key)
        put_with_memory(writer, OP_STORE, BITS_64, RSI, POINT_FIELD(key));
    if (has_by)
        put_with_memory(writer, OP_STORE, BITS_64, RDI, POINT_FIELD(by));
    if (site_function(site) & (POINT_RECALLS_KEY | POINT_RECALLS_BY)) {
        probes_put_program_stack(writer, RAX);
        put_with_memory(writer, OP_STORE, BITS_32, RAX, POINT_FIELD(stack));
    }
    put_store_immediate(writer, POINT_FIELD(site), site);
    probes_add_detour(probes, when_full, site, SLOW_STAMPED);
}

void arch_put_point(struct probe_writer *probes, struct probe probe, const struct value *key,
                    const struct value *by)
{
    struct writer *writer = &probes->writer;
    struct saved saved = begin(writer, probe);
    if (key) {
        save(writer, &saved, RSI);
        put_point_value(probes, key, RSI, &saved, site_kind(probe.site));
    }
    if (by) {
        save(writer, &saved, RDI);
        put_point_value(probes, by, RDI, &saved, site_kind(probe.site));
    }
    if (probe.form == FORM_RING)
        put_point_record(probes, probe.site, key != NULL, by != NULL);
    else
        probes_put_slow_call(probes, probe.site, SLOW_DIRECT);
    if (by)
        put_pop(writer, RDI);
    if (key)
        put_pop(writer, RSI);
    end(writer, probe);
}
