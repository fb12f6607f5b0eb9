#include "runtime/inside/fold/trace_writer.h"

#include "runtime/inside/system/syscall.h"

#include <string.h>

bool trace_writer_turn(struct trace_writer *writer)
{
    writer->room = 0;
    const uint32_t size = writer->next_chunk(writer);
    if (!size)
        return false;
    writer->last_key = 0;
    writer->last_end = writer->last_hidden = 0;
    signal_fence(); /* this may be abandoned at any instruction */
    writer->room = size - (uint32_t)sizeof *writer->chunk - LONGEST_TRACE_RECORD;
    return true;
}

uint8_t *trace_writer_put_values(uint8_t *at, const struct call_values *values)
{
    const struct trace_values header = {values->known, values->is_text, values->is_cut, 0,
                                        (uint32_t)values->text_size};
    __builtin_memcpy(at, &header, sizeof header);
    at += sizeof header;
    for (uint32_t known = values->known; known; known &= known - 1, at += sizeof(int64_t))
        __builtin_memcpy(at, &values->numbers[__builtin_ctz(known)], sizeof(int64_t));
    memcpy(at, values->text, header.text_size);
    return at + header.text_size;
}
