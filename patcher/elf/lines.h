/* What DWARF says about source lines, from a binary or its separate debug file. */
#ifndef PATCHER_ELF_LINES_H
#define PATCHER_ELF_LINES_H

#include "patcher/elf/binary.h"

#include <elfutils/libdw.h>

struct lines {
    const struct binary *binary;
    Elf *debug_file;
    Dwarf *dwarf; /* NULL if there is no debug information */
};

void lines_open(struct lines *lines, const struct binary *binary);
void lines_close(struct lines *lines);

struct line_search {
    const char *file; /* the end of its path */
    uint32_t line;
    /* Results */
    address_array starts; /* where the line begins, in each copy that the compiler made of it */
    bool has_repeats;     /* of starts in one straight run of code, only the first is one */
    bool has_file;
    uint32_t next_line; /* the first later one that has code, or 0 */
};

void lines_find(const struct lines *lines, struct line_search *search);

/* Where a function is written and where it is inlined, to free. NULL if it is inlined nowhere. */
char *lines_describe_inlined(const struct lines *lines, const char *function);

#endif
