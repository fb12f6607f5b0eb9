#include "patcher/elf/frames.h"

#include "patcher/elf/encoded.h"
#include "patcher/elf/machine.h"

#include <dwarf.h>

enum {
    SHORTEST_CALL_SITE = 4
};

struct common_entry {
    Dwarf_Off offset;
    uint8_t address_encoding;
    uint8_t table_encoding;
    bool has_augmentation;
    bool defines_frame;
    enum stack_state first_state; /* of an entry that starts without rules of its own */
};

struct frame_section {
    const struct binary *binary;
    Elf_Data *data;
    uint64_t address;
    ARRAY_OF(struct common_entry) commons;
};

enum stack_state frames_stack_state(const struct frames *frames, uint32_t address)
{
    Dwarf_Frame *frame = NULL;
    if (!frames->rules || dwarf_cfi_addrframe(frames->rules, frames->origin + address, &frame) != 0)
        return STACK_UNKNOWN;
    bool is_signal_frame = false;
    const int return_column = dwarf_frame_info(frame, NULL, NULL, &is_signal_frame);
    Dwarf_Op scratch[3];
    Dwarf_Op *rule = NULL;
    size_t length = 0;
    enum stack_state state = STACK_IN_FRAME;
    if (is_signal_frame ||
        (dwarf_frame_register(frame, return_column, scratch, &rule, &length) == 0 && length == 0))
        state = STACK_NO_CALLER;
    else if (dwarf_frame_cfa(frame, &rule, &length) == 0 && length == 1 &&
             rule->atom == DW_OP_bregx && rule->number == elf_machine.dwarf.stack_pointer &&
             rule->number2 == elf_machine.dwarf.entry_frame_bytes)
        state = STACK_AT_RETURN;
    free(frame);
    return state;
}

static bool find_frame_rule(const struct frames *frames, uint32_t address, Dwarf_Op *found)
{
    Dwarf_Frame *frame = NULL;
    if (!frames->rules || dwarf_cfi_addrframe(frames->rules, frames->origin + address, &frame) != 0)
        return false;
    Dwarf_Op *rule = NULL;
    size_t length = 0;
    *found = dwarf_frame_cfa(frame, &rule, &length) == 0 && length ? *rule : (Dwarf_Op){0};
    free(frame);
    return true;
}

bool frames_would_mislead(const struct frames *frames, uint32_t address, uint32_t meant)
{
    Dwarf_Op rule;
    Dwarf_Op right_rule;
    return find_frame_rule(frames, address, &rule) && find_frame_rule(frames, meant, &right_rule) &&
           (rule.atom != right_rule.atom || rule.number != right_rule.number ||
            rule.number2 != right_rule.number2);
}

static struct common_entry parse_common(const Dwarf_CIE *cie, Dwarf_Off offset)
{
    struct common_entry common = {.offset = offset,
                                  .table_encoding = DW_EH_PE_omit,
                                  .has_augmentation = cie->augmentation[0] == 'z'};
    common.defines_frame = cie->initial_instructions < cie->initial_instructions_end &&
                           *cie->initial_instructions == DW_CFA_def_cfa;
    if (!cie->augmentation_data)
        return common;
    struct encoded_reader reader = {.next = cie->augmentation_data,
                                    .end = cie->augmentation_data + cie->augmentation_data_size};
    for (const char *letter = cie->augmentation; *letter; letter++) {
        if (*letter == 'R')
            common.address_encoding = encoded_byte(&reader);
        else if (*letter == 'L')
            common.table_encoding = encoded_byte(&reader);
        else if (*letter == 'P')
            encoded_value(&reader, encoded_byte(&reader) & 0x0f);
    }
    return common;
}

static struct common_entry *find_common(const struct frame_section *section, Dwarf_Off offset)
{
    for (uint32_t i = section->commons.count; i-- > 0;)
        if (section->commons.items[i].offset == offset)
            return &section->commons.items[i];
    return NULL;
}

/* Whether the entry's first row is its CIE's. Asking libdw about every entry would be slow. */
static bool starts_without_rules(struct encoded_reader *program)
{
    uint8_t opcode = DW_CFA_nop;
    while (opcode == DW_CFA_nop && program->next < program->end)
        opcode = encoded_byte(program);
    return opcode == DW_CFA_nop || (opcode > DW_CFA_advance_loc && opcode < DW_CFA_offset) ||
           (opcode >= DW_CFA_advance_loc1 && opcode <= DW_CFA_advance_loc4);
}

static void add_entry(struct frames *frames, struct frame_section *section, const Dwarf_FDE *fde)
{
    const struct binary *binary = section->binary;
    struct common_entry *common = find_common(section, fde->CIE_pointer);
    if (!common)
        return;
    struct encoded_reader reader = {
        .next = fde->start,
        .end = fde->end,
        .address = section->address + (uint64_t)(fde->start - (uint8_t *)section->data->d_buf)};
    struct frame_entry entry = {
        .start = binary_address(binary, encoded_value(&reader, common->address_encoding)),
        .exception_table = NO_ADDRESS};
    const uint64_t size = encoded_value(&reader, common->address_encoding & 0x0f);
    if (common->has_augmentation && encoded_value(&reader, DW_EH_PE_uleb128) &&
        common->table_encoding != DW_EH_PE_omit) {
        const uint64_t table = encoded_value(&reader, common->table_encoding);
        entry.exception_table = table ? binary_address(binary, table) : NO_ADDRESS;
    }
    const struct code_section *code = binary_code_section(binary, entry.start);
    if (reader.has_failed || !code || code->is_plt || size == 0 ||
        size > code->start + code->size - entry.start)
        return;
    entry.size = (uint32_t)size;
    entry.restates_frame =
        common->defines_frame && reader.next < reader.end && *reader.next == DW_CFA_def_cfa;
    const bool is_plain = starts_without_rules(&reader);
    entry.first_state = is_plain && common->first_state != STACK_UNKNOWN
                            ? common->first_state
                            : frames_stack_state(frames, entry.start);
    if (is_plain)
        common->first_state = entry.first_state;
    ARRAY_PUSH(frames->all, entry);
}

void frames_read(struct frames *frames, const struct binary *binary)
{
    *frames = (struct frames){.origin = binary->origin};
    GElf_Shdr header;
    Elf_Scn *found = binary_section(binary, ".eh_frame", &header);
    struct frame_section section = {.binary = binary,
                                    .data = found ? elf_rawdata(found, NULL) : NULL};
    if (!section.data || !section.data->d_buf)
        return;
    section.address = header.sh_addr;
    frames->rules = dwarf_getcfi_elf(binary->elf);
    const unsigned char *identity = (const unsigned char *)elf_getident(binary->elf, NULL);
    for (Dwarf_Off offset = 0, next = 0;; offset = next) {
        Dwarf_CFI_Entry entry;
        const int result = dwarf_next_cfi(identity, section.data, true, offset, &next, &entry);
        if (result > 0 || next <= offset || next == (Dwarf_Off)-1)
            break;
        if (result == 0 && dwarf_cfi_cie_p(&entry))
            ARRAY_PUSH(section.commons, parse_common(&entry.cie, offset));
        else if (result == 0)
            add_entry(frames, &section, &entry.fde);
    }
    free(section.commons.items);
    ARRAY_SORT_BY(frames->all, start);
}

void frames_free(struct frames *frames)
{
    free(frames->all.items);
    free(frames->by_exception_table.items);
    if (frames->rules)
        dwarf_cfi_end(frames->rules);
}

struct table_bounds {
    uint32_t room;      /* the distance to the next exception table */
    uint32_t code_size; /* of what its call sites lie in */
};

static struct table_bounds bounds_of_table(struct frames *frames, uint32_t table)
{
    if (!frames->by_exception_table.count) {
        ARRAY_EACH (entry, frames->all)
            if (entry->exception_table != NO_ADDRESS)
                ARRAY_PUSH(frames->by_exception_table, *entry);
        ARRAY_SORT_BY(frames->by_exception_table, exception_table);
    }
    const struct frame_entry *entries = frames->by_exception_table.items;
    uint32_t low = 0;
    for (uint32_t high = frames->by_exception_table.count; low < high;) {
        const uint32_t middle = low + (high - low) / 2;
        if (entries[middle].exception_table <= table)
            low = middle + 1;
        else
            high = middle;
    }
    return (struct table_bounds){
        low < frames->by_exception_table.count ? entries[low].exception_table - table : UINT32_MAX,
        low ? entries[low - 1].size : UINT32_MAX};
}

bool frames_landing_pads(struct frames *frames, const struct binary *binary,
                         uint32_t exception_table, uint32_t start, address_array *pads)
{
    uint32_t available = 0;
    const uint8_t *bytes = binary_bytes(binary, exception_table, &available);
    if (!bytes)
        return false;
    struct encoded_reader reader = {
        .next = bytes, .end = bytes + available, .address = binary->origin + exception_table};
    const uint8_t base_encoding = encoded_byte(&reader);
    const uint64_t base = base_encoding == DW_EH_PE_omit ? binary->origin + start
                                                         : encoded_value(&reader, base_encoding);
    if (encoded_byte(&reader) != DW_EH_PE_omit)
        encoded_value(&reader, DW_EH_PE_uleb128); /* the type table */
    const uint8_t encoding = encoded_byte(&reader);
    const uint64_t length = encoded_value(&reader, DW_EH_PE_uleb128);
    if (length > (uint64_t)(reader.end - reader.next))
        return false;
    reader.end = reader.next + length;
    /* The parts of a function that share landing pads have a table each. LLVM gives each the length
     * up to the end of the last, and pads between them with less than a call site takes. An empty
     * part has a table but no frame, so its header is known only by lying outside the code. */
    const struct table_bounds bounds = base_encoding == DW_EH_PE_omit
                                           ? (struct table_bounds){UINT32_MAX, UINT32_MAX}
                                           : bounds_of_table(frames, exception_table);
    while (reader.next < reader.end &&
           reader.next - bytes + SHORTEST_CALL_SITE <= (int64_t)bounds.room && !reader.has_failed) {
        const uint64_t site = encoded_value(&reader, encoding);
        const uint64_t size = encoded_value(&reader, encoding);
        if (!reader.has_failed && (site > bounds.code_size || size > bounds.code_size - site))
            break;
        const uint64_t pad = encoded_value(&reader, encoding);
        encoded_value(&reader, DW_EH_PE_uleb128); /* the action */
        if (pad)
            ARRAY_PUSH(*pads, binary_address(binary, base + pad));
    }
    return !reader.has_failed;
}
