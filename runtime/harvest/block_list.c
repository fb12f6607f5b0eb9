#include "runtime/harvest/block_list.h"

void block_list_read(struct journal_file *file, uint64_t first, offset_array *offsets)
{
    const uint64_t limit = file->length / JOURNAL_BLOCK_BYTES + 1024; /* it may be growing */
    for (uint64_t offset = first, next = 0; offset && !file->problem; offset = next) {
        if (offset % JOURNAL_BLOCK_BYTES || offsets->count >= limit ||
            !journal_file_read(file, offset, &next, sizeof next))
            journal_file_damaged(file, "a list of blocks is broken");
        else
            ARRAY_PUSH(*offsets, offset);
    }
}

void block_list_read_recorders(struct journal_file *file, offset_array *offsets)
{
    offset_array processes = {0};
    block_list_read(file, file->header.processes, &processes);
    struct process_block process;
    ARRAY_EACH (offset, processes)
        if (journal_file_read(file, *offset, &process, sizeof process))
            block_list_read(file, process.recorders, offsets);
    free(processes.items);
}
