/* The symbols that point into a binary's code, from its own tables and its separate debug file. */
#ifndef PATCHER_ELF_SYMBOLS_H
#define PATCHER_ELF_SYMBOLS_H

#include "patcher/elf/binary.h"

/* A bit for each three letters in a row. A name's has every bit of any part of it. */
__extension__ typedef unsigned __int128 name_sketch;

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
    name_sketch *sketches;       /* of each, once they have been searched a few times */
    uint32_t searches;
    bool is_mono_image; /* it exports the table by which Mono loads precompiled code */
    Elf *debug_file;
    string_array unversioned_names;
};

void symbols_read(struct symbols *symbols, const struct binary *binary, bool use_debug_file);
name_sketch symbols_sketch(const char *name);

/* Call it before each search through all names. NULL until making sketches pays. */
const name_sketch *symbols_sketches(struct symbols *symbols);

void symbols_free(struct symbols *symbols);

#endif
