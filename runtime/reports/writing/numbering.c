#include "runtime/reports/writing/numbering.h"

#include "runtime/support/array.h"
#include "runtime/support/hash.h"

struct numbered {
    const void *object;
    uint32_t number;
    UT_hash_handle hh;
};

uint32_t numbering_of(struct numbering *numbering, const void *object)
{
    struct numbered *entry = NULL;
    /* An export asks for every call, and uthash's own hash is slow for a pointer. */
    const uint32_t hash = (uint32_t)((uintptr_t)object * UINT64_C(0x9e3779b97f4a7c15) >> 32);
    HASH_FIND_BYHASHVALUE(hh, numbering->table, &object, sizeof object, hash, entry);
    if (!entry) {
        entry = xmalloc(sizeof *entry);
        *entry = (struct numbered){.object = object, .number = ++numbering->count};
        HASH_ADD_BYHASHVALUE(hh, numbering->table, object, sizeof object, hash, entry);
    }
    return entry->number;
}

void numbering_free(struct numbering *numbering)
{
    HASH_FREE_ALL(numbering->table);
}
