#include "preload/library/unwinders.h"

#include "preload/library/libc/libc.h"
#include "preload/library/modules.h"
#include "preload/library/text.h"
#include "runtime/inside/record/store.h"
#include "runtime/inside/system/system.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>

/* gdb fixes these names and layouts. It finds them in the symbol table, so they are not exported.
 */
struct jit_code_entry {
    struct jit_code_entry *next;
    struct jit_code_entry *previous;
    const uint8_t *file;
    uint64_t size;
};

enum {
    JIT_REGISTER = 1
};

__attribute__((used)) static struct {
    uint32_t version;
    uint32_t action;
    struct jit_code_entry *relevant;
    struct jit_code_entry *first;
} __jit_debug_descriptor = {.version = 1};

__attribute__((noinline, used)) static void __jit_debug_register_code(void)
{
    signal_fence(); /* gdb reads the descriptor here, so the call must stay */
}

static const char *arena_file_prefix;

void unwinders_keep_arena_files(const char *prefix)
{
    arena_file_prefix = prefix;
}

static int64_t move_to_file(void *argument)
{
    const struct jit_code_entry *arena = argument;
    char digits[HEX_TEXT_BYTES];
    const char *path = text_base_name(arena_file_prefix);
    const char *suffixes[] = {".stubs-", text_hex((uintptr_t)arena->file, digits)};
    for (int i = 0; i < 2 && path; i++)
        path = text_join(path, strlen(path), suffixes[i]);
    const int64_t file = store_create_beside(path);
    if (SYSTEM_CALL(SYS_write, file, arena->file, arena->size) != (int64_t)arena->size)
        return -1;
    return SYSTEM_CALL(SYS_mmap, arena->file, arena->size, PROT_READ | PROT_EXEC,
                       MAP_PRIVATE | MAP_FIXED, file, 0);
}

void unwinders_add_arena(const uint8_t *arena, uint32_t size)
{
    struct jit_code_entry *entry = text_allocate(sizeof *entry);
    if (!entry)
        return;
    *entry =
        (struct jit_code_entry){.next = __jit_debug_descriptor.first, .file = arena, .size = size};
    if (entry->next)
        entry->next->previous = entry;
    __jit_debug_descriptor.first = __jit_debug_descriptor.relevant = entry;
    __jit_debug_descriptor.action = JIT_REGISTER;
    __jit_debug_register_code();
    if (arena_file_prefix && system_errand(move_to_file, entry) > 0) {
        /* perf learns of a mapping when this process changes it. */
        SYSTEM_CALL(SYS_mprotect, arena, size, PROT_READ | PROT_WRITE | PROT_EXEC);
        SYSTEM_CALL(SYS_mprotect, arena, size, PROT_READ | PROT_EXEC);
    }
}

/* An .eh_frame_hdr as the patcher writes it. */
struct unwind_index {
    uint8_t encodings[4];
    int32_t frames;
    uint32_t count;
    struct {
        int32_t code;
        int32_t frame;
    } entries[];
};

/* A slot holds a single instruction, so only its first byte is ever asked about. */
static bool is_slot(const struct unwind_index *index, uintptr_t address)
{
    const intptr_t wanted = (intptr_t)address - (intptr_t)index;
    uint32_t at = 0;
    for (uint32_t count = index->count; count > 1; count -= count / 2)
        at += index->entries[at + count / 2].code <= wanted ? count / 2 : 0;
    return index->count && index->entries[at].code == wanted;
}

static int report_found(void)
{
    return 0;
}

static bool find_in_variant(const struct variant *variant, uintptr_t address,
                            struct found_code *found)
{
    const uint8_t *arena = variant->commitment.arena;
    const struct image *image = variant->image;
    if (!arena)
        return false;
    const uint8_t *slots = arena + image->slot_unwind_index;
    *found = (struct found_code){.start = (uintptr_t)arena,
                                 .end = (uintptr_t)arena + image->arena.count,
                                 .unwind_index = arena + image->unwind_index};
    if (address - variant->code.base < variant->code.size && is_slot((const void *)slots, address))
        *found = (struct found_code){address, address + 1, NULL, slots};
    return address >= found->start && address < found->end;
}

/* A thread may still be in the stubs of a variant that has been replaced. */
static bool find_code(uintptr_t address, struct found_code *found)
{
    for (const struct loaded_module *module = modules_first(); module; module = module->next) {
        for (const struct variant *variant = module->link ? module->variants : NULL; variant;
             variant = variant->next) {
            if (find_in_variant(variant, address, found)) {
                found->link = module->link;
                return true;
            }
        }
    }
    return false;
}

uintptr_t unwinders_on_find_object(const struct hook_call *call)
{
    struct found_code found;
    if (!find_code(call->arguments[0], &found))
        return 0;
    libc_in_use()->answer_unwinder((void *)call->arguments[1], &found);
    return (uintptr_t)report_found;
}

typedef int (*object_visitor)(struct dl_phdr_info *, size_t, void *);

static int (*hooked_iterate)(object_visitor, void *);

static int iterate_loaded_objects(object_visitor visit, void *context)
{
    const int result = hooked_iterate(visit, context);
    signal_fence(); /* no tail call: the hook knows this library by the return address */
    return result;
}

/* The short size keeps them out of the unwinder's cache. */
static int visit_segments(const ElfW(Phdr) * segments, uint16_t count, object_visitor visit,
                          void *context)
{
    struct dl_phdr_info info = {
        .dlpi_name = "[libprobe stubs]", .dlpi_phdr = segments, .dlpi_phnum = count};
    return visit(&info, offsetof(struct dl_phdr_info, dlpi_adds), context);
}

static int visit_arena(const uint8_t *arena, object_visitor visit, void *context)
{
    const ElfW(Ehdr) *header = (const void *)arena;
    return visit_segments((const void *)(arena + header->e_phoff), header->e_phnum, visit, context);
}

/* libgcc asks this way where there is no _dl_find_object, and its context begins with the address.
 * It takes the first object that holds that, so a slot must come before the module that it is in.
 */
static int iterate_for_libgcc(object_visitor visit, void *context)
{
    struct found_code found;
    if (!find_code(*(const uintptr_t *)context, &found))
        return iterate_loaded_objects(visit, context);
    const ElfW(Phdr) segments[] = {
        {.p_type = PT_LOAD, .p_vaddr = found.start, .p_memsz = found.end - found.start},
        {.p_type = PT_GNU_EH_FRAME, .p_vaddr = (uintptr_t)found.unwind_index}};
    return visit_segments(segments, sizeof segments / sizeof *segments, visit, context);
}

static int iterate_with_arenas(object_visitor visit, void *context)
{
    int result = iterate_loaded_objects(visit, context);
    for (const struct loaded_module *module = modules_first(); module; module = module->next)
        for (const struct variant *variant = module->link ? module->variants : NULL;
             variant && !result; variant = variant->next)
            if (variant->commitment.arena)
                result = visit_arena(variant->commitment.arena, visit, context);
    return result;
}

struct visitor {
    object_visitor visit;
    void *context;
};

static int visit_unless_own(struct dl_phdr_info *info, size_t size, void *context)
{
    const struct visitor *visitor = context;
    return system_is_own_code(info->dlpi_addr) ? 0 : visitor->visit(info, size, visitor->context);
}

static int iterate_without_own(object_visitor visit, void *context)
{
    return iterate_loaded_objects(visit_unless_own, &(struct visitor){visit, context});
}

/* Its link map is not asked, since another thread's dlclose may have freed that. */
static bool holds_code(const struct loaded_module *module, uintptr_t address)
{
    return module->link && address >= module->bias && address < module->dynamic;
}

/* The innermost, since a library may lie in the gap between the loader's segments. */
static const struct loaded_module *find_holder(uintptr_t address)
{
    const struct loaded_module *found = NULL;
    for (const struct loaded_module *module = modules_first(); module; module = module->next)
        if (holds_code(module, address) && (!found || module->bias > found->bias))
            found = module;
    return found;
}

/* Only unwinders are shown the arenas. AddressSanitizer ends a program whose first library it is
 * not, so it is not shown this one. To everyone else the list of modules is what it was. */
uintptr_t unwinders_on_iterate(const struct hook_call *call)
{
    const struct loaded_module *module = find_holder(call->caller);
    const char *name = module ? text_base_name(module->path) : "";
    const bool is_sanitizer =
        text_starts_with(name, "libasan.") || text_starts_with(name, "libclang_rt.asan");
    const uintptr_t replacement =
        text_starts_with(name, "libgcc_s.")   ? (uintptr_t)iterate_for_libgcc
        : text_starts_with(name, "libunwind") ? (uintptr_t)iterate_with_arenas
        : is_sanitizer                        ? (uintptr_t)iterate_without_own
                                              : 0;
    if (replacement)
        hooked_iterate = (int (*)(object_visitor, void *))call->function;
    return replacement;
}
