/* Part of the file format: what one module's function ids mean, so that a profile can be read
 * without the program's files. A catalog is its header, entries, notes and strings, in that order.
 * A string is an offset from the catalog's start, and 0 stands for none. */
#ifndef RUNTIME_INSIDE_JOURNAL_CATALOG_H
#define RUNTIME_INSIDE_JOURNAL_CATALOG_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum probe_style {
    STYLE_NONE,
    STYLE_RING,  /* every call is timed through the ring */
    STYLE_PACED, /* every call is counted, and timed as the overhead budget allows */
    STYLE_COUNT, /* the entry alone */
    STYLE_EXITS, /* not selected, but a selected function ends here after a tail jump */
};

/* Why patching failed in the live process, after planning had succeeded. */
enum commit_fault {
    COMMIT_DONE,
    COMMIT_CODE_DIFFERS,
    COMMIT_NO_ROOM,
    COMMIT_FORBIDDEN,
};

/* One selected function. Its id is the catalog's first_id plus its index. */
struct catalog_entry {
    uint32_t address; /* from the catalog's origin */
    uint32_t name;    /* as in the symbol table */
    uint32_t reason;  /* why it is skipped, or why it is counted and not timed */
    uint32_t values;  /* the names of its PROBE_ARGS, with commas between */
    uint8_t style;
    uint8_t commit_fault;
    uint8_t named;
    uint8_t is_summed; /* one of its values is */
};

enum note_kind {
    NOTE_WARNING,
    NOTE_SELECTOR_MATCHED,
    NOTE_SELECTOR_MISSED,
    NOTE_SELECTOR_INLINED, /* `nearest` says where */
    NOTE_TRANSACTION,      /* its points come next */
    NOTE_POINT_PLACED,
    NOTE_POINT_MISSED, /* `nearest` says why, and the least `distance` says it best */
    /* Of a module, in `distance`. Older profiles lack them. */
    NOTE_CODE_BYTES,       /* without linkage stubs and alignment */
    NOTE_KNOWN_CODE_BYTES, /* those in a function that was found */
    NOTE_KIND_COUNT,
};

struct catalog_note {
    uint32_t kind;
    uint32_t text;     /* the warning, the selector, or the name */
    uint32_t nearest;  /* the closest spelling that would have matched */
    uint32_t distance; /* in edits */
};

struct catalog {
    uint64_t next;
    uint64_t origin; /* the ELF address of the module's lowest page */
    uint32_t size;
    uint32_t name; /* none if the catalog only carries notes */
    uint32_t path;
    uint32_t build_id; /* in hexadecimal */
    uint32_t function_count;
    uint32_t first_id;
    uint32_t entry_count;
    uint32_t note_count;
    struct catalog_entry entries[];
};

static inline const struct catalog_note *catalog_notes(const struct catalog *catalog)
{
    return (const struct catalog_note *)(catalog->entries + catalog->entry_count);
}

static inline const char *catalog_string(const struct catalog *catalog, uint32_t string)
{
    return (const char *)catalog + string;
}

/* NULL if the id is not of one of its module's functions. */
static inline const struct catalog_entry *catalog_entry_of(const struct catalog *catalog,
                                                           uint32_t id)
{
    return id && catalog->name && id - catalog->first_id < catalog->entry_count
               ? &catalog->entries[id - catalog->first_id]
               : NULL;
}

/* Whether its tables and strings lie within its `size` bytes, which must all be readable. */
static inline bool catalog_is_sound(const struct catalog *catalog)
{
    const uint32_t size = catalog->size;
    const uint64_t tables = sizeof *catalog +
                            (uint64_t)catalog->entry_count * sizeof(struct catalog_entry) +
                            (uint64_t)catalog->note_count * sizeof(struct catalog_note);
    if (tables >= size || *catalog_string(catalog, size - 1) || catalog->name >= size ||
        catalog->path >= size || catalog->build_id >= size)
        return false;
    for (uint32_t i = 0; i < catalog->entry_count; i++) {
        const struct catalog_entry *entry = &catalog->entries[i];
        if (entry->name >= size || entry->reason >= size || entry->values >= size)
            return false;
    }
    for (uint32_t i = 0; i < catalog->note_count; i++)
        if (catalog_notes(catalog)[i].text >= size || catalog_notes(catalog)[i].nearest >= size)
            return false;
    return true;
}

#endif
