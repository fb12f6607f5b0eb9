/* A region is a stretch of code that a symbol or .eh_frame marks out. A function is a region and
 * the cold fragments that belong to it.
 *
 * Each phase keeps what it learns in a struct of its own, which later phases only read. The plan is
 * the exception: it starts as a wish, and any phase may have to lower it. Emitting keeps its state
 * in patcher/stubs/stubs.h. */
#ifndef PATCHER_CODE_REGION_H
#define PATCHER_CODE_REGION_H

#include "patcher/code/instruction.h"
#include "patcher/code/refusal.h"
#include "patcher/elf/symbols.h"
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

struct value_list;

/* What the file says of it. */
struct region_finding {
    const struct symbol *symbols; /* all that are at its start */
    uint32_t symbol_count;
    uint32_t exception_table;
    bool restates_frame;
    bool is_size_guessed; /* it is taken to reach as far as the next one */
};

/* What is asked of a function. */
struct region_selection {
    const struct value_list *values; /* or NULL */
    uint32_t function_id;
    bool is_selected : 1;
    bool is_named : 1;
    bool is_in_catalog : 1; /* an earlier plan for the same process gave it its id */
    bool has_points : 1;
    bool has_entry_point : 1;
    bool has_return_point : 1;
};

/* What following control through it shows. */
struct region_trace {
    bool is_traced; /* every way into it is known, so that its code may be moved */
    bool has_table;
    bool has_unknown_targets;
    bool keeps_red_zone;
    bool keeps_flags;
};

/* What a function is to get, and why not more. */
struct region_plan {
    uint8_t style;
    uint8_t hook;
    uint8_t hook_kind;
    uint8_t refusal;
    uint8_t exit_refusal;
    bool is_planned;
};

struct region {
    uint32_t start;
    uint32_t size;
    uint32_t gap; /* bytes after it that belong to nothing; once decoded, only if they never run */
    uint32_t code_count;
    struct instruction *code; /* NULL until some phase needs it decoded */
    const char *name;
    struct region *owner; /* the function that it is part of; NULL for a fragment that has none */
    struct region *next_part;
    struct region_finding finding;
    struct region_selection selection;
    struct region_trace trace;
    struct region_plan plan;
    uint8_t kind;
};

/* The parts are const if the function is. */
#define EACH_PART(part, function)                                                                  \
    for (__typeof__ (&*(function))(part) = (function); (part); (part) = (part)->next_part)

#define EACH_INSTRUCTION(item, region)                                                             \
    for (struct instruction * (item) = (region)->code;                                             \
         (region)->code && (item) < (region)->code + (region)->code_count; (item)++)

static inline bool region_holds(const struct region *region, uint32_t address)
{
    return address - region->start < region->size;
}

/* Fills in the instruction at `address`, whose bytes are given. One that is unknown or runs past
 * `available` comes out as KIND_INVALID. `worker` is as in parallel_each(). */
typedef void instruction_decoder(uint32_t worker, const struct binary *binary, const uint8_t *bytes,
                                 uint32_t available, uint32_t address,
                                 struct instruction *instruction);

/* Keeps a copy of its instructions. */
void region_keep_code(struct region *region, const struct instruction *code, uint32_t count);
/* Once it has its code: drops its gap, unless that is padding that never runs. */
void region_check_gap(struct region *region, const struct binary *binary,
                      instruction_decoder *decode, uint32_t worker);

/* The instruction that holds the address, which must be in the decoded region. */
struct instruction *region_instruction_at(const struct region *region, uint32_t address);

/* Where the entry probe goes: after a guard, which stays. */
struct instruction *region_entry(const struct region *region);

/* Whether any part of the function has a jump that could go through a table. */
bool region_has_indirect_jump(const struct region *function);

#endif
