#include "patcher/inside/live/timestamps.h"

#include "patcher/inside/live/arch/arch.h"
#include "runtime/inside/journal/stub_abi.h"
#include "runtime/inside/system/syscall.h"

#include <sys/mman.h>

void timestamps_remove(const struct image *image, uint8_t *arena)
{
    if (SYSTEM_CALL(SYS_mprotect, arena, image->arena.count, PROT_READ | PROT_WRITE | PROT_EXEC) <
        0)
        return;
    const struct stub_row *rows = (const void *)(arena + image->rows.offset);
    for (uint32_t i = 0; i + 1 < image->rows.count; i++)
        if (rows[i].origin & ROW_IS_PROBE)
            arch_remove_timestamps(arena + (rows[i].offset_and_depth >> ROW_DEPTH_BITS),
                                   arena + (rows[i + 1].offset_and_depth >> ROW_DEPTH_BITS));
    arch_publish_code((uintptr_t)arena, image->rows.offset);
    SYSTEM_CALL(SYS_mprotect, arena, image->arena.count, PROT_READ | PROT_EXEC);
}
