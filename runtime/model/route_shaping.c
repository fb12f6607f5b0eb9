#include "runtime/model/route_shaping.h"

#include "runtime/inside/journal/transaction_format.h"

#include <math.h>
#include <string.h>

static bool has_every_one(const struct profile_route *route)
{
    return route->picks.count >= route->durations.count;
}

/* Makes the weights add up to `total`. Those that stand for themselves alone still do, if they can.
 */
static void reweigh(instance_array *picks, uint64_t total)
{
    double alone = 0;
    double shared = 0;
    ARRAY_EACH (pick, *picks)
        *(pick->weight > 1 ? &shared : &alone) += pick->weight;
    const bool keeps_ones = shared > 0 && alone < (double)total;
    ARRAY_EACH (pick, *picks)
        if (!keeps_ones)
            pick->weight *= (double)total / (alone + shared);
        else if (pick->weight > 1)
            pick->weight *= ((double)total - alone) / shared;
}

static void keep_picks_between(instance_array *picks, double min_ns, double max_ns)
{
    uint32_t kept = 0;
    ARRAY_EACH (pick, *picks) {
        if (pick->ns >= min_ns && pick->ns <= max_ns)
            picks->items[kept++] = *pick;
        else
            free(pick->steps);
    }
    picks->count = kept;
}

/* A uniform pick would miss the tail, so the slowest take the place of its slow end. */
static void move_slowest_into_picks(struct profile_route *route)
{
    if (!has_every_one(route) && route->slowest.count) {
        const double least_ns = route->slowest.items[route->slowest.count - 1].ns;
        keep_picks_between(&route->picks, 0, nextafter(least_ns, -1));
        ARRAY_EACH (instance, route->slowest)
            ARRAY_PUSH(route->picks, *instance);
        route->slowest.count = 0;
        reweigh(&route->picks, route->durations.count);
    }
    keep_picks_between(&route->slowest, INFINITY, 0);
}

/* transaction_summarise() cuts the list short. */
static void take_slowest_from_picks(struct profile_route *route)
{
    ARRAY_EACH (pick, route->picks) {
        struct transaction_instance copy = *pick;
        const size_t size = route->point_count * sizeof *copy.steps;
        copy.steps = xmemdup(copy.steps, size, size);
        copy.weight = 1;
        ARRAY_PUSH(route->slowest, copy);
    }
}

static double ns_between(const struct transaction_instance *instance, uint32_t from, uint32_t to)
{
    double ns = 0;
    while (from < to)
        ns += instance->steps[++from].ns;
    return ns;
}

static void add_durations(struct distribution *durations, struct bin bin)
{
    distribution_add_bin(durations, bin);
    durations->sum += (long double)bin.ns * bin.count;
    durations->sum_of_squares += (long double)bin.ns * bin.ns * bin.count;
    durations->min = fmin(durations->min, bin.ns);
    durations->max = fmax(durations->max, bin.ns);
}

/* Rounding the running weight keeps the total. */
static struct distribution picks_between(const struct profile_route *route, uint32_t from,
                                         uint32_t to)
{
    struct distribution durations = {.min = NAN, .max = NAN};
    double weight = 0;
    ARRAY_EACH (pick, route->picks) {
        weight += pick->weight;
        const uint64_t count = (uint64_t)fmin(round(weight), 1e18) - durations.count;
        if (count)
            add_durations(&durations, (struct bin){ns_between(pick, from, to), count, 0});
    }
    distribution_settle(&durations);
    return durations;
}

/* Adds the durations from one step to a later one. Returns whether they are an estimate. */
static bool add_between(struct distribution *into, const struct profile_route *route, uint32_t from,
                        uint32_t to)
{
    if (to == from + 1 || to - from + 1 == route->point_count) {
        distribution_merge(into,
                           to == from + 1 ? &route->segments[from].durations : &route->durations);
        return false;
    }
    struct distribution picked = picks_between(route, from, to);
    const long double picked_sum = picked.sum;
    picked.sum = 0;
    for (uint32_t i = from; i < to; i++)
        picked.sum += route->segments[i].durations.sum;
    /* The mean is known exactly, and the deviation from it stays the picks'. */
    if (picked.count)
        picked.sum_of_squares += (picked.sum * picked.sum - picked_sum * picked_sum) / picked.count;
    distribution_merge(into, &picked);
    free(picked.bins.items);
    return !has_every_one(route);
}

static void add_counters_between(reading_array *into, const struct profile_route *route,
                                 uint32_t from, uint32_t to, const struct profile_counts *counts)
{
    for (uint32_t i = 0; i < route->segments[from].counters.count; i++) {
        struct counter_reading sum = route->segments[from].counters.items[i];
        for (uint32_t next = from + 1; next < to; next++) {
            const struct counter_reading *part = &route->segments[next].counters.items[i];
            /* Otherwise it is not known which of them stayed on one thread throughout. */
            const bool is_whole = sum.parts == route->durations.count && part->parts == sum.parts;
            const uint64_t parts = is_whole ? sum.parts : 0;
            sum.value += part->value;
            sum.is_scaled |= part->is_scaled;
            sum.running_share = fmin(sum.running_share, part->running_share);
            sum = part->reason ? *part : sum;
            sum.parts = parts;
        }
        counts_add(counts, into, i, &sum);
    }
}

static void add_folded_picks(struct profile_route *folded, const struct profile_route *route,
                             const uint32_t *steps)
{
    ARRAY_EACH (pick, route->picks) {
        struct transaction_instance copy = *pick;
        copy.ns = ns_between(pick, steps[0], steps[folded->point_count - 1]);
        copy.at_ns += (double)(pick->steps[steps[0]].at_ns - pick->steps->at_ns);
        copy.steps = xcalloc(folded->point_count, sizeof *copy.steps);
        for (uint32_t i = 0; i < folded->point_count; i++) {
            copy.steps[i] = pick->steps[steps[i]];
            copy.steps[i].ns = i ? ns_between(pick, steps[i - 1], steps[i]) : 0;
        }
        ARRAY_PUSH(folded->picks, copy);
    }
}

/* Returns false if too little of it is left. */
static bool fold_route(struct profile_category *category, const struct profile_route *route,
                       uint64_t chosen, const struct profile_counts *counts)
{
    uint32_t steps[STEP_LIMIT] = {0};
    uint8_t points[STEP_LIMIT];
    uint32_t count = 0;
    for (uint32_t i = 0; i < route->point_count; i++) {
        const uint8_t point = route->points[i];
        if (point < POINT_LIMIT && chosen >> point & 1 &&
            !memchr(route->points + i + 1, point, route->point_count - i - 1)) {
            steps[count] = i;
            points[count++] = point;
        }
    }
    if (count < 2)
        return false;
    /* What was cut lies before the last point, and may have held later hits of the others. */
    const bool has_only_ends =
        __builtin_popcountll(chosen) == 2 && steps[0] == 0 && steps[1] + 1 == route->point_count;
    struct profile_route *folded =
        transaction_route(category, points, count, route->is_cut && !has_only_ends);
    folded->is_estimated |= add_between(&folded->durations, route, steps[0], steps[count - 1]);
    for (uint32_t i = 0; i + 1 < count; i++) {
        struct profile_segment *segment = &folded->segments[i];
        segment->is_estimated |= add_between(&segment->durations, route, steps[i], steps[i + 1]);
        add_counters_between(&segment->counters, route, steps[i], steps[i + 1], counts);
    }
    add_folded_picks(folded, route, steps);
    return true;
}

uint64_t route_shaping_fold(struct profile_category *category, uint64_t points,
                            const struct profile_counts *counts)
{
    route_array unfolded = category->routes;
    category->routes = (route_array){0};
    uint64_t dropped = 0;
    ARRAY_EACH (route, unfolded) {
        move_slowest_into_picks(*route);
        dropped += fold_route(category, *route, points, counts) ? 0 : (*route)->durations.count;
        transaction_route_free(*route);
    }
    free(unfolded.items);
    ARRAY_EACH (route, category->routes)
        take_slowest_from_picks(*route);
    return dropped;
}

static struct distribution bins_between(const struct distribution *all, double min_ns,
                                        double max_ns)
{
    struct distribution kept = {.min = NAN, .max = NAN};
    ARRAY_EACH (bin, all->bins) {
        const double low = fmax(bin->ns - bin->width / 2, all->min);
        const double high = fmin(bin->ns + bin->width / 2, all->max);
        const double from = fmax(low, min_ns);
        const double to = fmin(high, max_ns);
        const double share = from > to ? 0 : high > low ? (to - from) / (high - low) : 1;
        const uint64_t count = (uint64_t)round((double)bin->count * share);
        if (count)
            add_durations(&kept, (struct bin){(from + to) / 2, count, to - from});
    }
    return kept;
}

static void replace(struct distribution *old, struct distribution new)
{
    free(old->bins.items);
    *old = new;
}

static void keep_between(struct profile_route *route, double min_ns, double max_ns)
{
    const bool is_exact =
        has_every_one(route) || (!route->is_estimated && route->slowest.count &&
                                 route->slowest.items[route->slowest.count - 1].ns < min_ns);
    move_slowest_into_picks(route);
    keep_picks_between(&route->picks, min_ns, max_ns);
    replace(&route->durations, is_exact ? picks_between(route, 0, route->point_count - 1)
                                        : bins_between(&route->durations, min_ns, max_ns));
    route->is_estimated = !is_exact;
    if (!is_exact)
        reweigh(&route->picks, route->durations.count);
    for (uint32_t i = 0; i + 1 < route->point_count; i++) {
        replace(&route->segments[i].durations, picks_between(route, i, i + 1));
        route->segments[i].is_estimated = !is_exact;
        route->segments[i].counters.count = 0;
    }
    take_slowest_from_picks(route);
}

void route_shaping_keep_between(struct profile_category *category, double min_ns, double max_ns)
{
    uint32_t kept = 0;
    ARRAY_EACH (each, category->routes) {
        struct profile_route *route = *each;
        if (route->durations.min < min_ns || route->durations.max > max_ns)
            keep_between(route, min_ns, max_ns);
        if (route->durations.count)
            category->routes.items[kept++] = route;
        else
            transaction_route_free(route);
    }
    category->routes.count = kept;
}
