/* libdw's dwarf_getscopes() is not used: it finds nothing if an inlined function was defined in
 * another unit, as after link-time optimisation, or if the code is in a namespace or a lambda. */
#include "runtime/harvest/stacks/source_scopes.h"

#include "runtime/support/hash.h"

#include <dwarf.h>
#include <stdbool.h>

enum {
    DEPTH_LIMIT = 1000
};

struct function_range {
    Dwarf_Addr start;
    Dwarf_Addr end;
    Dwarf_Die function;
};

struct indexed_unit {
    Dwarf_Off offset;
    bool is_missing; /* it was split off into a file that is gone */
    ARRAY_OF(struct function_range) ranges;
    UT_hash_handle hh;
};

typedef ARRAY_OF(Dwarf_Die) die_array;

static bool find_unit(Dwarf *dwarf, uint64_t address, Dwarf_Die *unit)
{
    if (dwarf_addrdie(dwarf, address, unit))
        return true;
    /* clang writes no index of addresses. */
    for (Dwarf_CU *at = NULL; dwarf_get_units(dwarf, at, &at, NULL, NULL, unit, NULL) == 0;)
        if (dwarf_haspc(unit, address) > 0)
            return true;
    return false;
}

/* A function may be defined inside a namespace, a class or another function. */
static void add_functions(struct indexed_unit *unit, Dwarf_Die *parent, uint32_t depth)
{
    Dwarf_Die die;
    if (depth > DEPTH_LIMIT || dwarf_child(parent, &die) != 0)
        return;
    do {
        struct function_range range = {.function = die};
        Dwarf_Addr base = 0;
        for (ptrdiff_t at = 0; dwarf_tag(&die) == DW_TAG_subprogram &&
                               (at = dwarf_ranges(&die, at, &base, &range.start, &range.end)) > 0;)
            if (range.start) /* the linker moves what it has dropped to 0 */
                ARRAY_PUSH(unit->ranges, range);
        add_functions(unit, &die, depth + 1);
    } while (dwarf_siblingof(&die, &die) == 0);
}

static const struct indexed_unit *index_unit(struct indexed_unit **units, Dwarf_Die *die)
{
    const Dwarf_Off offset = dwarf_dieoffset(die);
    struct indexed_unit *unit = NULL;
    HASH_FIND(hh, *units, &offset, sizeof offset, unit);
    if (unit)
        return unit;
    unit = xcalloc(1, sizeof *unit);
    unit->offset = offset;
    HASH_ADD(hh, *units, offset, sizeof offset, unit);
    uint8_t type = 0;
    Dwarf_Die split = {0};
    dwarf_cu_info(die->cu, NULL, &type, NULL, &split, NULL, NULL, NULL);
    unit->is_missing = type == DW_UT_skeleton && !split.cu;
    if (!unit->is_missing)
        add_functions(unit, type == DW_UT_skeleton ? &split : die, 0);
    return unit;
}

/* Adds the inlined calls within `scope` that hold the address, the innermost first. */
static bool find_calls(Dwarf_Die *scope, uint64_t address, uint32_t depth, die_array *calls)
{
    Dwarf_Die die;
    if (depth > DEPTH_LIMIT || dwarf_child(scope, &die) != 0)
        return false;
    do {
        const int tag = dwarf_tag(&die);
        if (tag == DW_TAG_inlined_subroutine && dwarf_haspc(&die, address) > 0) {
            find_calls(&die, address, depth + 1, calls);
            ARRAY_PUSH(*calls, die);
            return true;
        }
        /* A block need not say where it is. */
        if (tag == DW_TAG_lexical_block && find_calls(&die, address, depth + 1, calls))
            return true;
    } while (dwarf_siblingof(&die, &die) == 0);
    return false;
}

static Dwarf_Word number_of(Dwarf_Die *call, unsigned int name, Dwarf_Word otherwise)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number = 0;
    return dwarf_formudata(dwarf_attr(call, name, &attribute), &number) == 0 ? number : otherwise;
}

static const char *symbol_of(Dwarf_Die *call)
{
    static const unsigned int names[] = {DW_AT_linkage_name, DW_AT_MIPS_linkage_name, DW_AT_name};
    const char *symbol = NULL;
    Dwarf_Attribute attribute;
    for (size_t i = 0; i < COUNT_OF(names) && !symbol; i++)
        symbol = dwarf_formstring(dwarf_attr_integrate(call, names[i], &attribute));
    return symbol;
}

static struct source_scope scope_at(const char *file, Dwarf_Word line)
{
    return file && line ? (struct source_scope){NULL, file, (uint32_t)line}
                        : (struct source_scope){0};
}

static struct source_scope innermost_scope(Dwarf_Die *unit, uint64_t address)
{
    int number = 0;
    Dwarf_Line *line = dwarf_getsrc_die(unit, address);
    const char *file =
        line && dwarf_lineno(line, &number) == 0 ? dwarf_linesrc(line, NULL, NULL) : NULL;
    return scope_at(file, (Dwarf_Word)number);
}

source_scope_array source_scopes_at(Dwarf *dwarf, struct indexed_unit **units, uint64_t address)
{
    source_scope_array scopes = {0};
    ARRAY_PUSH(scopes, (struct source_scope){0});
    Dwarf_Die die;
    Dwarf_Files *files = NULL;
    if (!dwarf || !find_unit(dwarf, address, &die) || dwarf_getsrcfiles(&die, &files, NULL) != 0)
        return scopes;
    const struct indexed_unit *unit = index_unit(units, &die);
    /* There would be no telling whose line it is. */
    if (unit->is_missing)
        return scopes;
    scopes.items[0] = innermost_scope(&die, address);
    die_array calls = {0};
    ARRAY_EACH (range, unit->ranges)
        if (!calls.count && address >= range->start && address < range->end)
            find_calls(&range->function, address, 0, &calls);
    ARRAY_EACH (call, calls) {
        scopes.items[scopes.count - 1].symbol = symbol_of(call);
        const char *file =
            dwarf_filesrc(files, number_of(call, DW_AT_call_file, SIZE_MAX), NULL, NULL);
        ARRAY_PUSH(scopes, scope_at(file, number_of(call, DW_AT_call_line, 0)));
    }
    free(calls.items);
    return scopes;
}

void source_scopes_forget(struct indexed_unit **units)
{
    HASH_EACH (unit, *units)
        free(unit->ranges.items);
    HASH_FREE_ALL(*units);
}
