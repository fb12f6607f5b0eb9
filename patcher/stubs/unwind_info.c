#include "patcher/stubs/unwind_info.h"

#include "patcher/arch/arch.h"

#include <dwarf.h>
#include <string.h>

enum {
    DEPTH_MASK = (1 << ROW_DEPTH_BITS) - 1,
    RELATIVE_32 = DW_EH_PE_pcrel | DW_EH_PE_sdata4,
};

static void put_constant(struct writer *writer, uint32_t value)
{
    PUT(writer, DW_OP_const4u);
    put_32(writer, value);
}

/* Pushes the register plus an offset, which is to follow. */
static void put_register(struct writer *writer, uint8_t number)
{
    if (number <= DW_OP_breg31 - DW_OP_breg0)
        PUT(writer, DW_OP_breg0 + number);
    else
        PUT(writer, DW_OP_bregx, number);
}

static void put_address(struct writer *writer, uint64_t offset, enum fixup_kind base)
{
    PUT(writer, DW_OP_const8u);
    writer_fixup(writer, writer_here(writer), base);
    put_bytes(writer, &offset, sizeof offset);
}

/* Stack: key, row -> key, the row `step` further on if that one is not past the key. */
static void put_search_step(struct writer *writer, uint32_t step)
{
    const uint32_t distance = step * (uint32_t)sizeof(struct stub_row);
    PUT(writer, DW_OP_dup);
    put_constant(writer, distance);
    PUT(writer, DW_OP_plus, DW_OP_deref_size, 4, DW_OP_pick, 2, DW_OP_le);
    put_constant(writer, distance);
    PUT(writer, DW_OP_mul, DW_OP_plus);
}

/* Leaves the address of the row for the current instruction: a binary search, unrolled. */
static void put_row_search(struct writer *writer, uint32_t rows, uint32_t row_count)
{
    put_register(writer, elf_machine.dwarf.program_counter);
    PUT(writer, 0);
    put_address(writer, 0, FIXUP_ARENA_ADDRESS);
    PUT(writer, DW_OP_minus, DW_OP_lit0 + ROW_DEPTH_BITS, DW_OP_shl, DW_OP_lit0 + DEPTH_MASK,
        DW_OP_or);
    put_address(writer, rows, FIXUP_ARENA_ADDRESS);
    for (uint32_t count = row_count; count > 1; count -= count / 2)
        put_search_step(writer, count / 2);
    PUT(writer, DW_OP_swap, DW_OP_drop);
}

/* Expressions are preceded by their length, here always as two bytes of LEB128. */
static uint32_t begin_expression(struct writer *writer)
{
    PUT(writer, 0, 0);
    return writer_here(writer);
}

static void end_expression(struct writer *writer, uint32_t start)
{
    const uint32_t length = writer_here(writer) - start;
    writer->bytes.items[start - 2] = (uint8_t)(0x80 | length);
    writer->bytes.items[start - 1] = (uint8_t)(length >> 7);
}

static void end_entry(struct writer *writer, uint32_t start)
{
    bytes_append(&writer->bytes, NULL, 0, 8); /* DW_CFA_nop */
    const uint32_t length = writer_here(writer) - start - 4;
    memcpy(writer->bytes.items + start, &length, sizeof length);
}

static uint32_t put_common_entry(struct writer *writer)
{
    const uint32_t start = bytes_append(&writer->bytes, NULL, 8, 8); /* the length, and id 0 */
    /* Version, augmentation, code and data alignment (1 and -8), return column, augmentation data
     */
    PUT(writer, 1, 'z', 'R', 0, 1, 0x78, elf_machine.dwarf.program_counter, 1, RELATIVE_32);
    PUT(writer, DW_CFA_def_cfa, elf_machine.dwarf.stack_pointer, 0);
    end_entry(writer, start);
    return start;
}

/* Writes a 32-bit distance from `from` in the arena to an address in the arena or the module. */
static void put_distance(struct writer *writer, uint32_t from, uint32_t to, bool is_in_module)
{
    if (is_in_module)
        writer_fixup(writer, writer_here(writer), FIXUP_MODULE_DISTANCE);
    put_32(writer, to - from);
}

static uint32_t begin_entry(struct writer *writer, uint32_t common, uint32_t code, uint32_t size,
                            bool is_in_module)
{
    const uint32_t start = writer_here(writer);
    put_32(writer, 0);
    put_32(writer, writer_here(writer) - common);
    put_distance(writer, writer_here(writer), code, is_in_module);
    put_32(writer, size);
    PUT(writer, 0); /* no augmentation data */
    return start;
}

/* Unwinders look one byte before a return address, hence the additions of 1 below. */
static void put_stub_rules(struct writer *writer, uint32_t rows, uint32_t row_count)
{
    PUT(writer, DW_CFA_def_cfa_expression);
    uint32_t expression = begin_expression(writer);
    put_row_search(writer, rows, row_count);
    PUT(writer, DW_OP_deref_size, 4, DW_OP_lit0 + DEPTH_MASK, DW_OP_and, DW_OP_lit3, DW_OP_shl);
    put_register(writer, elf_machine.dwarf.stack_pointer);
    PUT(writer, 0, DW_OP_plus);
    end_expression(writer, expression);

    PUT(writer, DW_CFA_val_expression, elf_machine.dwarf.program_counter);
    expression = begin_expression(writer);
    put_row_search(writer, rows, row_count);
    PUT(writer, DW_OP_plus_uconst, 4, DW_OP_deref_size, 4);
    put_constant(writer, ~ROW_IS_PROBE);
    PUT(writer, DW_OP_and);
    put_address(writer, 1, FIXUP_MODULE_ADDRESS);
    PUT(writer, DW_OP_plus);
    end_expression(writer, expression);
}

static void put_slot_rules(struct writer *writer, const struct slot *slot)
{
    const uint32_t distance = slot->door + 1 - slot->address;
    PUT(writer, DW_CFA_val_expression, elf_machine.dwarf.program_counter, 0);
    const uint32_t start = writer_here(writer);
    put_register(writer, elf_machine.dwarf.program_counter);
    PUT(writer, (uint8_t)(0x80 | distance), distance >> 7 & 0x7f);
    writer->bytes.items[start - 1] = (uint8_t)(writer_here(writer) - start);
}

static uint32_t begin_index(struct writer *writer, uint32_t frames, uint32_t entry_count)
{
    const uint32_t start = bytes_append(&writer->bytes, NULL, 0, 4);
    PUT(writer, 1, RELATIVE_32, DW_EH_PE_udata4, DW_EH_PE_datarel | DW_EH_PE_sdata4);
    put_distance(writer, writer_here(writer), frames, false);
    put_32(writer, entry_count);
    return start;
}

struct unwind_info unwind_info_write(struct stubs *stubs, uint32_t code_start)
{
    struct writer *writer = &stubs->probes.writer;
    const uint32_t code_size = writer_here(writer) - code_start;
    const uint32_t rows = bytes_append(&writer->bytes, writer->rows.items,
                                       writer->rows.count * sizeof(struct stub_row), 8);
    struct unwind_info info = {.rows = rows, .frames = put_common_entry(writer)};
    const uint32_t stub_entry = begin_entry(writer, info.frames, code_start, code_size, false);
    put_stub_rules(writer, rows, writer->rows.count);
    end_entry(writer, stub_entry);

    ARRAY_SORT_BY(stubs->slots, address);
    address_array slot_entries = {0};
    ARRAY_EACH (slot, stubs->slots) {
        const uint32_t entry =
            begin_entry(writer, info.frames, slot->address, arch_jump_bytes, true);
        put_slot_rules(writer, slot);
        end_entry(writer, entry);
        ARRAY_PUSH(slot_entries, entry);
    }
    put_32(writer, 0);
    info.frames_size = writer_here(writer) - info.frames;

    info.index = begin_index(writer, info.frames, 1);
    put_distance(writer, info.index, code_start, false);
    put_distance(writer, info.index, stub_entry, false);
    info.index_size = writer_here(writer) - info.index;

    info.slot_index = begin_index(writer, info.frames, slot_entries.count);
    for (uint32_t i = 0; i < slot_entries.count; i++) {
        put_distance(writer, info.slot_index, stubs->slots.items[i].address, true);
        put_distance(writer, info.slot_index, slot_entries.items[i], false);
    }
    free(slot_entries.items);
    return info;
}
