#include "patcher/elf/encoded.h"

#include <dwarf.h>

uint8_t encoded_byte(struct encoded_reader *reader)
{
    reader->has_failed |= reader->next >= reader->end;
    if (reader->has_failed)
        return 0;
    reader->address++;
    return *reader->next++;
}

/* A size of 0 stands for LEB128. */
static uint64_t read_integer(struct encoded_reader *reader, uint32_t size, bool is_signed)
{
    uint64_t value = 0;
    uint32_t bits = 0;
    for (bool has_more = true; has_more && bits < 64;) {
        const uint64_t byte = encoded_byte(reader);
        value |= (size ? byte : byte & 0x7f) << bits;
        bits += size ? 8 : 7;
        has_more = size ? bits < 8 * size : byte & 0x80;
    }
    if (is_signed && bits < 64 && value >> (bits - 1))
        value |= UINT64_MAX << bits;
    return value;
}

uint64_t encoded_value(struct encoded_reader *reader, uint8_t encoding)
{
    static const uint8_t sizes[] = {[DW_EH_PE_absptr] = 8,
                                    [DW_EH_PE_uleb128] = 0,
                                    [DW_EH_PE_udata2] = 2,
                                    [DW_EH_PE_udata4] = 4,
                                    [DW_EH_PE_udata8] = 8};
    const uint32_t format = encoding & 0x07;
    const uint32_t relation = encoding & 0x70;
    reader->has_failed |= format >= sizeof sizes || (relation && relation != DW_EH_PE_pcrel);
    if (reader->has_failed)
        return 0;
    const uint64_t base = relation == DW_EH_PE_pcrel ? reader->address : 0;
    const uint64_t value = read_integer(reader, sizes[format], encoding & DW_EH_PE_signed);
    return value ? base + value : 0;
}
