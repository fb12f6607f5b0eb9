#include "runtime/harvest/live_reset.h"

#include "runtime/harvest/block_list.h"
#include "runtime/inside/system/clock.h"

/* Stubs count without the slow path, so their counters cannot be cleared, only noted. */
static void note_counts(struct journal_file *file, uint64_t offset)
{
    struct counter_bank bank;
    if (!journal_file_read(file, offset, bank.slots, sizeof bank.slots))
        return;
    for (uint32_t i = 0; i < COUNTER_BANK_SLOTS; i++)
        bank.calls_at_reset[i] = call_counter_calls(bank.slots[i].counter);
    journal_file_write(file, offset + offsetof(struct counter_bank, calls_at_reset),
                       bank.calls_at_reset, sizeof bank.calls_at_reset);
}

void live_reset(struct journal_file *file)
{
    struct recorder_block recorder;
    journal_file_write(file, offsetof(struct profile_header, sealed_size), &(uint64_t){0},
                       sizeof(uint64_t));
    offset_array recorders = {0};
    block_list_read_recorders(file, &recorders);
    ARRAY_EACH (offset, recorders)
        if (journal_file_read(file, *offset, &recorder, offsetof(struct recorder_block, fold)))
            for (uint32_t i = 0; i < COUNTER_BANKS; i++)
                if (recorder.banks[i])
                    note_counts(file, recorder.banks[i]);
    free(recorders.items);
    const uint64_t now = clock_ticks(file->header.clock_source);
    if (!file->problem)
        journal_file_write(file, offsetof(struct profile_header, reset_at), &now, sizeof now);
}
