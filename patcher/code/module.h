/* A program or library, and its code as regions. Regions are decoded, traced and planned only as
 * far as the selection needs. */
#ifndef PATCHER_CODE_MODULE_H
#define PATCHER_CODE_MODULE_H

#include "patcher/code/region.h"
#include "patcher/elf/frames.h"
#include "patcher/elf/relocations.h"

/* Spare bytes that hold the long jump of a place with room for a short one only. */
struct slot {
    uint32_t address;
    uint32_t door;
};

struct export;
struct point_site;

struct module {
    struct binary binary;
    char *name;
    char *other_name;    /* a library's with links resolved, or a program's without */
    const char *problem; /* why it cannot be analysed, or NULL */
    bool is_executable;
    bool is_runtime; /* the C or C++ runtime */
    struct symbols symbols;
    struct frames frames;
    struct relocations relocations;
    ARRAY_OF(struct region) regions; /* by address, and disjoint */
    uint32_t *first_region_of_block;
    struct export *exports;
    struct export *export_storage;
    uint32_t export_lookups;
    bool has_relocations;
    bool has_markers;                        /* USDT: other tracers patch its shortest fillers */
    bool returns_flags;                      /* some of its code reads the flags after a call */
    ARRAY_OF(struct point_site) point_sites; /* by address */
    ARRAY_OF(struct slot) slots;
    uint8_t *slot_bytes; /* a bit for each address */
};

/* Opens the file and names the module. A failure is left in `problem`. */
void module_open(struct module *module, const char *path, bool is_executable);
/* The same, but its contents are read from `file`. */
void module_open_from(struct module *module, const char *path, const char *file,
                      bool is_executable);
void module_find_regions(struct module *module, bool use_debug_file);
void module_close(struct module *module);

const struct relocations *module_relocations(struct module *module);

/* The first region that ends after the address, or the end of the array. */
struct region *module_region_from(const struct module *module, uint32_t address);
struct region *module_region_at(const struct module *module, uint32_t address);
/* The next region, if no more than alignment lies between. Or NULL. */
struct region *module_region_after(const struct module *module, const struct region *region);

/* Calls `visit` with each version of an exported name, and returns whether there was any. */
bool module_each_export(struct module *module, const char *name,
                        void (*visit)(struct module *, const struct symbol *, void *),
                        void *context);

/* Adds marks to the instruction at `address`, if it is decoded. A gap that is hit is not dead. */
void module_pin(const struct module *module, uint32_t address, uint16_t marks);

/* Whether the linker made this GOT slot for a linkage stub. */
bool module_is_jump_slot(struct module *module, uint32_t slot);

#endif
