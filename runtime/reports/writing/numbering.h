/* Numbers for the objects of a profile, for formats in which one record refers to another. */
#ifndef RUNTIME_REPORTS_WRITING_NUMBERING_H
#define RUNTIME_REPORTS_WRITING_NUMBERING_H

#include <stdint.h>

struct numbering {
    struct numbered *table;
    uint32_t count;
};

/* Objects are numbered from 1, in the order in which they are first asked about. */
uint32_t numbering_of(struct numbering *numbering, const void *object);
void numbering_free(struct numbering *numbering);

#endif
