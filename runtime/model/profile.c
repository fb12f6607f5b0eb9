#include "runtime/model/profile.h"

#include "runtime/harvest/slow_call_reader.h"
#include "runtime/model/merge/warnings.h"
#include "runtime/model/trace_sources.h"
#include "runtime/support/hash.h"
#include "runtime/support/names.h"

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
    *profile = (struct profile){
        .clock_hz = NAN, .timed_call_ns = NAN, .counted_call_ns = NAN, .reset_at_ns = NAN};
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
    HASH_EACH (function, module->functions) {
        free(function->name);
        free(function->symbol);
        free(function->reason);
        free(function->durations.bins.items);
        slow_calls_free(&function->slowest);
        ARRAY_EACH (calls, function->counts_per_call)
            free(calls->bins.items);
        free(function->counts_per_call.items);
        free(function->counters.items);
    }
    HASH_FREE_ALL(module->functions);
    free(module->entries.items);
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

struct profile_function *profile_function_of(struct profile_module *module,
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
    if (catalog->function_count > module->function_count)
        module->function_count = catalog->function_count;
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

struct profile_module *profile_add_catalog(struct profile *profile, const struct catalog *catalog)
{
    warnings_add_notes(profile, catalog);
    transactions_add_notes(&profile->transactions, catalog,
                           (struct profile_transaction *[TRANSACTION_LIMIT]){0});
    if (!catalog->name)
        return NULL;
    struct profile_module *module = find_module(profile, catalog);
    add_selected(module, catalog);
    add_code_share(module, catalog);
    for (uint32_t i = 0; i < catalog->entry_count; i++) {
        const struct catalog_entry *entry = &catalog->entries[i];
        if (profile->wants_uncalled && entry->style != STYLE_EXITS)
            profile_function_of(module, catalog, i);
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

struct profile_part *profile_add_part(struct profile *profile, struct process_id process,
                                      const char *name)
{
    struct profile_part *part = xmalloc(sizeof *part);
    *part = (struct profile_part){.process = process, .name = name_printable(name)};
    ARRAY_PUSH(profile->parts, part);
    return part;
}

struct profile_function *profile_share_of(struct profile_part *part,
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

static void part_free(struct profile_part *part)
{
    HASH_EACH (share, part->shares)
        free(share->durations.bins.items);
    HASH_FREE_ALL(part->shares);
    free(part->called.items);
    free(part->name);
    free(part);
}

void profile_add_to_spread(struct profile *profile, struct profile_function *function,
                           const double amounts[SPREAD_MEASURES])
{
    for (int measure = 0; measure < SPREAD_MEASURES; measure++) {
        double *pending = &function->spreads[measure].pending;
        if (!function->has_pending_spread || isnan(*pending))
            *pending = amounts[measure];
        else if (!isnan(amounts[measure]))
            *pending += amounts[measure];
    }
    if (!function->has_pending_spread)
        ARRAY_PUSH(profile->pending_spreads, function);
    function->has_pending_spread = true;
}

static void close_spread(struct spread *spread, struct process_id process)
{
    if (isnan(spread->pending))
        return;
    const double amount = fmax(spread->pending, 0);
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

void profile_close_process(struct profile *profile, struct process_id process)
{
    ARRAY_EACH (pending, profile->pending_spreads) {
        struct profile_function *function = *pending;
        function->has_pending_spread = false;
        if (function->spreads[SPREAD_CALLS].pending > 0)
            for (int measure = 0; measure < SPREAD_MEASURES; measure++)
                close_spread(&function->spreads[measure], process);
    }
    profile->pending_spreads.count = 0;
}

/* Taking the probes' mean cost out of the shortest functions can overshoot, but no call takes less
 * than a processor cycle. */
static void raise_to_a_cycle(struct profile_function *function)
{
    const double cycle_ns = 0.2;
    const double least = cycle_ns * (double)function->timed;
    if (function->self_ns < least)
        function->self_ns = least;
    if (function->total_ns < function->self_ns)
        function->total_ns = function->self_ns;
    struct distribution *durations = &function->durations;
    if (!durations->count)
        return;
    durations->min = fmax(durations->min, cycle_ns);
    durations->max = fmax(durations->max, cycle_ns);
}

static void settle_function(struct profile_function *function)
{
    distribution_settle(&function->durations);
    raise_to_a_cycle(function);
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

/* NAN if none was timed. */
static double sum_self_times(const function_array *functions)
{
    double sum = NAN;
    ARRAY_EACH (function, *functions)
        if (!isnan((*function)->self_ns))
            sum = (isnan(sum) ? 0 : sum) + (*function)->self_ns;
    return sum;
}

static void settle_part(struct profile_part *part)
{
    HASH_EACH (share, part->shares) {
        settle_function(share);
        if (share->calls)
            ARRAY_PUSH(part->called, share);
    }
    ARRAY_SORT(part->called, compare_self_times);
    part->self_ns = sum_self_times(&part->called);
    ARRAY_EACH (function, part->called) {
        part->calls += (*function)->calls;
        part->is_self_estimated |= (*function)->is_self_estimated;
    }
}

/* A function's self time is the better estimate, and its contexts only share that out. */
static void settle_contexts(struct profile *profile)
{
    HASH_EACH (context, profile->contexts) {
        context->self_ns = fmax(context->self_ns, 0);
        if (context->key.function)
            context->key.function->context_self_ns += context->self_ns;
    }
    HASH_EACH (context, profile->contexts) {
        const struct profile_function *function = context->key.function;
        if (function && function->context_self_ns > 0 && !isnan(function->self_ns))
            context->self_ns *= function->self_ns / function->context_self_ns;
    }
}

void profile_settle(struct profile *profile)
{
    ARRAY_EACH (module, profile->modules) {
        struct profile_part *part =
            profile->split == SPLIT_MODULES
                ? profile_add_part(profile, (struct process_id){0, NO_RANK}, (*module)->name)
                : NULL;
        HASH_EACH (function, (*module)->functions) {
            settle_function(function);
            if (function->calls)
                ARRAY_PUSH(profile->called, function);
            if (function->calls && part)
                ARRAY_PUSH(part->called, function);
            if (function->is_skipped)
                ARRAY_PUSH(profile->skipped, function);
        }
    }
    ARRAY_SORT(profile->called, compare_self_times);
    profile->called_count = profile->called.count;
    profile->self_ns = sum_self_times(&profile->called);
    ARRAY_EACH (function, profile->called)
        profile->has_many_modules |= (*function)->module != profile->called.items[0]->module;
    ARRAY_EACH (part, profile->parts)
        settle_part(*part);
    ARRAY_SORT(profile->processes, compare_starts);
    settle_contexts(profile);
    warnings_settle(profile);
    counts_settle(profile);
    ARRAY_EACH (transaction, profile->transactions) {
        transaction_summarise(*transaction, profile->slowest_count, profile->counts);
        transaction_add_warnings(*transaction, &profile->warnings);
    }
}

const char *profile_command_of(const struct profile *profile, int32_t pid)
{
    const char *command = NULL;
    ARRAY_EACH (process, profile->processes)
        command = process->pid == pid ? process->command : command;
    return command;
}

void profile_free(struct profile *profile)
{
    HASH_FREE_ALL(profile->contexts);
    ARRAY_EACH (module, profile->modules)
        module_free(*module);
    ARRAY_EACH (process, profile->processes) {
        free(process->command);
        free(process->host);
    }
    ARRAY_EACH (part, profile->parts)
        part_free(*part);
    free(profile->parts.items);
    free(profile->pending_spreads.items);
    free(profile->modules.items);
    free(profile->processes.items);
    free(profile->called.items);
    free(profile->skipped.items);
    trace_sources_free(profile->traces);
    transaction_array_free(&profile->transactions);
    counts_free(profile->counts);
    warnings_free(profile);
}
