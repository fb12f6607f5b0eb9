#include "runtime/reports/exports/numbering.h"

#include "runtime/support/array.h"

#include <uthash.h>

struct numbered {
    const void *object;
    uint32_t number;
    UT_hash_handle hh;
};

uint32_t numbering_of(struct numbering *numbering, const void *object)
{
    struct numbered *entry = NULL;
    HASH_FIND_PTR(numbering->table, &object, entry);
    if (!entry) {
        entry = xmalloc(sizeof *entry);
        *entry = (struct numbered){.object = object, .number = ++numbering->count};
        HASH_ADD_PTR(numbering->table, object, entry);
    }
    return entry->number;
}

void numbering_free(struct numbering *numbering)
{
    struct numbered *entry = numbering->table;
    HASH_CLEAR(hh, numbering->table);
    while (entry) {
        struct numbered *next = entry->hh.next;
        free(entry);
        entry = next;
    }
}
