/* Opens ELF files, and finds their separate debug files where gdb looks, never on the network. */
#ifndef RUNTIME_SUPPORT_ELF_FILE_H
#define RUNTIME_SUPPORT_ELF_FILE_H

#include "runtime/support/array.h"

#include <gelf.h>

/* Returns NULL, or why the file cannot be used. */
const char *elf_open(const char *path, Elf **elf);

/* Hexadecimal, for the caller to free. NULL if there is none. */
char *elf_build_id(Elf *elf);

/* Adds every path that could hold the debug file, by build id and by debug link. */
void debug_file_candidates(Elf *elf, const char *path, string_array *paths);

/* The first of those that belongs to this very build, for the caller to free, or NULL. */
char *debug_file_find(Elf *elf, const char *path);
Elf *debug_file_open(Elf *elf, const char *path);

#endif
