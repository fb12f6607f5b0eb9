#include "preload/library/modules.h"

#include "patcher/live/commit.h"
#include "preload/library/confinement.h"
#include "preload/library/finish.h"
#include "preload/library/helper.h"
#include "preload/library/text.h"
#include "preload/library/unwinders.h"
#include "runtime/recording/process.h"
#include "runtime/recording/slow_path.h"
#include "runtime/system/system.h"

#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#pragma weak _r_debug

static struct loaded_module *modules;
static uint32_t next_function_id = FUNCTION_ID_NONE + 1;
static const char *program;

/* The modules of the latest request, in its order. */
static struct {
    struct loaded_module **modules;
    uint32_t count;
} asked;

const struct loaded_module *modules_first(void)
{
    return __atomic_load_n(&modules, __ATOMIC_ACQUIRE);
}

/* A program that refers to _r_debug has a stale copy of it, so DT_DEBUG is asked first. */
static const struct r_debug *loader_state(void)
{
    for (const ElfW(Dyn) *entry = _r_debug.r_map->l_ld; entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == DT_DEBUG && entry->d_un.d_ptr)
            return (const struct r_debug *)entry->d_un.d_ptr;
    return &_r_debug;
}

const char *modules_own_path(void)
{
    for (const struct link_map *link = &_r_debug ? _r_debug.r_map : NULL; link; link = link->l_next)
        if (link->l_ld == _DYNAMIC)
            return link->l_name;
    return NULL;
}

static struct file_identity identify(const char *path)
{
    struct stat status = {0};
    SYSTEM_CALL(SYS_stat, path, &status);
    return (struct file_identity){status.st_dev, status.st_ino, status.st_size,
                                  status.st_ctim.tv_sec, status.st_ctim.tv_nsec};
}

static bool is_same_file(const struct file_identity *left, const struct file_identity *right)
{
    return left->device == right->device && left->inode == right->inode &&
           left->size == right->size && left->changed_s == right->changed_s &&
           left->changed_ns == right->changed_ns;
}

static void patch(struct loaded_module *module)
{
    const struct image *image = module->image;
    const uintptr_t base = module->bias + image->origin;
    hooks_add_module(image, base);
    process_add_mapping(module->catalog_offset, base, image->span);
    const bool had_arena = module->arena != NULL;
    if (commit_image(image, base, (uintptr_t)slow_path_trampoline, module->catalog, &module->arena))
        return;
    if (module->arena && !had_arena)
        unwinders_add_arena(module->arena, image->arena.count);
    module->code.rows = (const struct stub_row *)((uintptr_t)module->arena + image->rows.offset);
    module->code.row_count = image->rows.count;
    module->code.stubs = (uintptr_t)module->arena;
    module->code.stubs_size = module->arena ? image->arena.count : 0;
    module->code.ranges = IMAGE_ITEMS(image, ranges);
    module->code.range_count = image->ranges.count;
    code_map_add(&module->code, base, image->span);
}

/* Reuses the plan of a file that was loaded before, and its stubs too if the address is the same.
 */
static struct loaded_module *record_for(const struct link_map *link, const char *path)
{
    const struct file_identity file = identify(path);
    const struct loaded_module *earlier = NULL;
    for (struct loaded_module *module = modules; module; module = module->next) {
        if (module->link || !is_same_file(&module->file, &file))
            continue;
        if (module->bias == link->l_addr)
            return module;
        earlier = module;
    }
    struct loaded_module *module = text_allocate(sizeof *module);
    const char *own_path = module ? text_copy(path) : NULL;
    if (!own_path)
        return NULL;
    *module = (struct loaded_module){.next = modules,
                                     .path = own_path,
                                     .bias = link->l_addr,
                                     .file = file,
                                     .image = earlier ? earlier->image : NULL,
                                     .catalog = earlier ? earlier->catalog : NULL,
                                     .catalog_offset = earlier ? earlier->catalog_offset : 0,
                                     .is_new = !earlier};
    __atomic_store_n(&modules, module, __ATOMIC_RELEASE);
    return module;
}

static struct loaded_module *find_loaded(const struct link_map *link)
{
    struct loaded_module *module = modules;
    while (module && (module->link != link || module->bias != link->l_addr))
        module = module->next;
    return module;
}

/* Returns the length of the loader's list. */
static uint32_t forget_unloaded(void)
{
    uint32_t count = 0;
    for (const struct link_map *link = loader_state()->r_map; link; link = link->l_next, count++) {
        struct loaded_module *module = find_loaded(link);
        if (module)
            module->is_listed = true;
    }
    for (struct loaded_module *module = modules; module; module = module->next) {
        if (!module->is_listed) {
            module->link = NULL;
            code_map_remove(&module->code);
        }
        module->is_listed = false;
    }
    return count;
}

/* Patches the newly loaded modules that have a plan, and lists the others in `asked`. */
static void take_in_loaded(void)
{
    for (const struct link_map *link = loader_state()->r_map; link; link = link->l_next) {
        const char *path = link->l_prev ? link->l_name : program;
        const bool is_vdso = link->l_prev && text_starts_with(path, "linux-vdso.");
        if (is_vdso || link->l_ld == _DYNAMIC || find_loaded(link))
            continue;
        struct loaded_module *module = record_for(link, path);
        if (!module)
            continue;
        module->link = link;
        if (module->is_new)
            asked.modules[asked.count++] = module;
        else if (module->image)
            patch(module);
        module->is_new = false;
    }
}

static const struct message *plan_new_modules(const char *verb, int error_descriptor)
{
    struct scratch {
        struct loaded_module *module;
        const char *arguments[2];
        char number[HEX_TEXT_BYTES];
    };
    static void *memory;
    static uint32_t capacity;
    const uint32_t count = forget_unloaded();
    if (count > capacity) {
        memory = text_allocate(2 * sizeof(struct scratch) * count);
        capacity = memory ? 2 * count : 0;
    }
    asked.count = 0;
    if (!memory)
        return NULL;
    asked.modules = memory;
    const char **arguments = (const char **)(void *)(asked.modules + count);
    char(*numbers)[HEX_TEXT_BYTES] = (void *)(arguments + 2 * (size_t)count);
    take_in_loaded();
    if (!asked.count)
        return NULL;
    for (size_t i = 0; i < asked.count; i++) {
        const struct link_map *link = asked.modules[i]->link;
        arguments[2 * i] = text_hex((uintptr_t)link->l_ld - link->l_addr, numbers[i]);
        arguments[2 * i + 1] = asked.modules[i]->path;
    }
    return helper_run(
        &(struct helper_request){verb, error_descriptor, next_function_id, asked.count, arguments});
}

const struct message *modules_plan_first(const char *program_path)
{
    program = program_path;
    return plan_new_modules(VERB_START, STDERR_FILENO);
}

/* Only a module that can be unloaded needs its stubs and patches again. */
static void release_spent_parts(const struct image *image)
{
    const uintptr_t start = round_up((uintptr_t)IMAGE_ITEMS(image, checks), PAGE_BYTES);
    const uintptr_t end = (uintptr_t)IMAGE_ITEMS(image, exports) & ~(uintptr_t)(PAGE_BYTES - 1);
    if (start < end)
        SYSTEM_CALL(SYS_madvise, start, end - start, MADV_DONTNEED);
}

void modules_apply(const struct message *reply)
{
    const bool is_start = reply->type == MESSAGE_SESSION;
    for (; !message_is_last(reply); reply = message_next(reply)) {
        if (reply->type == MESSAGE_NOTES)
            process_add_catalog((const void *)(reply + 1), &(uint64_t){0});
        if (reply->type != MESSAGE_MODULE || reply->tag >= asked.count)
            continue;
        struct loaded_module *module = asked.modules[reply->tag];
        const struct image *image = (const void *)(reply + 1);
        module->catalog = process_add_catalog(IMAGE_ITEMS(image, catalog), &module->catalog_offset);
        if (!module->catalog)
            continue;
        module->image = image;
        patch(module);
        if (is_start)
            release_spent_parts(image);
    }
    if (reply->type == MESSAGE_END)
        next_function_id = reply->tag;
}

static void catch_up(void)
{
    const struct message *reply = plan_new_modules(VERB_LOAD, finish_error_descriptor());
    const struct process *process = reply || !asked.count ? NULL : process_get();
    if (reply)
        modules_apply(reply);
    else if (process)
        process->block->unplanned_modules += asked.count;
}

/* The loader holds its lock, and has mapped the new modules but has run none of their code. */
uintptr_t modules_on_change(const struct hook_call *call)
{
    (void)call;
    if (loader_state()->r_state != RT_CONSISTENT)
        return 0;
    if (confinement_forbids_system_calls())
        forget_unloaded();
    else
        slow_path_run_unclocked(catch_up);
    return 0;
}
