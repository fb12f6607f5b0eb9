#include "preload/cli/reply.h"

#include "patcher/catalog_builder.h"
#include "patcher/elf/debug_file.h"
#include "preload/cli/plan_cache.h"
#include "preload/hook_list.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static const struct hook_target hook_targets[] = {
#define X(module, symbol, handler, kind) {module, #symbol, kind},
    HOOKS(X)
#undef X
};

static void add_message(byte_array *reply, enum message_type type, uint32_t tag,
                        const void *payload, size_t size)
{
    bytes_append(reply, &(struct message){type, tag, size}, sizeof(struct message), 1);
    bytes_append(reply, payload, size, 1);
    bytes_append(reply, NULL, 0, MESSAGE_ALIGNMENT);
}

void reply_send(enum message_type type, uint32_t tag, const void *payload, size_t size)
{
    byte_array message = {0};
    add_message(&message, type, tag, payload, size);
    fwrite(message.items, 1, message.count, stdout);
    free(message.items);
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
        if (module->problem && (request->selectors->count || request->points.count))
            ARRAY_PUSH(*warnings, xasprintf("%s is not probed: %s", path, module->problem));
    }
}

/* All that the reply depends on and that is known without opening a module. */
static byte_array cache_key(const struct plan_request *request)
{
    const uint32_t numbers[] = {request->is_start,
                                (uint32_t)request->target.tls_offset,
                                request->target.has_tsc + 2U * request->target.has_counters,
                                request->first_id,
                                request->timing,
                                request->selectors->count};
    byte_array key = {0};
    bytes_append(&key, numbers, sizeof numbers, 1);
    ARRAY_EACH (selector, *request->selectors)
        bytes_append(&key, selector->text, strlen(selector->text) + 1, 1);
    ARRAY_EACH (entry, *request->arguments) {
        bytes_append(&key, &entry->selector, sizeof entry->selector, 1);
        bytes_append(&key, entry->values.names, strlen(entry->values.names) + 1, 1);
    }
    bytes_append(&key, request->points_text, strlen(request->points_text) + 1, 1);
    plan_cache_add_file(&key, "/proc/self/exe");
    for (size_t i = 0; i < request->module_count; i++) {
        const char *dynamic = request->module_arguments[2 * i];
        char *path = path_for_helper(request->module_arguments[2 * i + 1], request->pid);
        bytes_append(&key, dynamic, strlen(dynamic) + 1, 1);
        plan_cache_add_file(&key, path);
        char *real_path = lrealpath(path);
        bytes_append(&key, real_path, strlen(real_path) + 1, 1);
        free(real_path);
        free(path);
    }
    return key;
}

/* A plan with a warning is not kept, so that the warning is given each time. */
static void keep(const struct plan *plan, const byte_array *key, const byte_array *reply)
{
    string_array paths = {0};
    ARRAY_EACH (module, plan->modules) {
        if (module->problem) {
            strings_free(&paths);
            return;
        }
        debug_file_candidates(&module->binary, &paths);
    }
    byte_array files = {0};
    ARRAY_EACH (path, paths)
        plan_cache_add_file(&files, *path);
    plan_cache_store(key, &files, reply);
    free(files.items);
    strings_free(&paths);
}

static void add_notes(byte_array *reply, struct catalog *notes)
{
    if (notes->note_count)
        add_message(reply, MESSAGE_NOTES, 0, notes, notes->size);
    free(notes);
}

static void send_warnings(const string_array *warnings)
{
    byte_array message = {0};
    add_notes(&message, catalog_of_notes(NULL, warnings));
    if (message.count)
        fwrite(message.items, 1, message.count, stdout);
    free(message.items);
}

static void send_new_plans(const struct plan_request *request, const byte_array *key,
                           string_array *warnings)
{
    /* The process ends right after this, so these are not freed. */
    static struct plan plan;
    static byte_array reply;
    plan = (struct plan){.selectors = request->selectors,
                         .arguments = request->arguments,
                         .points = request->points,
                         .timing = request->timing,
                         .hooks = hook_targets,
                         .hook_count = COUNT_OF(hook_targets),
                         .next_id = request->first_id};
    add_modules(&plan, request, warnings);
    send_warnings(warnings);
    plan_make(&plan);
    for (uint32_t i = 0; i < plan.modules.count; i++) {
        if (plan.modules.items[i].problem)
            continue;
        struct image *image = image_of_module(&plan, &plan.modules.items[i], request->target);
        add_message(&reply, MESSAGE_MODULE, i, image, image->size);
        free(image);
    }
    add_notes(&reply, catalog_of_notes(&plan, &(string_array){0}));
    add_message(&reply, MESSAGE_END, plan.next_id, NULL, 0);
    fwrite(reply.items, 1, reply.count, stdout);
    fflush(stdout);
    keep(&plan, key, &reply);
}

void reply_send_plans(const struct plan_request *request, string_array *warnings)
{
    byte_array key = cache_key(request);
    size_t size = 0;
    const void *cached = plan_cache_find(&key, &size);
    if (cached) {
        send_warnings(warnings);
        fwrite(cached, 1, size, stdout);
    } else {
        send_new_plans(request, &key, warnings);
    }
    free(key.items);
}
