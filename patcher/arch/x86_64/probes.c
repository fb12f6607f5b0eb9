#include "patcher/arch/x86_64/probes.h"

#include "runtime/inside/system/arch/arch.h"

#include <stddef.h>

enum {
    LONGEST_DETOUR = 64
};

/* A call of the slow path, out of line. */
struct detour {
    uint32_t jump_site;
    uint32_t other_jump_site; /* or 0 */
    uint32_t resume;
    uint32_t site;
    uint32_t origin;
    uint16_t depth;
    uint8_t cause;
    bool keeps_red_zone;
};

static struct memory thread_field(const struct probe_writer *probes, size_t offset)
{
    return (struct memory){MEMORY_THREAD, RAX, probes->tls_offset + (int32_t)offset};
}

void arch_begin_probes(struct probe_writer *probes, int32_t tls_offset)
{
    probes->tls_offset = tls_offset;
    probes->slow_path_pointer = bytes_append(&probes->writer.bytes, NULL, 64, 64);
    writer_fixup(&probes->writer, probes->slow_path_pointer, FIXUP_SLOW_PATH);
}

void probes_put_slow_call(struct probe_writer *probes, uint32_t site, enum slow_cause cause)
{
    struct writer *writer = &probes->writer;
    put_push_immediate(writer, slow_request(site, cause, writer->depth));
    put_call_popping(writer,
                     (struct memory){MEMORY_ARENA, RAX, (int32_t)probes->slow_path_pointer});
}

void probes_add_detour(struct probe_writer *probes, uint32_t jump_site, uint32_t site,
                       enum slow_cause cause)
{
    const struct writer *writer = &probes->writer;
    ARRAY_PUSH(probes->detours,
               (struct detour){jump_site, 0, writer_here(writer), site, writer->origin,
                               (uint16_t)writer->depth, (uint8_t)cause, writer->depth == 0});
}

uint64_t arch_pending_probe_bytes(const struct probe_writer *probes)
{
    return (uint64_t)probes->detours.count * LONGEST_DETOUR;
}

void arch_end_probes(struct probe_writer *probes)
{
    struct writer *writer = &probes->writer;
    ARRAY_EACH (detour, probes->detours) {
        arch_bind(writer, detour->jump_site, writer_here(writer));
        if (detour->other_jump_site)
            arch_bind(writer, detour->other_jump_site, writer_here(writer));
        writer_stand_for(writer, detour->origin, detour->depth);
        if (detour->keeps_red_zone)
            put_deepen_stack(writer, RED_ZONE_BYTES);
        probes_put_slow_call(probes, detour->site, detour->cause);
        if (detour->keeps_red_zone)
            put_deepen_stack(writer, -RED_ZONE_BYTES);
        arch_bind(writer, put_jump(writer, ALWAYS), detour->resume);
    }
    free(probes->detours.items);
}

void probes_put_save(struct writer *writer, struct probe probe)
{
    if (probe.keeps_red_zone)
        put_deepen_stack(writer, RED_ZONE_BYTES);
    put_push(writer, RAX);
    if (probe.keeps_flags) {
        put_flags_to_rax(writer);
        put_push(writer, RAX);
    }
}

void probes_put_restore(struct writer *writer, struct probe probe)
{
    if (probe.keeps_flags) {
        put_pop(writer, RAX);
        put_flags_from_rax(writer);
    }
    put_pop(writer, RAX);
    if (probe.keeps_red_zone)
        put_deepen_stack(writer, -RED_ZONE_BYTES);
}

void probes_put_program_stack(struct writer *writer, enum reg to)
{
    put_with_memory(writer, OP_LEA, BITS_32, to, based(RSP, (int32_t)writer->depth));
}

void probes_put_lane(struct probe_writer *probes, enum reg to)
{
    put_with_memory(&probes->writer, OP_MOV, BITS_64, to,
                    thread_field(probes, offsetof(struct stub_tls, lane)));
    if (probes->tls_offset < 0)
        return;
    /* After an attach it is in the thread's control block, where it starts as NULL. */
    const int32_t empty_lane = (int32_t)(probes->slow_path_pointer + sizeof(uint64_t));
    put_with_register(&probes->writer, OP_TEST, to, to);
    put_with_memory(&probes->writer, OP_MOV_IF_ZERO, BITS_64, to,
                    (struct memory){MEMORY_ARENA, RAX, empty_lane});
}

void probes_put_timestamp(struct writer *writer)
{
    put_rdtsc(writer);
    put_shl(writer, RDX, 32);
    put_with_register(writer, OP_OR, RAX, RDX);
}

void probes_put_record(struct probe_writer *probes, uint32_t site, enum slow_cause cause)
{
    struct writer *writer = &probes->writer;
    put_mov_immediate(writer, RDX, sizeof(struct record));
    put_xadd(writer, FIELD(RCX, lane_front, cursor), RDX);
    put_with_memory(writer, OP_CMP, BITS_64, RDX, FIELD(RCX, lane_front, limit));
    const uint32_t when_full = put_jump(writer, IF_NOT_BELOW);
    put_with_memory(writer, OP_STORE, BITS_64, RAX, FIELD(RDX, record, ticks));
    probes_put_program_stack(writer, RAX);
    put_with_memory(writer, OP_STORE, BITS_32, RAX, FIELD(RDX, record, stack));
    put_store_immediate(writer, FIELD(RDX, record, site), site);
    probes_add_detour(probes, when_full, site, cause);
}

/* rcx is the lane, and rdx is lost. */
static struct memory put_deadline_place(struct writer *writer)
{
    probes_put_program_stack(writer, RDX);
    put_with_register(writer, OP_MOV_WORD, RDX, RDX);
    return (struct memory){MEMORY_INDEXED, RCX, offsetof(struct lane_front, deadlines)};
}

/* For these two rax is the timestamp, and they return their jump to the slow path. */
static uint32_t put_named_entry(struct writer *writer, uint32_t function)
{
    const uint32_t bank = function / COUNTER_BANK_SLOTS;
    const uint32_t slot = function % COUNTER_BANK_SLOTS;
    put_push(writer, RSI);
    put_with_memory(writer, OP_MOV, BITS_64, RDX, FIELD(RCX, lane_front, bank_distances[bank]));
    put_with_memory(writer, OP_MOV, BITS_32, RSI,
                    (struct memory){MEMORY_INDEXED, RCX,
                                    (int32_t)offsetof(struct lane_front, no_bank[slot].patience)});
    put_not(writer, RSI);
    put_with_register(writer, OP_SUB, RSI, RAX);
    /* A function that jumped here may have left an earlier deadline. */
    const struct memory deadline = put_deadline_place(writer);
    put_with_memory(writer, OP_CMP, BITS_64, RSI, deadline);
    put_with_memory(writer, OP_MOV_IF_BELOW, BITS_64, RSI, deadline);
    put_with_memory(writer, OP_STORE, BITS_64, RSI, deadline);
    put_pop(writer, RSI);
    put_with_memory(writer, OP_CMP, BITS_64, RAX, FIELD(RCX, lane_front, quiet_until));
    const uint32_t after_gap = put_jump(writer, IF_NOT_BELOW);
    put_with_memory(writer, OP_LEA, BITS_64, RDX, based(RAX, QUIET_TICKS));
    put_with_memory(writer, OP_STORE, BITS_64, RDX, FIELD(RCX, lane_front, quiet_until));
    return after_gap;
}

static uint32_t put_deadline_test(struct writer *writer)
{
    const struct memory deadline = put_deadline_place(writer);
    put_not(writer, RAX);
    put_with_memory(writer, OP_CMP, BITS_64, RAX, deadline);
    put_not(writer, RAX);
    put_store_zero(writer, deadline);
    return put_jump(writer, IF_BELOW);
}

/* rax is free. */
static void put_ring(struct probe_writer *probes, struct probe probe)
{
    struct writer *writer = &probes->writer;
    const enum event_kind kind = site_kind(probe.site);
    put_push(writer, RDX);
    put_push(writer, RCX);
    probes_put_lane(probes, RCX);
    probes_put_timestamp(writer);
    uint32_t when_late = 0;
    if (kind == EVENT_ENTRY && probe.is_named)
        when_late = put_named_entry(writer, site_function(probe.site));
    else if (kind == EVENT_RETURN || kind == EVENT_TAIL_BLIND)
        when_late = put_deadline_test(writer); /* any function can end a named one's tail call */
    probes_put_record(probes, probe.site, SLOW_STAMPED);
    probes->detours.items[probes->detours.count - 1].other_jump_site = when_late;
    put_pop(writer, RCX);
    put_pop(writer, RDX);
}

/* rax is free. */
static void put_counter(struct probe_writer *probes, uint32_t site)
{
    struct writer *writer = &probes->writer;
    const uint32_t bank = site_function(site) / COUNTER_BANK_SLOTS;
    const uint32_t slot = site_function(site) % COUNTER_BANK_SLOTS;
    probes_put_lane(probes, RAX);
    put_with_memory(writer, OP_ADD, BITS_64, RAX, FIELD(RAX, lane_front, bank_distances[bank]));
    put_dec_word(writer, FIELD(RAX, lane_front, no_bank[slot].counter));
    probes_add_detour(probes, put_jump(writer, IF_NEGATIVE), site, SLOW_COUNTDOWN);
}

/* Leaves the sign flag set if no timed call ends here. Unless the depth is 0, rax is free. */
static void put_watch_test(struct probe_writer *probes)
{
    struct writer *writer = &probes->writer;
    if (writer->depth)
        probes_put_program_stack(writer, RAX);
    put_with_memory(writer, OP_CMP, BITS_32, writer->depth ? RAX : RSP,
                    thread_field(probes, offsetof(struct stub_tls, watch)));
}

void arch_put_probe(struct probe_writer *probes, struct probe probe)
{
    struct writer *writer = &probes->writer;
    const bool needs_rax = probe.form != FORM_WATCH || probe.keeps_flags;
    if (needs_rax)
        probes_put_save(writer, probe);
    switch (probe.form) {
    case FORM_RING:
        put_ring(probes, probe);
        break;
    case FORM_DIRECT:
        probes_put_slow_call(probes, probe.site, SLOW_DIRECT);
        break;
    case FORM_COUNTER:
        put_counter(probes, probe.site);
        break;
    case FORM_WATCH:
        put_watch_test(probes);
        probes_add_detour(probes, put_jump(writer, IF_NOT_NEGATIVE), probe.site, SLOW_DIRECT);
        break;
    }
    if (needs_rax)
        probes_put_restore(writer, probe);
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

void arch_put_indirect_probe(struct probe_writer *probes, struct probe probe,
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
    probes_put_save(writer, probe);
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
    probes_put_slow_call(probes, probe.site, SLOW_DIRECT);
    while (skip_count)
        arch_bind(writer, skips[--skip_count], writer_here(writer));
    probes_put_restore(writer, probe);
    if (early_skip)
        arch_bind(writer, early_skip, writer_here(writer));
}

void arch_put_hook(struct probe_writer *probes, uint32_t hook)
{
    struct writer *writer = &probes->writer;
    probes_put_slow_call(probes, hook, SLOW_HOOK);
    const uint32_t when_kept = put_jump(writer, IF_ZERO);
    put_jmp_register(writer, R11);
    arch_bind(writer, when_kept, writer_here(writer));
}
