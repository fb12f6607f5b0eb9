#include "preload/helper/reply.h"

#include "preload/helper/plan_cache.h"
#include "preload/helper/reply_check.h"
#include "preload/library/libc/hook_list.h"
#include "runtime/support/paths.h"

#include <stdio.h>
#include <string.h>

static const struct hook_target hook_targets[] = {
#define X(module, symbol, handler, kind) {module, #symbol, kind},
    HOOKS(X)
#undef X
};

void reply_send(enum message_type type, uint32_t tag, const void *payload, size_t size)
{
    byte_array message = {0};
    reply_add_message(&message, type, tag, payload, size);
    fwrite(message.items, 1, message.count, stdout);
    free(message.items);
}

static void add_modules(struct plan *plan, const struct plan_request *request,
                        string_array *warnings)
{
    ARRAY_EACH (wanted, request->modules) {
        struct module *module = ARRAY_EXTEND(plan->modules, 1);
        module_open_from(module, wanted->path, wanted->file ? wanted->file : "",
                         wanted->is_program);
        if (!wanted->file || (!module->problem && module->binary.dynamic != wanted->dynamic))
            module->problem = "the file has changed since it was loaded";
        if (module->problem && (plan->selectors->count || plan->points.count))
            ARRAY_PUSH(*warnings, xasprintf("%s is not probed: %s", wanted->path, module->problem));
    }
}

static void add_text(byte_array *key, const char *text)
{
    bytes_append(key, text, strlen(text) + 1, 1);
}

static void add_module_to_key(byte_array *key, const struct requested_module *module)
{
    const uint64_t numbers[] = {module->dynamic, module->is_program, module->known.count};
    bytes_append(key, numbers, sizeof numbers, 1);
    plan_cache_add_state(key, module->file ? module->file : "");
    add_text(key, module->path);
    char *real_path = path_resolve(module->path);
    add_text(key, real_path);
    free(real_path);
    ARRAY_EACH (known, module->known) {
        const struct catalog *catalog = *known;
        const uint32_t size = catalog->entry_count * (uint32_t)sizeof *catalog->entries;
        const uint32_t ids[] = {catalog->first_id, size,
                                image_hash((const uint8_t *)catalog->entries, size)};
        bytes_append(key, ids, sizeof ids, 1);
    }
}

/* All that the reply depends on and that is known without opening a module. */
static byte_array cache_key(const struct plan_request *request)
{
    const struct wishes *wishes = request->wishes;
    const uint32_t numbers[] = {request->is_for_live_process,
                                (uint32_t)request->target.tls_offset,
                                request->target.has_tsc + 2U * request->target.has_counters,
                                request->first_id,
                                wishes->timing,
                                wishes->selectors.count};
    byte_array key = {0};
    bytes_append(&key, numbers, sizeof numbers, 1);
    ARRAY_EACH (selector, wishes->selectors)
        add_text(&key, selector->text);
    ARRAY_EACH (entry, wishes->arguments) {
        bytes_append(&key, &entry->selector, sizeof entry->selector, 1);
        add_text(&key, entry->values.names);
    }
    add_text(&key, wishes->points_text ? wishes->points_text : "");
    plan_cache_add_state(&key, "/proc/self/exe");
    ARRAY_EACH (module, request->modules)
        add_module_to_key(&key, module);
    plan_cache_end_key(&key);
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
        debug_file_candidates(module->binary.elf, module->binary.path, &paths);
    }
    byte_array files = {0};
    ARRAY_EACH (path, paths)
        plan_cache_add_file(&files, *path);
    plan_cache_store(key, &files, reply, reply_checksum(reply->items));
    free(files.items);
    strings_free(&paths);
}

static void add_notes(byte_array *reply, const struct plan *plan)
{
    struct catalog *notes = catalog_of_notes(plan, &(string_array){0});
    if (notes->note_count)
        reply_add_message(reply, MESSAGE_NOTES, 0, notes, notes->size);
    free(notes);
}

static void make_plans(const struct plan_request *request, const byte_array *key, byte_array *reply,
                       string_array *warnings)
{
    static struct plan plan;
    plan = (struct plan){.selectors = &request->wishes->selectors,
                         .arguments = &request->wishes->arguments,
                         .points = request->wishes->points,
                         .timing = request->wishes->timing,
                         .hooks = hook_targets,
                         .hook_count = COUNT_OF(hook_targets),
                         .next_id = request->is_for_live_process ? FUNCTION_ID_NONE + 1
                                                                 : request->first_id};
    add_modules(&plan, request, warnings);
    plan_make(&plan);
    if (request->is_for_live_process) {
        plan.next_id = request->first_id;
        for (uint32_t i = 0; i < plan.modules.count; i++)
            catalog_renumber(&plan.modules.items[i], &request->modules.items[i].known,
                             &plan.next_id);
    }
    for (uint32_t i = 0; i < plan.modules.count; i++) {
        if (plan.modules.items[i].problem)
            continue;
        struct image *image = image_of_module(&plan, &plan.modules.items[i], request->target);
        reply_add_message(reply, MESSAGE_MODULE, i, image, image->size);
        free(image);
    }
    add_notes(reply, &plan);
    reply_add_message(reply, MESSAGE_END, plan.next_id, NULL, 0);
    if (!request->avoids_cache)
        keep(&plan, key, reply);
    /* The helper ends right after this, and the program is waiting for that. */
    if (request->is_for_live_process)
        plan_free(&plan);
}

const void *reply_plan(const struct plan_request *request, string_array *warnings, size_t *size)
{
    static byte_array reply;
    byte_array key = request->avoids_cache ? (byte_array){0} : cache_key(request);
    uint32_t checksum = 0;
    const void *cached = request->avoids_cache ? NULL : plan_cache_find(&key, size, &checksum);
    if (cached && (!reply_is_sound(cached, *size, request, COUNT_OF(hook_targets)) ||
                   reply_checksum(cached) != checksum))
        cached = NULL;
    if (!cached) {
        reply.count = 0;
        make_plans(request, &key, &reply, warnings);
        *size = reply.count;
    }
    free(key.items);
    return cached ? cached : reply.items;
}

void reply_free_request(struct plan_request *request)
{
    ARRAY_EACH (module, request->modules) {
        free(module->path);
        free(module->file);
        free(module->known.items);
    }
    free(request->modules.items);
}
