#include "patcher/x86_64/probes.h"

#include <stddef.h>

enum {
    RED_ZONE_BYTES = 128
};

/* A call of the slow path, out of line. */
struct detour {
    uint32_t jump_site;
    uint32_t resume;
    uint32_t site;
    uint32_t origin;
    uint16_t depth;
    uint8_t cause;
    bool keeps_red_zone;
};

#define FIELD(base, type, field) based(base, (int32_t)offsetof(struct type, field))

static struct memory thread_field(const struct probe_writer *probes, size_t offset)
{
    return (struct memory){MEMORY_THREAD, RAX, probes->tls_offset + (int32_t)offset};
}

void probes_begin(struct probe_writer *probes, int32_t tls_offset)
{
    probes->tls_offset = tls_offset;
    probes->slow_path_pointer = bytes_append(&probes->writer.bytes, NULL, 64, 64);
    writer_fixup(&probes->writer, probes->slow_path_pointer, FIXUP_SLOW_PATH);
}

static void put_slow_call(struct probe_writer *probes, uint32_t site, enum slow_cause cause)
{
    struct writer *writer = &probes->writer;
    put_push_immediate(writer, slow_request(site, cause, writer->depth));
    put_call_popping(writer,
                     (struct memory){MEMORY_ARENA, RAX, (int32_t)probes->slow_path_pointer});
}

/* The slow path comes back to here. A probe that has not touched the stack leaves the red zone to
 * the detour. */
static void add_detour(struct probe_writer *probes, uint32_t jump_site, uint32_t site,
                       enum slow_cause cause)
{
    const struct writer *writer = &probes->writer;
    ARRAY_PUSH(probes->detours,
               (struct detour){jump_site, writer_here(writer), site, writer->origin,
                               (uint16_t)writer->depth, (uint8_t)cause, writer->depth == 0});
}

void probes_end(struct probe_writer *probes)
{
    struct writer *writer = &probes->writer;
    ARRAY_EACH (detour, probes->detours) {
        writer_bind(writer, detour->jump_site, writer_here(writer));
        writer_stand_for(writer, detour->origin, detour->depth);
        if (detour->keeps_red_zone)
            put_deepen_stack(writer, RED_ZONE_BYTES);
        put_slow_call(probes, detour->site, detour->cause);
        if (detour->keeps_red_zone)
            put_deepen_stack(writer, -RED_ZONE_BYTES);
        writer_bind(writer, put_jump(writer, ALWAYS), detour->resume);
    }
    free(probes->detours.items);
}

/* Frees rax, and saves what the site has live. */
static void put_save(struct writer *writer, struct probe probe)
{
    if (probe.keeps_red_zone)
        put_deepen_stack(writer, RED_ZONE_BYTES);
    put_push(writer, RAX);
    if (probe.keeps_flags) {
        put_flags_to_rax(writer);
        put_push(writer, RAX);
    }
}

static void put_restore(struct writer *writer, struct probe probe)
{
    if (probe.keeps_flags) {
        put_pop(writer, RAX);
        put_flags_from_rax(writer);
    }
    put_pop(writer, RAX);
    if (probe.keeps_red_zone)
        put_deepen_stack(writer, -RED_ZONE_BYTES);
}

static void put_program_stack(struct writer *writer)
{
    put_with_memory(writer, OP_LEA, BITS_32, RAX, based(RSP, (int32_t)writer->depth));
}

/* rax is free. */
static void put_ring(struct probe_writer *probes, uint32_t site)
{
    struct writer *writer = &probes->writer;
    put_push(writer, RDX);
    put_push(writer, RCX);
    put_with_memory(writer, OP_MOV, BITS_64, RCX,
                    thread_field(probes, offsetof(struct stub_tls, lane)));
    put_rdtsc(writer);
    put_shl(writer, RDX, 32);
    put_with_register(writer, OP_OR, RAX, RDX);
    put_mov_immediate(writer, RDX, sizeof(struct record));
    put_xadd(writer, FIELD(RCX, lane_front, cursor), RDX);
    put_with_memory(writer, OP_CMP, BITS_64, RDX, FIELD(RCX, lane_front, limit));
    const uint32_t when_full = put_jump(writer, IF_NOT_BELOW);
    put_with_memory(writer, OP_STORE, BITS_64, RAX, FIELD(RDX, record, ticks));
    put_program_stack(writer);
    put_with_memory(writer, OP_STORE, BITS_32, RAX, FIELD(RDX, record, stack));
    put_store_immediate(writer, FIELD(RDX, record, site), site);
    add_detour(probes, when_full, site, SLOW_RING_FULL);
    put_pop(writer, RCX);
    put_pop(writer, RDX);
}

/* rax is free. */
static void put_counter(struct probe_writer *probes, uint32_t site)
{
    struct writer *writer = &probes->writer;
    const uint32_t bank = site_function(site) / COUNTER_BANK_SLOTS;
    const uint32_t slot = site_function(site) % COUNTER_BANK_SLOTS;
    put_with_memory(writer, OP_MOV, BITS_64, RAX,
                    thread_field(probes, offsetof(struct stub_tls, lane)));
    put_with_memory(writer, OP_ADD, BITS_64, RAX, FIELD(RAX, lane_front, bank_distances[bank]));
    put_dec_word(writer, FIELD(RAX, lane_front, no_bank[slot].counter));
    add_detour(probes, put_jump(writer, IF_NEGATIVE), site, SLOW_COUNTDOWN);
}

/* Leaves the sign flag set if no timed call ends here. Unless the depth is 0, rax is free. */
static void put_watch_test(struct probe_writer *probes)
{
    struct writer *writer = &probes->writer;
    if (writer->depth)
        put_program_stack(writer);
    put_with_memory(writer, OP_CMP, BITS_32, writer->depth ? RAX : RSP,
                    thread_field(probes, offsetof(struct stub_tls, watch)));
}

void probes_put(struct probe_writer *probes, struct probe probe)
{
    struct writer *writer = &probes->writer;
    const bool needs_rax = probe.form != FORM_WATCH || probe.keeps_flags;
    if (needs_rax)
        put_save(writer, probe);
    switch (probe.form) {
    case FORM_RING:
        put_ring(probes, probe.site);
        break;
    case FORM_DIRECT:
        put_slow_call(probes, probe.site, SLOW_DIRECT);
        break;
    case FORM_COUNTER:
        put_counter(probes, probe.site);
        break;
    case FORM_WATCH:
        put_watch_test(probes);
        add_detour(probes, put_jump(writer, IF_NOT_NEGATIVE), probe.site, SLOW_DIRECT);
        break;
    }
    if (needs_rax)
        put_restore(writer, probe);
}

/* Leaves the carry flag set if rax is in the body. */
static void put_body_test(struct writer *writer, const struct jump_target *target)
{
    put_push(writer, RDX);
    put_with_memory(writer, OP_LEA, BITS_64, RDX,
                    (struct memory){MEMORY_MODULE, RAX, (int32_t)target->body_start});
    put_push(writer, RAX);
    put_with_register(writer, OP_SUB, RAX, RDX);
    put_cmp_rax_immediate(writer, target->body_size);
    put_pop(writer, RAX);
    put_pop(writer, RDX);
}

void probes_put_indirect(struct probe_writer *probes, struct probe probe,
                         const struct jump_target *target)
{
    struct writer *writer = &probes->writer;
    uint32_t skips[2];
    uint32_t skip_count = 0;
    uint32_t early_skip = 0;
    if (probe.form == FORM_WATCH && !probe.keeps_flags) {
        put_watch_test(probes);
        early_skip = put_jump(writer, IF_NEGATIVE);
    }
    put_save(writer, probe);
    if (probe.form == FORM_WATCH && probe.keeps_flags) {
        put_watch_test(probes);
        skips[skip_count++] = put_jump(writer, IF_NEGATIVE);
    }
    if (target->jump) {
        put_with_memory(writer, OP_MOV, BITS_64, RAX, based(RSP, probe.keeps_flags ? 8 : 0));
        put_load_operand(writer, target->jump, target->bytes);
    } else {
        put_with_memory(writer, OP_MOV, BITS_64, RAX,
                        (struct memory){MEMORY_MODULE, RAX, (int32_t)target->got_slot});
    }
    if (target->body_size) {
        put_body_test(writer, target);
        skips[skip_count++] = put_jump(writer, IF_BELOW);
    }
    put_slow_call(probes, probe.site, SLOW_DIRECT);
    while (skip_count)
        writer_bind(writer, skips[--skip_count], writer_here(writer));
    put_restore(writer, probe);
    if (early_skip)
        writer_bind(writer, early_skip, writer_here(writer));
}

void probes_put_hook(struct probe_writer *probes, uint32_t hook)
{
    struct writer *writer = &probes->writer;
    put_slow_call(probes, hook, SLOW_HOOK);
    const uint32_t when_kept = put_jump(writer, IF_ZERO);
    put_jmp_register(writer, R11);
    writer_bind(writer, when_kept, writer_here(writer));
}
