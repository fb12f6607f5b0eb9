#include "preload/library/variants.h"

#include "preload/library/control.h"
#include "preload/library/hooks.h"
#include "preload/library/text.h"
#include "preload/library/unwinders.h"
#include "runtime/inside/record/process.h"
#include "runtime/inside/record/slow_path.h"
#include "runtime/inside/system/clock.h"
#include "runtime/inside/system/system.h"

#include <sys/mman.h>

struct variant *variants_add(struct loaded_module *module, const struct image *image)
{
    struct variant *variant = text_allocate(sizeof *variant + commit_undo_size(image));
    if (!variant)
        return NULL;
    *variant = (struct variant){
        .next = module->variants, .image = image, .commitment.undo = (uint8_t *)(variant + 1)};
    __atomic_store_n(&module->variants, variant, __ATOMIC_RELEASE);
    return variant;
}

bool variants_add_catalog(struct loaded_module *module, struct variant *variant,
                          const struct catalog *catalog)
{
    uint64_t offset = 0;
    struct known_catalog_entry *known = text_allocate(sizeof *known);
    struct catalog *copy = known ? process_add_catalog(catalog, &offset) : NULL;
    if (!copy)
        return false;
    *known = (struct known_catalog_entry){.next = control_block.catalogs, .catalog = copy};
    control_block.catalogs = known;
    if (module) {
        known->file = module->file;
        module->catalog_offset = offset;
        variant->catalog = copy;
    }
    return true;
}

static enum commit_fault apply(struct loaded_module *module, struct variant *variant)
{
    const struct image *image = variant->image;
    const uintptr_t base = module->bias + image->origin;
    hooks_add_module(image, base);
    if (!module->is_in_profile) {
        process_add_mapping(module->catalog_offset, base, image->span);
        module->known_since_ns = clock_kernel_ns();
    }
    module->is_in_profile = true;
    const bool had_arena = variant->commitment.arena != NULL;
    const enum commit_fault fault = commit_image(image, base, (uintptr_t)slow_path_trampoline,
                                                 variant->catalog, &variant->commitment);
    const uint8_t *arena = variant->commitment.arena;
    if (arena && !had_arena)
        unwinders_add_arena(arena, image->arena.count);
    if (fault)
        return fault;
    variant->code.rows = (const struct stub_row *)((uintptr_t)arena + image->rows.offset);
    variant->code.row_count = image->rows.count;
    variant->code.stubs = (uintptr_t)arena;
    variant->code.stubs_size = arena ? image->arena.count : 0;
    variant->code.ranges = IMAGE_ITEMS(image, ranges);
    variant->code.range_count = image->ranges.count;
    variant->code.known_since_ns = module->known_since_ns;
    code_map_add(&variant->code, base, image->span);
    __atomic_store_n(&module->applied, variant, __ATOMIC_RELEASE);
    return COMMIT_DONE;
}

static void drop(struct loaded_module *module)
{
    if (module->applied)
        code_map_remove(&module->applied->code);
    __atomic_store_n(&module->applied, NULL, __ATOMIC_RELEASE);
}

void variants_choose(struct loaded_module *module, struct variant *variant)
{
    struct variant *old = module->applied;
    module->selection = control_block.selection;
    module->planned = variant;
    if (control_block.selection != SELECTION_PAUSED)
        module->unpaused = variant;
    module->fault = COMMIT_DONE;
    if (variant == old)
        return;
    if (old)
        module->fault = (uint8_t)commit_withdraw(old->image, old->code.base, &old->commitment);
    if (module->fault)
        return;
    drop(module);
    if (variant)
        module->fault = (uint8_t)apply(module, variant);
    if (module->fault && old)
        apply(module, old);
}

void variants_release_spent_parts(const struct variant *variant)
{
    const struct image *image = variant->image;
    const uintptr_t start = round_up((uintptr_t)IMAGE_ITEMS(image, fixups), PAGE_BYTES);
    const uintptr_t end = (uintptr_t)IMAGE_ITEMS(image, exports) & ~(uintptr_t)(PAGE_BYTES - 1);
    if (variant->commitment.arena && start < end)
        SYSTEM_CALL(SYS_madvise, start, end - start, MADV_DONTNEED);
}

void variants_forget(struct loaded_module *module)
{
    drop(module);
    module->link = NULL;
    module->is_in_profile = false;
}
