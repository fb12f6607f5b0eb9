#include "runtime/recording/code_map.h"

#include <stddef.h>

static struct code_module *modules;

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

const struct code_range *code_map_find(uintptr_t address, uint32_t *offset)
{
    const struct code_module *module = __atomic_load_n(&modules, __ATOMIC_ACQUIRE);
    while (module && address - module->base >= __atomic_load_n(&module->size, __ATOMIC_ACQUIRE))
        module = module->next;
    if (!module || !module->range_count)
        return NULL;
    const uint32_t wanted = (uint32_t)(address - module->base);
    const struct code_range *range = module->ranges;
    for (uint32_t count = module->range_count; count > 1; count -= count / 2)
        range += range[count / 2].start <= wanted ? count / 2 : 0;
    *offset = wanted - range->start;
    return *offset < range->size ? range : NULL;
}
