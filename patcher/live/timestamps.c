#include "patcher/live/timestamps.h"

#include "runtime/inside/journal/stub_abi.h"
#include "runtime/inside/system/syscall.h"

#include <string.h>
#include <sys/mman.h>

/* As probes_put_timestamp() begins: rdtsc; shl rdx, 32. */
static const char timestamp[] = "\x0f\x31\x48\xc1\xe2\x20";

enum {
    /* This one byte makes rdtsc `mov al, 0x31`, so a thread runs either the old or the new. */
    OPCODE_MOV_AL = 0xb0
};

static void remove_between(uint8_t *code, const uint8_t *end)
{
    for (; code + sizeof timestamp - 1 <= end; code++)
        if (strncmp((const char *)code, timestamp, sizeof timestamp - 1) == 0)
            *(volatile uint8_t *)code = OPCODE_MOV_AL;
}

void timestamps_remove(const struct image *image, uint8_t *arena)
{
    if (SYSTEM_CALL(SYS_mprotect, arena, image->arena.count, PROT_READ | PROT_WRITE | PROT_EXEC) <
        0)
        return;
    const struct stub_row *rows = (const void *)(arena + image->rows.offset);
    for (uint32_t i = 0; i + 1 < image->rows.count; i++)
        if (rows[i].origin & ROW_IS_PROBE)
            remove_between(arena + (rows[i].offset_and_depth >> ROW_DEPTH_BITS),
                           arena + (rows[i + 1].offset_and_depth >> ROW_DEPTH_BITS));
    SYSTEM_CALL(SYS_mprotect, arena, image->arena.count, PROT_READ | PROT_EXEC);
}
