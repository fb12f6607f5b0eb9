/* Finds in DWARF the source line of an address, and the inlined calls that lead to it. */
#ifndef RUNTIME_HARVEST_STACKS_SOURCE_SCOPES_H
#define RUNTIME_HARVEST_STACKS_SOURCE_SCOPES_H

#include "runtime/support/array.h"

#include <elfutils/libdw.h>

/* The strings are the DWARF's. */
struct source_scope {
    const char *symbol; /* of an inlined function, if it has a name */
    const char *file;   /* NULL if the line is not known */
    uint32_t line;
};

typedef ARRAY_OF(struct source_scope) source_scope_array;

struct indexed_unit;

/* The inlined functions at the address, the innermost first, and last the function that holds them.
 * Each has the line that it has reached: for all but the first, that of a call. `dwarf` may be
 * NULL. `units` starts as NULL, and remembers where this DWARF's functions are. */
source_scope_array source_scopes_at(Dwarf *dwarf, struct indexed_unit **units, uint64_t address);
void source_scopes_forget(struct indexed_unit **units);

#endif
