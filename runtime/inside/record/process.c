#include "runtime/inside/record/process.h"

#include "runtime/inside/record/peek.h"
#include "runtime/inside/record/store.h"
#include "runtime/inside/system/clock.h"
#include "runtime/inside/system/system.h"

#include <string.h>

static struct process *current;

/* These do pass to a forked child. */
static uint32_t function_count;
static uint64_t latest_catalog;
static uint64_t latest_mapping;
static uint8_t named_functions[FUNCTION_ID_LIMIT / 8];
static const char *command_name;

bool process_begin(const char *command)
{
    command_name = command;
    current = system_map_unforked(PAGE_BYTES);
    return current && process_get();
}

struct process *process_get(void)
{
    if (current->block)
        return current;
    uint64_t offset = 0;
    struct process_block *block = store_block(JOURNAL_BLOCK_BYTES, &offset);
    if (!block)
        return NULL;
    block->pid = system_process_id();
    block->parent_pid = (int32_t)SYSTEM_CALL(SYS_getppid);
    block->catalogs = latest_catalog;
    block->latest = clock_read(store_header()->clock_source);
    block->started_ns = block->latest.ns;
    const size_t length = strlen(command_name);
    memcpy(block->command, command_name,
           length < sizeof block->command ? length : sizeof block->command - 1);

    struct process_block *none = NULL;
    if (__atomic_compare_exchange_n(&current->block, &none, block, false, __ATOMIC_RELEASE,
                                    __ATOMIC_ACQUIRE))
        store_link(&store_header()->processes, &block->next, offset);
    else
        system_unmap(block, JOURNAL_BLOCK_BYTES);
    return current;
}

struct process *process_own(void)
{
    return current && current->block && current->block->pid == system_process_id() ? current : NULL;
}

struct lane *process_lanes(void)
{
    return __atomic_load_n(&current->lanes, __ATOMIC_ACQUIRE);
}

bool process_is_borrowed(void)
{
    return current && current->block && !process_own();
}

struct catalog *process_add_catalog(const struct catalog *catalog, uint64_t *offset)
{
    const struct process *process = process_get();
    struct catalog *copy =
        process ? store_block(round_up(catalog->size, JOURNAL_BLOCK_BYTES), offset) : NULL;
    if (!copy)
        return NULL;
    memcpy(copy, catalog, catalog->size);
    store_link(&process->block->catalogs, &copy->next, *offset);
    latest_catalog = *offset;
    function_count += catalog->entry_count;
    for (uint32_t i = 0; i < catalog->entry_count; i++) {
        const uint32_t id = catalog->first_id + i;
        if (catalog->entries[i].named && catalog->entries[i].style == STYLE_RING) {
            named_functions[id / 8] |= (uint8_t)(1U << id % 8);
            peek_prepare();
        }
    }
    return copy;
}

bool process_is_named(uint32_t function)
{
    return function < FUNCTION_ID_LIMIT && named_functions[function / 8] >> function % 8 & 1;
}

void process_add_mapping(uint64_t catalog, uintptr_t base, uintptr_t size)
{
    struct process *process = process_get();
    if (process && process->next_mapping_offset % JOURNAL_BLOCK_BYTES == 0)
        process->next_mapping = store_block(JOURNAL_BLOCK_BYTES, &process->next_mapping_offset);
    if (!process || !process->next_mapping)
        return;
    *process->next_mapping++ = (struct mapping){latest_mapping, catalog, base, size};
    __atomic_store_n(&latest_mapping, process->next_mapping_offset, __ATOMIC_RELEASE);
    process->next_mapping_offset += sizeof(struct mapping);
}

uint64_t process_latest_mapping(void)
{
    return __atomic_load_n(&latest_mapping, __ATOMIC_ACQUIRE);
}

uint32_t process_function_count(void)
{
    return function_count < FUNCTION_ID_LIMIT ? function_count + 1 : FUNCTION_ID_LIMIT;
}
