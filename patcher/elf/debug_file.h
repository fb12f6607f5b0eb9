/* Finds a binary's separate debug file where gdb looks for it, and never on the network. */
#ifndef PATCHER_ELF_DEBUG_FILE_H
#define PATCHER_ELF_DEBUG_FILE_H

#include "patcher/elf/binary.h"

/* Adds every path that could hold it, by build id and by debug link. */
void debug_file_candidates(const struct binary *binary, string_array *paths);

/* The first of those that belongs to this very build, or NULL. */
Elf *debug_file_open(const struct binary *binary);

#endif
