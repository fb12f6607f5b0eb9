/* A module's code as regions: the stretches that symbols and .eh_frame mark out.
 *
 * A function is a region and the cold fragments that belong to it. Regions are decoded, traced and
 * planned only as far as the selection needs, and each later stage fills in its own fields. */
#ifndef PATCHER_CODE_MODULE_H
#define PATCHER_CODE_MODULE_H

#include "patcher/code/instruction.h"
#include "patcher/code/refusal.h"
#include "patcher/elf/binary.h"
#include "patcher/elf/frames.h"
#include "patcher/elf/relocations.h"
#include "patcher/elf/symbols.h"
#include "patcher/plan/values.h"
#include "runtime/inside/journal/catalog.h"

enum region_kind {
    REGION_FUNCTION,
    REGION_FRAGMENT,
    REGION_OTHER,   /* code without a caller: _start, a signal trampoline, a new thread's start */
    REGION_LINKAGE, /* one or more entries of a linkage table */
};

enum hook_kind {
    HOOK_WATCHES,  /* runs after the entry probe, so the call is already recorded */
    HOOK_REPLACES, /* runs before it, because the replacement calls the function again */
};

enum {
    NO_HOOK = UINT8_MAX
};

struct region {
    uint32_t start;
    uint32_t size;
    uint32_t gap; /* bytes after it that belong to nothing; once decoded, only if they never run */
    uint32_t exception_table;
    const char *name;
    const struct symbol *symbols; /* all that are at its start */
    uint32_t symbol_count;
    uint8_t kind;
    uint8_t refusal;
    bool restates_frame;
    bool is_size_guessed; /* it is taken to reach as far as the next one */

    /* Selection */
    bool is_selected;
    bool is_named;
    const struct value_list *values; /* or NULL */
    bool has_points;
    bool has_entry_point;
    bool has_return_point;
    uint8_t style; /* what is wanted, and after planning what was achieved */
    uint8_t hook;
    uint8_t hook_kind;
    bool is_in_catalog; /* an earlier plan for the same process gave it its id */
    uint32_t function_id;

    /* Decoding and tracing */
    struct instruction *code;
    uint32_t code_count;
    struct region *owner; /* the function that it is part of; NULL for a fragment that has none */
    struct region *next_part;
    struct region *jumper; /* the one region that jumps here, or this one if several do */
    bool is_referenced;    /* called, or its address taken */
    bool is_jumped_into;   /* conditionally, or past its first byte */
    bool is_traced;        /* every way into it is known, so that its code may be moved */
    bool has_table;
    bool has_unknown_targets;
    bool keeps_red_zone;
    bool keeps_flags;

    /* Planning */
    bool is_planned;
    uint8_t exit_refusal;
    struct region *group; /* leads to the region that stands for all that is patched together */
    uint32_t entry_stub;
};

/* Five spare bytes that hold the long jump of a place with room for a short one only. */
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
    bool has_markers;                        /* USDT: other tracers patch its one-byte nops */
    bool returns_flags;                      /* some of its code reads the flags after a call */
    ARRAY_OF(struct point_site) point_sites; /* by address */
    ARRAY_OF(struct slot) slots;
    uint8_t *slot_bytes; /* a bit for each address */
};

#define EACH_PART(part, function)                                                                  \
    for (struct region * (part) = (function); (part); (part) = (part)->next_part)

#define EACH_INSTRUCTION(item, region)                                                             \
    for (struct instruction * (item) = (region)->code;                                             \
         (region)->code && (item) < (region)->code + (region)->code_count; (item)++)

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

static inline bool region_holds(const struct region *region, uint32_t address)
{
    return address - region->start < region->size;
}

/* The instruction that holds the address, which must be in the decoded region. */
struct instruction *region_instruction_at(const struct region *region, uint32_t address);

/* Where the entry probe goes: after endbr64, which stays. */
struct instruction *region_entry(const struct region *region);

struct region *region_group(struct region *region);

#endif
