/* Reads DW_EH_PE_* values. libdw splits .eh_frame into entries but leaves these to its caller. */
#ifndef PATCHER_ELF_ENCODED_H
#define PATCHER_ELF_ENCODED_H

#include <stdbool.h>
#include <stdint.h>

struct encoded_reader {
    const uint8_t *next;
    const uint8_t *end;
    uint64_t address; /* the ELF address of `next` */
    bool has_failed;  /* stays set, and every read then gives 0 */
};

uint8_t encoded_byte(struct encoded_reader *reader);
uint64_t encoded_value(struct encoded_reader *reader, uint8_t encoding);

#endif
