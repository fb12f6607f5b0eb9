/* The symbols that point into a binary's code, from its own tables and its separate debug file. */
#ifndef PATCHER_ELF_SYMBOLS_H
#define PATCHER_ELF_SYMBOLS_H

#include "patcher/elf/binary.h"

struct symbol {
    const char *name; /* without a version */
    uint32_t address;
    uint32_t size;
    uint8_t type;    /* STT_* */
    uint8_t binding; /* STB_* */
    bool is_exported;
};

struct symbols {
    ARRAY_OF(struct symbol) all; /* by address */
    Elf *debug_file;
    string_array unversioned_names;
};

void symbols_read(struct symbols *symbols, const struct binary *binary, bool use_debug_file);
void symbols_free(struct symbols *symbols);

#endif
