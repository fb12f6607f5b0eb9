/* The lists of a .probe file. Each block begins with the offset of the next. */
#ifndef RUNTIME_HARVEST_BLOCK_LIST_H
#define RUNTIME_HARVEST_BLOCK_LIST_H

#include "runtime/harvest/journal_file.h"
#include "runtime/support/array.h"

typedef ARRAY_OF(uint64_t) offset_array;

/* Appends the offset of each block, newest first. A broken list is noted in the file. */
void block_list_read(struct journal_file *file, uint64_t first, offset_array *offsets);

/* The same for the recorders of every process. */
void block_list_read_recorders(struct journal_file *file, offset_array *offsets);

#endif
