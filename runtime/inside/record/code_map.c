#include "runtime/inside/record/code_map.h"

#include "runtime/inside/record/arch/arch.h"
#include "runtime/inside/system/system.h"

#include <stddef.h>

enum {
    ELF_MAGIC = 0x464c457f,
    /* A holder never comes back if a signal handler jumps out of it, or in a forked child. */
    NAPS_FOR_HOLDERS = 1000,
    NAP_NS = 1000 * 1000,
    TICKET_SHIFT = 32,
};

static struct code_module *modules;
static bool is_unloading;
/* Their number, and above it the ticket, which changes when they are given up for lost. */
static uint64_t holders;

void code_map_add(struct code_module *module, uintptr_t base, uintptr_t size)
{
    module->base = base;
    __atomic_store_n(&module->size, size, __ATOMIC_RELEASE);
    if (!module->is_linked) {
        module->is_linked = true;
        module->next = modules;
        __atomic_store_n(&modules, module, __ATOMIC_RELEASE);
    }
}

void code_map_remove(struct code_module *module)
{
    __atomic_store_n(&module->size, 0, __ATOMIC_RELEASE);
}

void code_map_begin_unloading(void)
{
    __atomic_store_n(&is_unloading, true, __ATOMIC_SEQ_CST); /* before the holders are counted */
    for (int naps = 0; (uint32_t)__atomic_load_n(&holders, __ATOMIC_SEQ_CST); naps++) {
        if (naps == NAPS_FOR_HOLDERS) {
            const uint64_t ticket = __atomic_load_n(&holders, __ATOMIC_RELAXED) >> TICKET_SHIFT;
            __atomic_store_n(&holders, (ticket + 1) << TICKET_SHIFT, __ATOMIC_SEQ_CST);
            return;
        }
        system_nap(NAP_NS);
    }
}

void code_map_end_unloading(void)
{
    __atomic_store_n(&is_unloading, false, __ATOMIC_RELEASE);
}

bool code_map_hold(uint32_t *ticket)
{
    *ticket = (uint32_t)(__atomic_add_fetch(&holders, 1, __ATOMIC_SEQ_CST) >> TICKET_SHIFT);
    if (!__atomic_load_n(&is_unloading, __ATOMIC_SEQ_CST))
        return true;
    code_map_release(*ticket);
    return false;
}

void code_map_release(uint32_t ticket)
{
    uint64_t seen = __atomic_load_n(&holders, __ATOMIC_RELAXED);
    while (seen >> TICKET_SHIFT == ticket &&
           !__atomic_compare_exchange_n(&holders, &seen, seen - 1, true, __ATOMIC_RELEASE,
                                        __ATOMIC_RELAXED))
        continue;
}

static const struct code_module *find_module(uintptr_t address)
{
    const bool may_be_gone = __atomic_load_n(&is_unloading, __ATOMIC_ACQUIRE);
    /* The innermost, since a library may lie in the gap between the loader's segments. */
    const struct code_module *module = NULL;
    for (const struct code_module *each = __atomic_load_n(&modules, __ATOMIC_ACQUIRE); each;
         each = each->next)
        if (address - each->base < __atomic_load_n(&each->size, __ATOMIC_ACQUIRE) &&
            (!module || each->base > module->base))
            module = each;
    /* The loader is busy, so what has taken a module's place is no library. */
    if (module && may_be_gone && !system_word_equals((const uint32_t *)module->base, ELF_MAGIC))
        return NULL;
    return module;
}

bool code_map_is_newer(uintptr_t address, uint64_t ns)
{
    const struct code_module *module = find_module(address);
    return module && module->known_since_ns > ns;
}

const struct code_range *code_map_find(uintptr_t address, uint32_t *offset)
{
    const struct code_module *module = find_module(address);
    if (!module || !module->range_count)
        return NULL;
    const uint32_t wanted = (uint32_t)(address - module->base);
    const struct code_range *range = module->ranges;
    for (uint32_t count = module->range_count; count > 1; count -= count / 2)
        range += range[count / 2].start <= wanted ? count / 2 : 0;
    *offset = wanted - range->start;
    return *offset < range->size ? range : NULL;
}

uintptr_t code_map_origin(uintptr_t address)
{
    const struct code_module *module = __atomic_load_n(&modules, __ATOMIC_ACQUIRE);
    while (module && address - module->stubs >= module->stubs_size)
        module = module->next;
    if (!module)
        return address;
    const uint32_t offset = (uint32_t)(address - module->stubs);
    const struct stub_row *row = module->rows;
    for (uint32_t count = module->row_count; count > 1; count -= count / 2)
        row += row[count / 2].offset_and_depth >> ROW_DEPTH_BITS <= offset ? count / 2 : 0;
    return row->origin & ROW_IS_PROBE ? 0 : module->base + row->origin;
}

struct call_site code_map_call_site(uintptr_t return_address)
{
    uint32_t offset = 0;
    const struct code_range *range = code_map_find(return_address - 1, &offset);
    const uint8_t *end = (const uint8_t *)return_address;
    if (range && arch_ends_in_direct_call(end, offset + 1)) {
        const struct code_range *callee = code_map_find(arch_direct_call_target(end), &offset);
        return (struct call_site){range->function, callee ? callee->function : FUNCTION_ID_NONE,
                                  range->frame_words};
    }
    const bool is_call = range && arch_ends_in_call(end, offset + 1);
    return is_call ? (struct call_site){range->function, FUNCTION_ID_NONE, range->frame_words}
                   : (struct call_site){FUNCTION_ID_NONE, FUNCTION_ID_NONE, 0};
}
