/* An ELF file, opened for analysis.
 *
 * Throughout the patcher an address is a 32-bit distance from `origin`, the file's lowest loaded
 * page. That makes position-independent and fixed files alike, and a plan valid wherever the file
 * is loaded. Nothing here trusts the file. */
#ifndef PATCHER_ELF_BINARY_H
#define PATCHER_ELF_BINARY_H

#include "runtime/support/elf_file.h"

#include <stdbool.h>

#define NO_ADDRESS UINT32_MAX

struct segment {
    uint32_t start;
    uint32_t size; /* of the part that is in the file */
    const uint8_t *bytes;
    uint32_t flags; /* PF_* */
};

struct code_section {
    uint32_t start;
    uint32_t size;
    bool is_plt;
};

struct binary {
    Elf *elf;
    const char *path;
    uint64_t origin;
    uint32_t span;
    uint32_t entry;
    uint64_t dynamic; /* the ELF address of the dynamic section */
    ARRAY_OF(struct segment) segments;
    ARRAY_OF(struct code_section) code_sections;
    char *build_id;  /* hexadecimal, or NULL */
    bool is_fixed;   /* not position-independent */
    bool is_foreign; /* for another architecture */
    bool has_interpreter;
    bool has_text_relocations;
};

/* Returns NULL, or why the file cannot be used. `path` must outlive the binary. */
const char *binary_open(struct binary *binary, const char *path);

void binary_close(struct binary *binary);

/* NO_ADDRESS if the ELF address is outside the file. */
uint32_t binary_address(const struct binary *binary, uint64_t elf_address);

/* The bytes at an address, and how many follow. NULL if the file has none there. */
const uint8_t *binary_bytes(const struct binary *binary, uint32_t address, uint32_t *available);
bool binary_read(const struct binary *binary, uint32_t address, void *value, uint32_t size);

/* In a writable segment, with its .bss. */
bool binary_is_writable(const struct binary *binary, uint64_t elf_address, uint32_t size);

const struct code_section *binary_code_section(const struct binary *binary, uint32_t address);
Elf_Scn *binary_section(const struct binary *binary, const char *name, GElf_Shdr *header);

#endif
