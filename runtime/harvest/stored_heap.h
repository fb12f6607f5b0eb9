/* Moves bytes between memory and a recorder's heap, which lies in the file in extents. */
#ifndef RUNTIME_HARVEST_STORED_HEAP_H
#define RUNTIME_HARVEST_STORED_HEAP_H

#include "runtime/harvest/journal_file.h"

bool stored_heap_read(struct journal_file *file, const struct recorder_block *recorder,
                      heap_ref ref, void *data, uint32_t size);
bool stored_heap_write(struct journal_file *file, const struct recorder_block *recorder,
                       heap_ref ref, void *data, uint32_t size);

#endif
