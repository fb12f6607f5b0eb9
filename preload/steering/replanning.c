#include "preload/steering/replanning.h"

#include "patcher/elf/binary.h"
#include "runtime/support/paths.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    LIST_LIMIT = 1 << 16,
    LARGEST_CATALOG_BYTES = 1 << 28,
};

struct known {
    struct catalog *catalog;
    struct file_identity file;
};

typedef ARRAY_OF(struct known) known_array;

/* A module of the request. */
struct subject {
    const struct resident_module *module;
    struct planned_file file;
    int descriptor; /* or -1 */
};

typedef ARRAY_OF(struct subject) subject_array;

static known_array read_catalogs(struct resident *resident)
{
    known_array all = {0};
    struct known_catalog_entry entry = {.next = resident->control.catalogs};
    for (uint32_t steps = 0; entry.next && steps < LIST_LIMIT; steps++) {
        struct catalog header;
        remote_read(&resident->remote, (uintptr_t)entry.next, &entry, sizeof entry);
        remote_read(&resident->remote, (uintptr_t)entry.catalog, &header, sizeof header);
        const uint64_t tables = sizeof header + header.entry_count * sizeof(struct catalog_entry) +
                                header.note_count * sizeof(struct catalog_note);
        if (header.size > LARGEST_CATALOG_BYTES || tables > header.size)
            continue;
        struct catalog *catalog =
            remote_copy(&resident->remote, (uintptr_t)entry.catalog, header.size);
        memcpy(catalog, &header, sizeof header);
        ARRAY_PUSH(all, (struct known){catalog, entry.file});
    }
    return all;
}

/* The options point into `settings`. */
static struct options read_options(string_array *settings, struct resident *resident)
{
    struct remote *remote = &resident->remote;
    const char *const *next = resident->control.environment;
    for (uintptr_t setting = 0; settings->count < LIST_LIMIT &&
                                remote_read(remote, (uintptr_t)next++, &setting, sizeof setting) &&
                                setting;)
        ARRAY_PUSH(*settings, remote_string(remote, setting));
    ARRAY_PUSH(*settings, NULL);
    /* What is wrong with them was said when the run began. */
    string_array problems = {0};
    struct options options;
    options_read_settings(&options, settings->items, &problems);
    strings_free(&problems);
    return options;
}

static void read_wishes(struct wishes *wishes, const struct options *options,
                        struct resident *resident, const char *steered)
{
    string_array problems = {0};
    char *selectors = remote_string(&resident->remote, (uintptr_t)resident->control.selectors);
    wishes_read(wishes, options, selectors, steered, &problems);
    free(selectors);
    strings_free(&problems);
}

/* Either the process or the command that steers it can turn the cache off. */
static bool avoids_cache(const struct options *of_process)
{
    string_array problems = {0};
    struct options own;
    options_read_environment(&own, &problems);
    strings_free(&problems);
    return own.avoids_cache || of_process->avoids_cache;
}

static bool leads_to(const char *path, const char *real_path)
{
    char *resolved = path_resolve(path);
    const bool is_same = path[0] == '/' && strcmp(resolved, real_path) == 0;
    free(resolved);
    return is_same;
}

/* The name that it was loaded by, if that leads to it from here. */
static char *choose_name(const char *loaded_as, const char *real_path)
{
    if (leads_to(loaded_as, real_path))
        return xstrdup(loaded_as);
    char *beside = xasprintf("%.*s%s", (int)(lbasename(real_path) - real_path), real_path,
                             lbasename(loaded_as));
    if (leads_to(beside, real_path))
        return beside;
    free(beside);
    return xstrdup(real_path);
}

/* An overlay file system may give one file two inode numbers. */
static bool is_mapped_as(int descriptor, const struct memory_mapping *mapping)
{
    struct stat status;
    if (fstat(descriptor, &status) == 0 && status.st_ino == mapping->inode)
        return true;
    char path[PATH_MAX] = "";
    char *link = xasprintf("/proc/self/fd/%d", descriptor);
    const bool is_same = readlink(link, path, sizeof path - 1) > 0 &&
                         strncmp(path, mapping->path, strlen(mapping->path)) == 0;
    free(link);
    return is_same;
}

/* It is held open, since another file may be mapped there at any time. -1 if that needs more
 * rights, or has happened already. */
static int open_mapped_file(int32_t thread, const struct memory_mapping *mapping)
{
    char *name = xasprintf("/proc/%" PRId32 "/map_files/%" PRIxPTR "-%" PRIxPTR, thread,
                           mapping->start, mapping->end);
    const int descriptor = open(name, O_PATH | O_CLOEXEC);
    const bool is_usable =
        descriptor >= 0 && access(name, R_OK) == 0 && is_mapped_as(descriptor, mapping);
    free(name);
    if (descriptor >= 0 && !is_usable)
        close(descriptor);
    return is_usable ? descriptor : -1;
}

/* Only a file that the kernel says is mapped there is read. The process could name any, and root
 * would copy code from it into the process. The first and last ways reach a deleted file too. */
static char *choose_file(int32_t thread, const struct memory_mapping *mapping,
                         const struct subject *subject)
{
    if (subject->descriptor >= 0)
        return xasprintf("/proc/self/fd/%d", subject->descriptor);
    if (!mapping->is_deleted)
        return xasprintf("/proc/%" PRId32 "/root%s", thread, mapping->path);
    return subject->module->record.is_program ? xasprintf("/proc/%" PRId32 "/exe", thread) : NULL;
}

static bool is_still_loaded(const struct remote *remote, const struct loaded_module *record)
{
    struct link_map link = {0};
    remote_peek(remote, (uintptr_t)record->link, &link, sizeof link);
    return link.l_addr == record->bias && (uintptr_t)link.l_ld == record->dynamic;
}

/* Whether the mapping is of a library that took the module's place for a while. */
static bool is_other_library(const struct subject *subject, const char *file)
{
    const struct loaded_module *record = &subject->module->record;
    struct stat status;
    if (record->file.inode == subject->file.inode || !file || stat(file, &status) != 0 ||
        status.st_ino != subject->file.inode)
        return false;
    struct binary binary;
    const bool is_other =
        !binary_open(&binary, file) && binary.dynamic != record->dynamic - record->bias;
    binary_close(&binary);
    return is_other;
}

static void close_subject(const struct subject *subject)
{
    if (subject->descriptor >= 0)
        close(subject->descriptor);
}

static void allow_most_descriptors(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

static subject_array add_modules(struct plan_request *request, struct resident *resident,
                                 const known_array *known)
{
    subject_array subjects = {0};
    mapping_array mappings = {0};
    procfs_read_maps(resident->remote.pid, &mappings);
    const int32_t thread = procfs_live_thread(resident->remote.pid);
    allow_most_descriptors();
    ARRAY_EACH (module, resident->modules) {
        const struct loaded_module *record = &module->record;
        const struct memory_mapping *mapping = procfs_mapping_at(&mappings, record->dynamic);
        if (!mapping || !is_still_loaded(&resident->remote, record))
            continue;
        const struct subject subject = {module,
                                        {record->dynamic, mapping->inode, mapping->is_deleted},
                                        open_mapped_file(thread, mapping)};
        char *file = choose_file(thread, mapping, &subject);
        if (is_other_library(&subject, file)) {
            close_subject(&subject);
            free(file);
            continue;
        }
        char *loaded_as = remote_string(&resident->remote, (uintptr_t)record->path);
        struct requested_module wanted = {.path = choose_name(loaded_as, mapping->path),
                                          .file = file,
                                          .dynamic = record->dynamic - record->bias,
                                          .is_program = record->is_program};
        ARRAY_EACH (entry, *known)
            if (entry->catalog->name && file_identity_equals(&entry->file, &record->file))
                ARRAY_PUSH(wanted.known, entry->catalog);
        ARRAY_PUSH(request->modules, wanted);
        ARRAY_PUSH(subjects, subject);
        free(loaded_as);
    }
    procfs_free_maps(&mappings);
    return subjects;
}

/* A note is mostly near the index that it had before, so the search starts there. */
static bool has_note(const struct catalog *known, const struct catalog *notes, uint32_t index)
{
    const struct catalog_note *wanted = &catalog_notes(notes)[index];
    for (uint32_t i = 0; i < known->note_count; i++) {
        const struct catalog_note *note = &catalog_notes(known)[(index + i) % known->note_count];
        if (note->kind == wanted->kind && note->text < known->size &&
            strcmp(catalog_string(known, note->text), catalog_string(notes, wanted->text)) == 0)
            return true;
    }
    return false;
}

/* The same selectors in another order say nothing new. */
static const struct catalog *if_new(const struct catalog *notes, const known_array *known)
{
    for (uint32_t i = 0; i < notes->note_count; i++) {
        bool is_known = false;
        ARRAY_EACH (entry, *known)
            is_known = is_known || has_note(entry->catalog, notes, i);
        if (!is_known)
            return notes;
    }
    return NULL;
}

/* A module that cannot be read keeps its hooks, and comes back from a pause as it was. */
static struct transition keep(const struct resident_module *module, bool is_pause)
{
    const struct resident_variant *variant = resident_variant_at(module, module->record.unpaused);
    const bool stays = variant && (!is_pause || variant->layout.header.exports.count);
    return (struct transition){.module = module->address, .variant = stays ? variant->address : 0};
}

static struct transition change_to(const struct resident_module *module, struct image *image)
{
    const struct catalog *catalog = IMAGE_ITEMS(image, catalog);
    struct transition transition = {
        .module = module->address,
        .catalog = catalog->entry_count || !module->record.catalog_offset ? catalog : NULL};
    ARRAY_EACH (variant, module->variants)
        if (variant->layout.header.fingerprint == image->fingerprint &&
            (variant->arena || !image->patches.count))
            transition.variant = variant->address;
    if (!transition.variant) {
        transition.image = image;
        transition.layout = layout_of_image(image);
    }
    return transition;
}

static void take_reply(struct new_plan *plan, const subject_array *subjects,
                       const known_array *known)
{
    ARRAY_EACH (subject, *subjects)
        ARRAY_PUSH(plan->transitions, keep(subject->module, plan->selection == SELECTION_PAUSED));
    const struct message *message = (const void *)plan->reply.items;
    for (; !message_is_last(message); message = message_next(message)) {
        void *payload = plan->reply.items + ((const uint8_t *)(message + 1) - plan->reply.items);
        if (message->type != MESSAGE_MODULE)
            plan->outcomes = payload;
        else if (message->tag < subjects->count)
            plan->transitions.items[message->tag] =
                change_to(subjects->items[message->tag].module, payload);
    }
    for (uint32_t i = 0; i < subjects->count; i++)
        plan->transitions.items[i].file = subjects->items[i].file;
    plan->next_id = message->tag;
    plan->warning_notes = catalog_of_notes(NULL, &plan->warnings);
    plan->notes[0] = if_new(plan->warning_notes, known);
    plan->notes[1] = plan->outcomes ? if_new(plan->outcomes, known) : NULL;
}

static uint32_t selection_of(const char *steered)
{
    const uint32_t hash = image_hash((const uint8_t *)steered, (uint32_t)strlen(steered));
    return *steered ? hash | UINT32_C(1) << 31 : SELECTION_FIRST;
}

char *replanning_make(struct new_plan *plan, struct resident *resident, const char *steered,
                      bool is_pause)
{
    resident_read_modules(resident);
    const struct control *control = &resident->control;
    *plan = (struct new_plan){.selection = is_pause ? SELECTION_PAUSED : selection_of(steered),
                              .first_id = control->next_function_id};
    struct profile_header header;
    remote_read(&resident->remote, (uintptr_t)control->header, &header, sizeof header);
    if (header.faults & FAULT_SANDBOX)
        return xasprintf("process %" PRId32 " has a seccomp filter that would kill it for changing "
                         "its probes; choose them with PROBE_FUNCS when it starts",
                         resident->remote.pid);
    struct wishes wishes = {0};
    string_array settings = {0};
    const struct options options = read_options(&settings, resident);
    if (!is_pause)
        read_wishes(&wishes, &options, resident, steered);
    struct plan_request request = {.target = {control->tls_offset,
                                              header.clock_source == CLOCK_SOURCE_TSC,
                                              header.settings.counters.count > 0},
                                   .first_id = plan->first_id,
                                   .is_for_live_process = true,
                                   .avoids_cache = avoids_cache(&options),
                                   .wishes = &wishes};
    known_array known = read_catalogs(resident);
    subject_array subjects = add_modules(&request, resident, &known);
    resident->remote.has_failed |= remote_is_gone(&resident->remote);
    if (!resident->remote.has_failed) {
        size_t size = 0;
        const void *reply = reply_plan(&request, &plan->warnings, &size);
        bytes_append(&plan->reply, reply, size, 1);
        take_reply(plan, &subjects, &known);
    }
    ARRAY_EACH (subject, subjects)
        close_subject(subject);
    free(subjects.items);
    reply_free_request(&request);
    ARRAY_EACH (entry, known)
        free(entry->catalog);
    free(known.items);
    wishes_free(&wishes);
    strings_free(&settings);
    if (plan->next_id > FUNCTION_ID_LIMIT)
        return xasprintf("that would be more than the %d functions that one process can have",
                         FUNCTION_ID_LIMIT - 1);
    return resident->remote.has_failed ? remote_describe_failure(&resident->remote) : NULL;
}

void replanning_add_warnings(struct new_plan *plan, const string_array *warnings)
{
    ARRAY_EACH (warning, *warnings)
        ARRAY_PUSH(plan->warnings, xstrdup(*warning));
    free(plan->warning_notes);
    plan->warning_notes = catalog_of_notes(NULL, &plan->warnings);
    plan->notes[0] = plan->warnings.count ? plan->warning_notes : NULL;
}

void replanning_make_empty(struct new_plan *plan, const struct resident *resident)
{
    *plan = (struct new_plan){.selection = SELECTION_PAUSED};
    ARRAY_EACH (module, resident->modules)
        ARRAY_PUSH(plan->transitions, (struct transition){.module = module->address});
}

bool replanning_drop_stale(struct new_plan *plan, const struct resident *resident)
{
    mapping_array mappings = {0};
    procfs_read_maps(resident->remote.pid, &mappings);
    const uint32_t count = plan->transitions.count;
    uint32_t kept = 0;
    ARRAY_EACH (transition, plan->transitions) {
        const struct planned_file *file = &transition->file;
        const struct memory_mapping *mapping = procfs_mapping_at(&mappings, file->address);
        if (mapping && mapping->inode == file->inode)
            plan->transitions.items[kept++] = *transition;
    }
    plan->transitions.count = kept;
    procfs_free_maps(&mappings);
    return kept < count;
}

void replanning_free(struct new_plan *plan)
{
    free(plan->transitions.items);
    free(plan->reply.items);
    free(plan->warning_notes);
    strings_free(&plan->warnings);
    *plan = (struct new_plan){0};
}

const struct transition *replanning_find(const struct new_plan *plan,
                                         const struct resident_module *module)
{
    ARRAY_EACH (transition, plan->transitions)
        if (transition->module == module->address)
            return transition;
    return NULL;
}

const struct layout *replanning_layout(const struct new_plan *plan, struct resident *resident,
                                       const struct resident_module *module)
{
    const struct transition *transition = replanning_find(plan, module);
    if (transition && transition->image)
        return &transition->layout;
    const void *variant = transition ? (const void *)transition->variant : module->record.applied;
    return resident_layout(resident, resident_variant_at(module, variant));
}
