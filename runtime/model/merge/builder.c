#include "runtime/model/merge/builder.h"

#include "runtime/model/merge/warnings.h"
#include "runtime/support/hash.h"
#include "runtime/support/names.h"

#include <math.h>
#include <string.h>

static const char *const commit_fault_reasons[] = {
    [COMMIT_CODE_DIFFERS] = "its code in memory is not the file's: a debugger or another tool has "
                            "patched it",
    [COMMIT_NO_ROOM] = "there is no memory for stubs within 2 GB of its module",
    [COMMIT_FORBIDDEN] = "this process is forbidden to write to its code",
};

struct pending_spread {
    struct profile_function *function;
    double amounts[SPREAD_MEASURES];
    UT_hash_handle hh;
};

struct profile_builder builder_begin(struct profile *profile, struct profile_query query)
{
    *profile = (struct profile){.split = query.split,
                                .is_of_one_thread = query.only_tid != 0,
                                .clock_hz = NAN,
                                .timed_call_ns = NAN,
                                .counted_call_ns = NAN,
                                .reset_at_ns = NAN};
    return (struct profile_builder){.profile = profile, .query = query};
}

static char *printable_or_null(const struct catalog *catalog, uint32_t string)
{
    return string ? name_printable(catalog_string(catalog, string)) : NULL;
}

static bool is_same_text(const char *left, const char *right)
{
    return left && right ? strcmp(left, right) == 0 : left == right;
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
            profile_module_free(wanted);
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
        return name_of_address(catalog->origin + entry->address, module->name);
    char *demangled = name_demangle(catalog_string(catalog, entry->name), true);
    char *name = name_printable(demangled ? demangled : catalog_string(catalog, entry->name));
    free(demangled);
    return name;
}

static struct profile_function *new_function(const struct profile_module *module, uint64_t address,
                                             char *name)
{
    struct profile_function *function = xcalloc(1, sizeof *function);
    function->module = module;
    function->address = address;
    function->name = name;
    function->total_ns = function->self_ns = function->off_cpu_ns = NAN;
    function->durations.min = function->durations.max = NAN;
    return function;
}

struct profile_function *builder_function(struct profile_module *module,
                                          const struct catalog *catalog, uint32_t index)
{
    const struct catalog_entry *entry = &catalog->entries[index];
    const uint64_t address = catalog->origin + entry->address;
    struct profile_function *function = NULL;
    HASH_FIND(hh, module->functions, &address, sizeof address, function);
    if (!function) {
        function = new_function(module, address, function_name(module, catalog, entry));
        function->reason = printable_or_null(catalog, entry->reason);
        if (entry->name && name_is_mangled(catalog_string(catalog, entry->name)))
            function->symbol = xstrdup(catalog_string(catalog, entry->name));
        HASH_ADD(hh, module->functions, address, sizeof address, function);
    }
    function->is_named |= entry->named;
    function->has_sum |= entry->is_summed;
    return function;
}

/* Processes may select differently, and `probe ctl add` gives a module further catalogs. */
static void add_selected(struct profile_module *module, const struct catalog *catalog)
{
    memcpy(ARRAY_EXTEND(module->entries, catalog->entry_count), catalog->entries,
           catalog->entry_count * sizeof *catalog->entries);
    if (module->selected) {
        ARRAY_SORT_BY(module->entries, address);
        uint32_t kept = 1;
        ARRAY_EACH (entry, module->entries)
            if (entry->address != module->entries.items[kept - 1].address)
                module->entries.items[kept++] = *entry;
        module->entries.count = kept;
    }
    module->selected = module->entries.count;
}

/* A process that selects nothing in a module does not read its debug file, and may know less. */
static void add_code_share(struct profile_module *module, const struct catalog *catalog)
{
    uint32_t all = 0;
    uint32_t known = 0;
    for (uint32_t i = 0; i < catalog->note_count; i++) {
        const struct catalog_note *note = &catalog_notes(catalog)[i];
        all = note->kind == NOTE_CODE_BYTES ? note->distance : all;
        known = note->kind == NOTE_KNOWN_CODE_BYTES ? note->distance : known;
    }
    if (all && known <= all && known >= module->known_code_bytes) {
        module->code_bytes = all;
        module->known_code_bytes = known;
    }
}

struct profile_module *builder_add_catalog(struct profile_builder *builder,
                                           const struct catalog *catalog)
{
    struct profile *profile = builder->profile;
    warnings_add_notes(builder, catalog);
    transactions_add_notes(&profile->transactions, catalog,
                           (struct profile_transaction *[TRANSACTION_LIMIT]){0});
    if (!catalog->name)
        return NULL;
    struct profile_module *module = find_module(profile, catalog);
    if (catalog->function_count > module->function_count)
        module->function_count = catalog->function_count;
    if (profile->sampling)
        return module; /* none of its functions was selected or skipped */
    add_selected(module, catalog);
    add_code_share(module, catalog);
    for (uint32_t i = 0; i < catalog->entry_count; i++) {
        const struct catalog_entry *entry = &catalog->entries[i];
        if (builder->query.wants_uncalled && entry->style != STYLE_EXITS)
            builder_function(module, catalog, i);
        if (entry->style != STYLE_NONE && !entry->commit_fault)
            continue;
        struct profile_function *function = builder_function(module, catalog, i);
        module->skipped += !function->is_skipped && module->skipped < module->selected;
        function->is_skipped = true;
        if (entry->commit_fault && entry->commit_fault < COUNT_OF(commit_fault_reasons)) {
            builder->commit_faults |= 1U << entry->commit_fault;
            free(function->reason);
            function->reason = xstrdup(commit_fault_reasons[entry->commit_fault]);
        }
    }
    return module;
}

struct profile_context *builder_context(struct profile *profile, struct context_key key)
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

struct profile_part *builder_add_part(struct profile *profile, struct process_id process,
                                      const char *name)
{
    struct profile_part *part = xmalloc(sizeof *part);
    *part = (struct profile_part){.process = process, .name = name_printable(name)};
    ARRAY_PUSH(profile->parts, part);
    return part;
}

struct profile_function *builder_share(struct profile_part *part,
                                       const struct profile_function *whole)
{
    struct profile_function *share = NULL;
    HASH_FIND_PTR(part->shares, &whole, share);
    if (!share) {
        share = new_function(whole->module, whole->address, whole->name);
        share->whole = whole;
        HASH_ADD_PTR(part->shares, whole, share);
    }
    return share;
}

void builder_add_to_spread(struct profile_builder *builder, struct profile_function *function,
                           const double amounts[SPREAD_MEASURES])
{
    struct pending_spread *pending = NULL;
    HASH_FIND_PTR(builder->pending_spreads, &function, pending);
    if (!pending) {
        pending = xmalloc(sizeof *pending);
        *pending = (struct pending_spread){.function = function, .amounts = {NAN, NAN, NAN}};
        HASH_ADD_PTR(builder->pending_spreads, function, pending);
    }
    for (int measure = 0; measure < SPREAD_MEASURES; measure++)
        add_measured(&pending->amounts[measure], amounts[measure]);
}

static void close_spread(struct spread *spread, double measured, struct process_id process)
{
    if (isnan(measured))
        return;
    const double amount = fmax(measured, 0);
    if (!spread->processes || amount < spread->min) {
        spread->min = amount;
        spread->min_in = process;
    }
    if (!spread->processes || amount > spread->max) {
        spread->max = amount;
        spread->max_in = process;
    }
    spread->sum += amount;
    spread->processes++;
}

void builder_close_process(struct profile_builder *builder, struct process_id process)
{
    HASH_EACH (pending, builder->pending_spreads)
        for (int measure = 0; measure < SPREAD_MEASURES && pending->amounts[SPREAD_CALLS] > 0;
             measure++)
            close_spread(&pending->function->spreads[measure], pending->amounts[measure], process);
    HASH_FREE_ALL(builder->pending_spreads);
}
