#include "preload/cli/reply.h"

#include "patcher/catalog_builder.h"
#include "preload/hook_list.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static const struct hook_target hook_targets[] = {
#define X(module, symbol, handler, kind) {module, #symbol, kind},
    HOOKS(X)
#undef X
};

void reply_send(enum message_type type, uint32_t tag, const void *payload, size_t size)
{
    static const char padding[MESSAGE_ALIGNMENT];
    fwrite(&(struct message){type, tag, size}, sizeof(struct message), 1, stdout);
    if (size)
        fwrite(payload, 1, size, stdout);
    fwrite(padding, 1, -size % MESSAGE_ALIGNMENT, stdout);
}

static char *path_for_helper(const char *path, int32_t pid)
{
    static const char own[] = "/proc/self/";
    if (strncmp(path, own, strlen(own)) == 0)
        return xasprintf("/proc/%" PRId32 "/%s", pid, path + strlen(own));
    return xstrdup(path);
}

static void add_modules(struct plan *plan, const struct plan_request *request,
                        string_array *warnings)
{
    for (size_t i = 0; i < request->module_count; i++) {
        const char *path = path_for_helper(request->module_arguments[2 * i + 1], request->pid);
        plan_add_module(plan, path, request->is_start && i == 0);
        struct module *module = &plan->modules.items[i];
        if (!module->problem &&
            module->binary.dynamic != strtoull(request->module_arguments[2 * i], NULL, 16))
            module->problem = "the file has changed since it was loaded";
        if (module->problem && request->selectors->count)
            ARRAY_PUSH(*warnings, xasprintf("%s is not probed: %s", path, module->problem));
    }
}

void reply_send_plans(const struct plan_request *request, string_array *warnings)
{
    /* The process ends right after this, so nothing is freed. */
    static struct plan plan;
    plan = (struct plan){.selectors = request->selectors,
                         .timing = request->timing,
                         .hooks = hook_targets,
                         .hook_count = COUNT_OF(hook_targets),
                         .next_id = request->first_id};
    add_modules(&plan, request, warnings);
    plan_make(&plan);
    for (uint32_t i = 0; i < plan.modules.count; i++) {
        if (plan.modules.items[i].problem)
            continue;
        struct image *image = image_of_module(&plan, &plan.modules.items[i], request->target);
        reply_send(MESSAGE_MODULE, i, image, image->size);
        free(image);
    }
    struct catalog *notes = catalog_of_notes(&plan, warnings);
    reply_send(MESSAGE_NOTES, 0, notes, notes->size);
    free(notes);
    reply_send(MESSAGE_END, plan.next_id, NULL, 0);
}
