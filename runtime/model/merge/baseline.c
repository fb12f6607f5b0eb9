#include "runtime/model/merge/baseline.h"

#include "runtime/support/hash.h"

#include <math.h>

/* Each reading refines the clock's rate, which moves the time of an idle function by a little. */
static const double least_share = 0.001;

struct function_key {
    uint64_t module;
    uint64_t address;
};

struct baseline_function {
    struct function_key key;
    uint64_t calls;
    uint64_t timed;
    uint64_t unwound;
    double total_ns;
    double self_ns;
    double overhead_ns;
    long double sum;
    UT_hash_handle hh;
    uint32_t bin_count;
    struct bin bins[];
};

void baseline_free(struct baseline *baseline)
{
    HASH_FREE_ALL(baseline->functions);
    strings_free(&baseline->modules);
}

static uint32_t module_number(string_array *known, const struct profile_module *module)
{
    const char *identity = module->build_id ? module->build_id : module->path ? module->path : "";
    for (uint32_t i = 0; i < known->count; i++)
        if (strcmp(known->items[i], identity) == 0)
            return i;
    ARRAY_PUSH(*known, xstrdup(identity));
    return known->count - 1;
}

static struct baseline_function *remember(const struct profile_function *function,
                                          struct function_key key)
{
    const struct distribution *durations = &function->durations;
    const size_t size = durations->bins.count * sizeof(struct bin);
    struct baseline_function *kept = xmalloc(sizeof *kept + size);
    *kept = (struct baseline_function){.key = key,
                                       .calls = function->calls,
                                       .timed = function->timed,
                                       .unwound = function->unwound,
                                       .total_ns = function->total_ns,
                                       .self_ns = function->self_ns,
                                       .overhead_ns = function->overhead_ns,
                                       .sum = durations->sum,
                                       .bin_count = durations->bins.count};
    if (size)
        memcpy(kept->bins, durations->bins.items, size);
    return kept;
}

static uint64_t increase(uint64_t now, uint64_t before)
{
    return now > before ? now - before : 0;
}

static double time_increase(double now, double before)
{
    return isnan(before) ? now : now - before;
}

/* A bin is recognised by its place, which the clock's rate moves by far less than its width. */
static void subtract_bins(struct distribution *durations, const struct baseline_function *before)
{
    struct bin *first = durations->bins.items;
    const struct bin *end = first + durations->bins.count;
    for (const struct bin *old = before->bins; old < before->bins + before->bin_count; old++) {
        while (first < end && first->ns < old->ns - old->width / 2)
            first++;
        uint64_t left = old->count;
        for (struct bin *bin = first; bin < end && bin->ns <= old->ns + old->width / 2; bin++) {
            const uint64_t taken = left < bin->count ? left : bin->count;
            bin->count -= taken;
            left -= taken;
        }
    }
}

static void subtract_durations(struct profile_function *function,
                               const struct baseline_function *before)
{
    struct distribution *durations = &function->durations;
    if (function->timed)
        subtract_bins(durations, before);
    else
        durations->bins.count = 0;
    uint32_t kept = 0;
    durations->count = 0;
    ARRAY_EACH (bin, durations->bins) {
        durations->count += bin->count;
        if (bin->count)
            durations->bins.items[kept++] = *bin;
    }
    durations->bins.count = kept;
    durations->sum -= before->sum;
    const double min = durations->min;
    const double max = durations->max;
    durations->min = kept ? fmin(fmax(durations->bins.items[0].ns, min), max) : NAN;
    durations->max = kept ? fmin(fmax(durations->bins.items[kept - 1].ns, min), max) : NAN;
}

static void subtract(struct profile_function *function, const struct baseline_function *before)
{
    function->calls = increase(function->calls, before->calls);
    function->timed = increase(function->timed, before->timed);
    function->unwound = increase(function->unwound, before->unwound);
    function->total_ns = time_increase(function->total_ns, before->total_ns);
    function->self_ns = time_increase(function->self_ns, before->self_ns);
    function->overhead_ns = fmax(function->overhead_ns - before->overhead_ns, 0);
    subtract_durations(function, before);
}

/* Leaves the differences in the profile, and returns the new baseline. */
static struct baseline subtract_all(struct profile *profile, const struct baseline *before)
{
    struct baseline after = {.modules = before->modules, .lost_events = profile->lost_events};
    ARRAY_EACH (module, profile->modules) {
        const uint32_t number = module_number(&after.modules, *module);
        HASH_EACH (function, (*module)->functions) {
            distribution_settle(&function->durations);
            struct baseline_function *kept =
                remember(function, (struct function_key){number, function->address});
            HASH_ADD(hh, after.functions, key, sizeof kept->key, kept);
            after.calls += function->calls;
            const struct baseline_function *old = NULL;
            HASH_FIND(hh, before->functions, &kept->key, sizeof kept->key, old);
            if (old)
                subtract(function, old);
            function->unfinished = 0; /* they are still running */
        }
    }
    profile->lost_events = increase(profile->lost_events, before->lost_events);
    return after;
}

/* A long call has time, or its end, in intervals after the one that counted it. */
static void add_continuing(struct profile *profile, double interval_ns)
{
    ARRAY_EACH (module, profile->modules) {
        HASH_EACH (function, (*module)->functions) {
            if (function->calls ||
                !(function->durations.count || function->total_ns > least_share * interval_ns))
                continue;
            ARRAY_PUSH(profile->called, function);
            profile->self_ns = fmax(profile->self_ns, 0) + fmax(function->self_ns, 0);
        }
    }
}

void interval_make(struct interval *interval, struct baseline *baseline,
                   struct profile_builder *reading, uint64_t read_at_ns, uint64_t reset_at)
{
    *interval = (struct interval){.profile = *reading->profile,
                                  .ns = (double)(read_at_ns - baseline->read_at_ns)};
    struct profile *profile = reading->profile = &interval->profile;
    struct baseline after = subtract_all(profile, baseline);
    after.read_at_ns = read_at_ns;
    after.reset_at = reset_at;
    interval->was_reset = reset_at != baseline->reset_at;
    interval->calls = increase(after.calls, baseline->calls);
    HASH_FREE_ALL(baseline->functions);
    *baseline = after;
    builder_settle(reading);
    add_continuing(profile, interval->ns);
    if (interval->was_reset)
        profile->called.count = 0;
}
