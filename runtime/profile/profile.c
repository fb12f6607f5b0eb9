#include "runtime/profile/profile.h"

#include "runtime/profile/warnings.h"
#include "runtime/support/names.h"

#include <inttypes.h>
#include <math.h>

static const double negligible_overhead = 0.01;

static const char *const commit_fault_reasons[] = {
    [COMMIT_CODE_DIFFERS] = "its code in memory is not the file's: a debugger or another tool has "
                            "patched it",
    [COMMIT_NO_ROOM] = "there is no memory for stubs within 2 GB of its module",
    [COMMIT_FORBIDDEN] = "this process is forbidden to write to its code",
};

void profile_begin(struct profile *profile)
{
    *profile = (struct profile){.clock_hz = NAN, .timed_call_ns = NAN, .counted_call_ns = NAN};
}

static char *printable_or_null(const struct catalog *catalog, uint32_t string)
{
    return string ? name_printable(catalog_string(catalog, string)) : NULL;
}

static bool is_same_text(const char *left, const char *right)
{
    return left && right ? strcmp(left, right) == 0 : left == right;
}

static void module_free(struct profile_module *module)
{
    struct profile_function *function = module->functions;
    HASH_CLEAR(hh, module->functions);
    while (function) {
        struct profile_function *next = function->hh.next;
        free(function->name);
        free(function->reason);
        free(function->durations.bins.items);
        free(function);
        function = next;
    }
    free(module->name);
    free(module->path);
    free(module->build_id);
    free(module);
}

static struct profile_module *find_module(struct profile *profile, const struct catalog *catalog)
{
    struct profile_module *wanted = xmalloc(sizeof *wanted);
    *wanted = (struct profile_module){.name = printable_or_null(catalog, catalog->name),
                                      .path = printable_or_null(catalog, catalog->path),
                                      .build_id = printable_or_null(catalog, catalog->build_id)};
    ARRAY_EACH (known, profile->modules) {
        if (is_same_text((*known)->build_id, wanted->build_id) &&
            (wanted->build_id || is_same_text((*known)->path, wanted->path))) {
            module_free(wanted);
            return *known;
        }
    }
    ARRAY_PUSH(profile->modules, wanted);
    return wanted;
}

static char *function_name(const struct profile_module *module, const struct catalog *catalog,
                           const struct catalog_entry *entry)
{
    if (!entry->name)
        return xasprintf("0x%" PRIx64 "@%s", catalog->origin + entry->address, module->name);
    char *demangled = name_demangle(catalog_string(catalog, entry->name), true);
    char *name = name_printable(demangled ? demangled : catalog_string(catalog, entry->name));
    free(demangled);
    return name;
}

struct profile_function *profile_function_of(struct profile_module *module,
                                             const struct catalog *catalog, uint32_t index)
{
    const struct catalog_entry *entry = &catalog->entries[index];
    const uint64_t address = catalog->origin + entry->address;
    struct profile_function *function = NULL;
    HASH_FIND(hh, module->functions, &address, sizeof address, function);
    if (!function) {
        function = xmalloc(sizeof *function);
        *function = (struct profile_function){.module = module,
                                              .address = address,
                                              .name = function_name(module, catalog, entry),
                                              .reason = printable_or_null(catalog, entry->reason),
                                              .total_ns = NAN,
                                              .self_ns = NAN,
                                              .off_cpu_ns = NAN,
                                              .durations = {.min = NAN, .max = NAN}};
        HASH_ADD(hh, module->functions, address, sizeof address, function);
    }
    function->is_named |= entry->named;
    return function;
}

struct profile_module *profile_add_catalog(struct profile *profile, const struct catalog *catalog)
{
    warnings_add_notes(profile, catalog);
    if (!catalog->name)
        return NULL;
    struct profile_module *module = find_module(profile, catalog);
    if (catalog->entry_count >= module->selected) {
        module->selected = catalog->entry_count;
        module->function_count = catalog->function_count;
    }
    for (uint32_t i = 0; i < catalog->entry_count; i++) {
        const struct catalog_entry *entry = &catalog->entries[i];
        if (entry->style != STYLE_NONE && !entry->commit_fault)
            continue;
        struct profile_function *function = profile_function_of(module, catalog, i);
        module->skipped += !function->is_skipped && module->skipped < module->selected;
        function->is_skipped = true;
        if (entry->commit_fault && entry->commit_fault < COUNT_OF(commit_fault_reasons)) {
            profile->commit_faults |= 1U << entry->commit_fault;
            free(function->reason);
            function->reason = xstrdup(commit_fault_reasons[entry->commit_fault]);
        }
    }
    return module;
}

struct profile_context *profile_context_of(struct profile *profile, struct context_key key)
{
    struct profile_context *context = NULL;
    HASH_FIND(hh, profile->contexts, &key, sizeof key, context);
    if (!context) {
        context = xcalloc(1, sizeof *context);
        context->key = key;
        HASH_ADD(hh, profile->contexts, key, sizeof key, context);
    }
    return context;
}

static void settle_function(struct profile_function *function)
{
    distribution_settle(&function->durations);
    /* Taking the probes' mean cost out of the shortest functions can overshoot. */
    if (function->total_ns < 0)
        function->total_ns = 0;
    if (function->self_ns < 0)
        function->self_ns = 0;
    if (function->self_ns > function->total_ns)
        function->total_ns = function->self_ns;
    if (!function->timed && !(function->total_ns > 0))
        function->total_ns = function->self_ns = NAN;
    function->is_lower_bound =
        function->has_cut_durations || function->unwound || function->unfinished;
    /* Fibers that change threads: a return may have been paired with an earlier call's entry. */
    function->is_estimated |= function->timed && function->unwound && function->stray_returns;
    /* Which calls the overhead fell into is not known, so all of them shrink alike. */
    const double kept = function->total_ns / (function->total_ns + function->overhead_ns);
    if (kept < 1 - negligible_overhead) {
        distribution_scale(&function->durations, kept);
        function->is_estimated = true;
    }
    function->is_total_estimated |= function->is_estimated;
    function->is_self_estimated |= function->is_estimated;
}

static int compare_self_times(const void *left_item, const void *right_item)
{
    const struct profile_function *left = *(struct profile_function *const *)left_item;
    const struct profile_function *right = *(struct profile_function *const *)right_item;
    int order = COMPARE(isnan(left->self_ns) != 0, isnan(right->self_ns) != 0);
    order = order ? order : COMPARE(right->self_ns, left->self_ns);
    order = order ? order : COMPARE(right->calls, left->calls);
    return order ? order : strcmp(left->name, right->name);
}

static int compare_starts(const void *left, const void *right)
{
    return COMPARE(((const struct profile_process *)left)->started_ns,
                   ((const struct profile_process *)right)->started_ns);
}

void profile_settle(struct profile *profile)
{
    ARRAY_EACH (module, profile->modules) {
        for (struct profile_function *function = (*module)->functions; function;
             function = function->hh.next) {
            settle_function(function);
            if (function->calls)
                ARRAY_PUSH(profile->called, function);
            if (function->is_skipped)
                ARRAY_PUSH(profile->skipped, function);
        }
    }
    ARRAY_SORT(profile->called, compare_self_times);
    ARRAY_SORT(profile->processes, compare_starts);
    warnings_settle(profile);
}

void profile_free(struct profile *profile)
{
    struct profile_context *context = profile->contexts;
    HASH_CLEAR(hh, profile->contexts);
    while (context) {
        struct profile_context *next = context->hh.next;
        free(context);
        context = next;
    }
    ARRAY_EACH (module, profile->modules)
        module_free(*module);
    ARRAY_EACH (process, profile->processes)
        free(process->command);
    free(profile->modules.items);
    free(profile->processes.items);
    free(profile->called.items);
    free(profile->skipped.items);
    warnings_free(profile);
}
