#include "preload/library/control.h"

#include "preload/library/modules.h"
#include "preload/library/start.h"
#include "preload/library/variants.h"
#include "runtime/inside/record/interruption.h"
#include "runtime/inside/system/system.h"

#include <errno.h>
#include <string.h>

#define HIDDEN __attribute__((visibility("hidden")))

extern HIDDEN const char __ehdr_start[], __etext[], __bss_start[], _end[];
extern HIDDEN const char control_system_call[], control_signal_return[];
extern HIDDEN const char control_continuation[], control_continuation_end[];

static char steered[STEERED_BYTES];
static uint8_t probed_functions[FUNCTION_ID_LIMIT / 8];
static char stack[CONTROL_STACK_BYTES];

static bool is_probed(uint32_t function)
{
    return probed_functions[function / 8] >> function % 8 & 1;
}

static void cut_calls(bool is_pause)
{
    memset(probed_functions, 0, sizeof probed_functions);
    for (const struct loaded_module *module = control_block.modules; module;
         module = module->next) {
        const struct code_module *code = module->applied ? &module->applied->code : NULL;
        for (uint32_t i = 0; code && i < code->range_count; i++) {
            const uint32_t function = code->ranges[i].function;
            probed_functions[function / 8] |= (uint8_t)(1U << function % 8);
        }
    }
    interruption_cut_calls(is_probed);
    if (is_pause)
        interruption_pause();
}

static void change_module(const struct module_change *change)
{
    struct loaded_module *module = change->module;
    if (!module->link)
        return;
    /* A file that has taken its place must not be given its plan. */
    if (change->is_file_gone && !module->catalog_offset)
        module->file = (struct file_identity){.inode = (uintptr_t)module};
    struct variant *variant = change->image ? variants_add(module, change->image) : change->variant;
    if (variant && change->catalog && !variants_add_catalog(module, variant, change->catalog)) {
        module->fault = COMMIT_NO_ROOM;
        module->selection = control_block.selection;
        return;
    }
    variants_choose(module, variant);
    if (variant && change->image && module->is_program)
        variants_release_spent_parts(variant);
}

/* A patch that outlived the recording would lead to memory that is gone. */
static bool is_any_module_patched(void)
{
    const struct loaded_module *module = control_block.modules;
    while (module && !(module->applied && module->applied->image->patches.count))
        module = module->next;
    return module != NULL;
}

static int64_t steer(const struct steering_request *request)
{
    const bool is_settled = modules_refresh();
    if (is_settled) {
        if (request->flags & STEERING_CUTS_CALLS)
            interruption_fold_rings();
        memcpy(steered, request->steered, strlen(request->steered) + 1);
        control_block.selection = request->selection;
        control_block.next_function_id = request->next_function_id;
        for (size_t i = 0; i < STEERING_NOTES; i++)
            if (request->notes[i])
                variants_add_catalog(NULL, NULL, request->notes[i]);
        for (uint32_t i = 0; i < request->change_count; i++)
            change_module(&request->changes[i]);
        if (request->flags & STEERING_CUTS_CALLS)
            cut_calls(request->selection == SELECTION_PAUSED);
        if (request->flags & STEERING_ENDS_RECORDING && !is_any_module_patched())
            start_detach(request->flags & STEERING_FREES_MEMORY);
    }
    system_unmap(request, is_settled ? request->spent_bytes : request->size);
    return is_settled ? 0 : -EAGAIN;
}

static int64_t unmap(const struct address_range *ranges, uint64_t count)
{
    for (; count--; ranges++)
        system_unmap((const void *)ranges->start, ranges->end - ranges->start);
    return 0;
}

struct control control_block = {
    .mode = CONTROL_STARTING,
    .steer = steer,
    .attach = start_attach,
    .unmap = unmap,
    .find_tls_offset = start_tls_offset,
    .zeroed = {(uintptr_t)__bss_start, (uintptr_t)_end},
    .code_start = __ehdr_start,
    .code_end = __etext,
    .system_call = control_system_call,
    .signal_return = control_signal_return,
    .continuation = control_continuation,
    .continuation_end = control_continuation_end,
    .stack = stack,
    .steered = steered,
    .selection = SELECTION_FIRST,
    .next_function_id = FUNCTION_ID_NONE + 1,
};
