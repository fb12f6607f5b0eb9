#include "preload/library/modules.h"

#include "patcher/inside/live/arena.h"
#include "preload/library/confinement.h"
#include "preload/library/control.h"
#include "preload/library/finish.h"
#include "preload/library/helper.h"
#include "preload/library/libc/libc.h"
#include "preload/library/text.h"
#include "preload/library/variants.h"
#include "runtime/inside/record/process.h"
#include "runtime/inside/record/slow_path.h"
#include "runtime/inside/system/system.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *program;

/* The modules of the latest request, in its order. */
static struct {
    struct loaded_module **modules;
    uint32_t count;
} asked;

const struct loaded_module *modules_first(void)
{
    return __atomic_load_n(&control_block.modules, __ATOMIC_ACQUIRE);
}

static bool is_own(const struct listed_module *listed)
{
    return listed->dynamic == (uintptr_t)_DYNAMIC;
}

const char *modules_own_path(void)
{
    const struct libc *libc = libc_in_use();
    for (struct listed_module listed = {0}; libc && libc->next_module(&listed);)
        if (is_own(&listed))
            return listed.path;
    return NULL;
}

static struct file_identity identify(const char *path)
{
    struct stat status = {0};
    /* After an attach, a file may be long gone. */
    if (arch_stat(path, &status) < 0)
        status.st_ino = image_hash((const uint8_t *)path, (uint32_t)strlen(path));
    return (struct file_identity){status.st_dev, status.st_ino, status.st_size,
                                  status.st_ctim.tv_sec, status.st_ctim.tv_nsec};
}

/* The record of a file that was loaded at this address before, or a new one. */
static struct loaded_module *record_for(const struct listed_module *listed, const char *path)
{
    const struct file_identity file = identify(path);
    for (struct loaded_module *module = control_block.modules; module; module = module->next)
        if (!module->link && module->bias == listed->bias && strcmp(module->path, path) == 0 &&
            file_identity_equals(&module->file, &file))
            return module;
    struct loaded_module *module = text_allocate(sizeof *module);
    const char *own_path = module ? text_copy(path) : NULL;
    if (!own_path)
        return NULL;
    *module = (struct loaded_module){.next = control_block.modules,
                                     .dynamic = listed->dynamic,
                                     .path = own_path,
                                     .bias = listed->bias,
                                     .file = file,
                                     .is_program = listed->is_program};
    __atomic_store_n(&control_block.modules, module, __ATOMIC_RELEASE);
    return module;
}

/* Reuses the plan of a file that was loaded before, and its stubs too if the address is the same.
 */
static bool patch_as_before(struct loaded_module *module)
{
    const struct loaded_module *earlier = module;
    for (const struct loaded_module *other = control_block.modules;
         other && earlier->selection != control_block.selection; other = other->next)
        if (file_identity_equals(&other->file, &module->file))
            earlier = other;
    if (earlier->selection != control_block.selection)
        return false;
    struct variant *variant = earlier->planned;
    if (variant && earlier != module && (variant = variants_add(module, variant->image)) != NULL)
        variant->catalog = earlier->planned->catalog;
    module->catalog_offset = earlier->catalog_offset;
    variants_choose(module, variant);
    return true;
}

/* Without the loader's hook, another library may have taken its place unseen. */
static bool is_loaded_as(const struct loaded_module *module, const struct listed_module *listed)
{
    return module->link == listed->link && module->bias == listed->bias &&
           module->dynamic == listed->dynamic &&
           (module->is_program || strcmp(module->path, listed->path) == 0);
}

static struct loaded_module *find_loaded(const struct listed_module *listed)
{
    struct loaded_module *module = control_block.modules;
    while (module && !is_loaded_as(module, listed))
        module = module->next;
    return module;
}

/* Returns the length of the loader's list. */
static uint32_t forget_unloaded(void)
{
    uint32_t count = 0;
    const struct libc *libc = libc_in_use();
    for (struct listed_module listed = {0}; libc->next_module(&listed); count++) {
        struct loaded_module *module = find_loaded(&listed);
        if (module)
            module->is_listed = true;
    }
    for (struct loaded_module *module = control_block.modules; module; module = module->next) {
        if (!module->is_listed)
            variants_forget(module);
        module->is_listed = false;
    }
    code_map_end_unloading();
    return count;
}

/* Lists the newly loaded modules. If they may be patched, those with a plan are, and the others go
 * into `asked`. */
static void take_in_loaded(bool may_patch)
{
    uint32_t place = 0;
    const struct libc *libc = libc_in_use();
    for (struct listed_module listed = {0}; libc->next_module(&listed);) {
        const char *path = listed.is_program ? program : listed.path;
        /* Older loaders give the vDSO no name. */
        const bool is_vdso =
            !listed.is_program && (!*path || text_starts_with(path, "linux-vdso."));
        if (is_vdso || is_own(&listed))
            continue;
        struct loaded_module *module = find_loaded(&listed);
        const bool is_new = !module;
        module = is_new ? record_for(&listed, path) : module;
        if (!module)
            continue;
        module->link = listed.link;
        module->place = place++;
        if (is_new && !may_patch)
            module->selection = SELECTION_UNKNOWN;
        else if (is_new && !patch_as_before(module))
            asked.modules[asked.count++] = module;
    }
}

bool modules_are_settled(void)
{
    return libc_in_use()->loader_state() == LOADER_SETTLED;
}

bool modules_refresh(void)
{
    if (!modules_are_settled())
        return false;
    forget_unloaded();
    take_in_loaded(false);
    return true;
}

void modules_begin_again(const char *program_path)
{
    program = program_path;
    arena_spare_stack((uintptr_t)program_path); /* the kernel put it at the top */
    for (struct loaded_module *module = control_block.modules; module; module = module->next) {
        module->planned = module->unpaused = NULL;
        module->selection = SELECTION_UNKNOWN;
        module->catalog_offset = 0;
        module->is_in_profile = false;
        for (struct variant *variant = module->variants; variant; variant = variant->next) {
            variant->catalog = NULL;
            variant->code.is_linked = false;
        }
    }
    modules_refresh();
}

static const struct message *plan_new_modules(struct helper_request request)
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
    take_in_loaded(true);
    if (!asked.count)
        return NULL;
    for (size_t i = 0; i < asked.count; i++) {
        struct loaded_module *module = asked.modules[i];
        variants_choose(module, NULL); /* unless a plan comes */
        arguments[2 * i] = text_hex(module->dynamic - module->bias, numbers[i]);
        arguments[2 * i + 1] = module->path;
    }
    request.module_count = asked.count;
    request.module_arguments = arguments;
    return helper_run(&request);
}

const struct message *modules_plan_first(const char *program_path)
{
    program = program_path;
    arena_spare_stack((uintptr_t)__builtin_frame_address(0));
    return plan_new_modules((struct helper_request){
        .verb = VERB_START, .error_descriptor = STDERR_FILENO, .consequence = UNPROBED});
}

void modules_apply(const struct message *reply)
{
    const bool is_start = reply->type == MESSAGE_SESSION;
    for (; !message_is_last(reply); reply = message_next(reply)) {
        if (reply->type == MESSAGE_SELECTORS)
            control_block.selectors = (const char *)(reply + 1);
        if (reply->type == MESSAGE_NOTES)
            variants_add_catalog(NULL, NULL, (const void *)(reply + 1));
        if (reply->type != MESSAGE_MODULE || reply->tag >= asked.count)
            continue;
        struct loaded_module *module = asked.modules[reply->tag];
        const struct image *image = (const void *)(reply + 1);
        struct variant *variant = variants_add(module, image);
        if (!variant || !variants_add_catalog(module, variant, IMAGE_ITEMS(image, catalog)))
            continue;
        variants_choose(module, variant);
        if (is_start)
            variants_release_spent_parts(variant);
    }
    if (reply->type == MESSAGE_END)
        control_block.next_function_id = reply->tag;
}

static void catch_up(void)
{
    const struct message *reply = plan_new_modules(
        (struct helper_request){.verb = VERB_LOAD, .error_descriptor = finish_error_descriptor()});
    const struct process *process = reply || !asked.count ? NULL : process_get();
    if (reply)
        modules_apply(reply);
    else if (process)
        process->block->unplanned_modules += asked.count;
}

/* The loader holds its lock. Either it is about to unmap modules, or it has mapped the new ones and
 * has run none of their code. */
uintptr_t modules_on_change(const struct hook_call *call)
{
    (void)call;
    if (libc_in_use()->loader_state() == LOADER_REMOVING) {
        slow_path_flush(); /* this thread's CPU samples, while their code is known */
        code_map_begin_unloading();
    } else if (modules_are_settled()) {
        __atomic_add_fetch(&control_block.loader_events, 1, __ATOMIC_SEQ_CST);
        if (confinement_forbids_system_calls())
            forget_unloaded();
        else
            slow_path_run_unclocked(catch_up);
        __atomic_add_fetch(&control_block.loader_events, 1, __ATOMIC_SEQ_CST);
    }
    return 0;
}
