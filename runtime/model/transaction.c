#include "runtime/model/transaction.h"

#include "runtime/support/names.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

static const struct distribution no_durations = {.min = NAN, .max = NAN};

static bool is_named(const char *name, const struct catalog *catalog,
                     const struct catalog_note *note)
{
    char *text = name_printable(catalog_string(catalog, note->text));
    const bool is_same = strcmp(name, text) == 0;
    free(text);
    return is_same;
}

/* `notes` starts with the transaction's own, and its points' follow. */
static struct profile_transaction *find_transaction(transaction_array *all,
                                                    const struct catalog *catalog,
                                                    const struct catalog_note *notes,
                                                    uint32_t point_count)
{
    ARRAY_EACH (known, *all) {
        bool is_same =
            (*known)->points.count == point_count && is_named((*known)->name, catalog, notes);
        for (uint32_t i = 0; i < point_count && is_same; i++)
            is_same = is_named((*known)->points.items[i].label, catalog, &notes[1 + i]);
        if (is_same)
            return *known;
    }
    struct profile_transaction *added = xmalloc(sizeof *added);
    *added =
        (struct profile_transaction){.name = name_printable(catalog_string(catalog, notes->text))};
    for (uint32_t i = 0; i < point_count; i++)
        ARRAY_PUSH(added->points, (struct profile_point){.label = name_printable(catalog_string(
                                                             catalog, notes[1 + i].text))});
    ARRAY_PUSH(*all, added);
    return added;
}

static void add_outcome(struct profile_point *point, const struct catalog *catalog,
                        const struct catalog_note *note)
{
    point->is_placed |= note->kind == NOTE_POINT_PLACED;
    if (note->nearest && (!point->problem || note->distance < point->problem_rank)) {
        free(point->problem);
        point->problem = name_printable(catalog_string(catalog, note->nearest));
        point->problem_rank = note->distance;
    }
}

void transactions_add_notes(transaction_array *all, const struct catalog *catalog,
                            struct profile_transaction *found[TRANSACTION_LIMIT])
{
    const struct catalog_note *end = catalog_notes(catalog) + catalog->note_count;
    uint32_t number = 0;
    for (const struct catalog_note *note = catalog_notes(catalog);
         note < end && number < TRANSACTION_LIMIT; note++) {
        if (note->kind != NOTE_TRANSACTION)
            continue;
        uint32_t count = 0;
        while (note + 1 + count < end && note[1 + count].kind > NOTE_TRANSACTION)
            count++;
        found[number] = find_transaction(all, catalog, note, count);
        for (uint32_t i = 0; i < count; i++)
            add_outcome(&found[number]->points.items[i], catalog, &note[1 + i]);
        number++;
    }
}

struct profile_category *transaction_category(struct profile_transaction *transaction, char *name)
{
    ARRAY_EACH (known, transaction->categories) {
        if (name && (*known)->name ? strcmp(name, (*known)->name) == 0 : name == (*known)->name) {
            free(name);
            return *known;
        }
    }
    struct profile_category *added = xmalloc(sizeof *added);
    *added = (struct profile_category){.name = name, .durations = no_durations};
    ARRAY_PUSH(transaction->categories, added);
    return added;
}

struct profile_route *transaction_route(struct profile_category *category, const uint8_t *points,
                                        uint32_t point_count, bool is_cut)
{
    ARRAY_EACH (known, category->routes)
        if ((*known)->point_count == point_count && (*known)->is_cut == is_cut &&
            memcmp((*known)->points, points, point_count) == 0)
            return *known;
    struct profile_route *added = xmalloc(sizeof *added);
    *added = (struct profile_route){.points = xmemdup(points, point_count, point_count),
                                    .point_count = point_count,
                                    .is_cut = is_cut,
                                    .durations = no_durations,
                                    .segments = xcalloc(point_count, sizeof *added->segments)};
    for (uint32_t i = 0; i + 1 < point_count; i++)
        added->segments[i].durations = no_durations;
    ARRAY_PUSH(category->routes, added);
    return added;
}

static int compare_instances(const void *left, const void *right)
{
    return COMPARE(((const struct transaction_instance *)right)->ns,
                   ((const struct transaction_instance *)left)->ns);
}

static int compare_routes(const void *left_item, const void *right_item)
{
    const struct profile_route *left = *(struct profile_route *const *)left_item;
    const struct profile_route *right = *(struct profile_route *const *)right_item;
    int order = COMPARE(right->durations.count, left->durations.count);
    order = order ? order : COMPARE(left->point_count, right->point_count);
    return order ? order : memcmp(left->points, right->points, left->point_count);
}

static int compare_categories(const void *left_item, const void *right_item)
{
    const struct profile_category *left = *(struct profile_category *const *)left_item;
    const struct profile_category *right = *(struct profile_category *const *)right_item;
    const int order = COMPARE(right->durations.count, left->durations.count);
    return order ? order : strverscmp(left->name ? left->name : "", right->name ? right->name : "");
}

static const struct transaction_instance *median_of(instance_array *picks)
{
    ARRAY_SORT(*picks, compare_instances);
    double left = 0;
    ARRAY_EACH (pick, *picks)
        left += pick->weight / 2;
    ARRAY_EACH (pick, *picks)
        if ((left -= pick->weight) < 0)
            return pick;
    return NULL;
}

static void settle_route(struct profile_route *route, uint32_t slowest,
                         const struct profile_counts *counts)
{
    distribution_settle(&route->durations);
    for (uint32_t i = 0; i + 1 < route->point_count; i++) {
        distribution_settle(&route->segments[i].durations);
        if (counts && route->segments[i].counters.count)
            counts_complete(counts, &route->segments[i].counters, 0);
    }
    ARRAY_SORT(route->slowest, compare_instances);
    while (route->slowest.count > slowest)
        free(route->slowest.items[--route->slowest.count].steps);
    route->median = median_of(&route->picks);
}

static void settle_category(struct profile_category *category, uint32_t slowest,
                            const struct profile_counts *counts)
{
    free(category->durations.bins.items);
    category->durations = no_durations;
    category->is_estimated = false;
    ARRAY_EACH (route, category->routes) {
        settle_route(*route, slowest, counts);
        distribution_merge(&category->durations, &(*route)->durations);
        category->is_estimated |= (*route)->is_estimated;
    }
    ARRAY_SORT(category->routes, compare_routes);
}

static void merge_route(struct profile_category *merged, const struct profile_route *route,
                        const struct profile_counts *counts)
{
    struct profile_route *sum =
        transaction_route(merged, route->points, route->point_count, route->is_cut);
    distribution_merge(&sum->durations, &route->durations);
    sum->is_estimated |= route->is_estimated;
    for (uint32_t i = 0; i + 1 < route->point_count; i++) {
        const struct profile_segment *segment = &route->segments[i];
        distribution_merge(&sum->segments[i].durations, &segment->durations);
        sum->segments[i].is_estimated |= segment->is_estimated;
        for (uint32_t index = 0; index < segment->counters.count; index++)
            counts_add(counts, &sum->segments[i].counters, index, &segment->counters.items[index]);
    }
}

void transaction_summarise(struct profile_transaction *transaction, uint32_t slowest,
                           const struct profile_counts *counts)
{
    if (!transaction->categories.count)
        transaction_category(transaction, NULL);
    ARRAY_EACH (category, transaction->categories)
        settle_category(*category, slowest, counts);
    ARRAY_SORT(transaction->categories, compare_categories);
    transaction_category_free(transaction->merged);
    transaction->merged = NULL;
    transaction->overall = transaction->categories.items[0];
    if (transaction->categories.count == 1)
        return;
    struct profile_category *merged = xcalloc(1, sizeof *merged);
    ARRAY_EACH (category, transaction->categories) {
        merged->never_ended += (*category)->never_ended;
        merged->never_began += (*category)->never_began;
        ARRAY_EACH (route, (*category)->routes)
            merge_route(merged, *route, counts);
    }
    settle_category(merged, slowest, counts);
    transaction->overall = transaction->merged = merged;
}

void transaction_add_warnings(struct profile_transaction *transaction, string_array *warnings)
{
    ARRAY_EACH (point, transaction->points) {
        /* That it is absent from the other modules is no problem. */
        if (point->is_placed && point->problem_rank) {
            free(point->problem);
            point->problem = NULL;
        }
        if (point->problem)
            ARRAY_PUSH(*warnings, xasprintf("point '%s' of '%s' is not placed%s: %s", point->label,
                                            transaction->name,
                                            point->is_placed ? " everywhere" : "", point->problem));
    }
    if (transaction->early_returns)
        ARRAY_PUSH(*warnings,
                   xasprintf("%" PRIu64 " returns in '%s' were taken at a tail jump to code "
                             "that is not probed, so the times up to them are lower bounds",
                             transaction->early_returns, transaction->name));
    if (transaction->evicted)
        ARRAY_PUSH(*warnings,
                   xasprintf("%" PRIu64 " old transactions of '%s' were given up, because "
                             "too many were open at once; they count as incomplete",
                             transaction->evicted, transaction->name));
}

const char *transaction_category_name(const struct profile_category *category)
{
    return category->name ? category->name : "(none)";
}

char *transaction_route_name(const struct profile_transaction *transaction,
                             const struct profile_route *route)
{
    char *name = NULL;
    for (uint32_t i = 0; route && i < route->point_count; i++) {
        const char *between = route->is_cut && i + 1 == route->point_count ? " > ... > " : " > ";
        name = reconcat(name, i ? name : "", i ? between : "",
                        transaction_step_label(transaction, route, i), NULL);
    }
    return name;
}

double transaction_counted_ns(const struct profile_segment *segment)
{
    return segment->counters.count && segment->counters.items->parts == segment->durations.count
               ? (double)segment->durations.sum
               : NAN;
}

static void free_instances(instance_array *instances)
{
    ARRAY_EACH (instance, *instances)
        free(instance->steps);
    free(instances->items);
}

void transaction_route_free(struct profile_route *route)
{
    for (uint32_t i = 0; i + 1 < route->point_count; i++) {
        free(route->segments[i].durations.bins.items);
        free(route->segments[i].counters.items);
    }
    free_instances(&route->slowest);
    free_instances(&route->picks);
    free(route->durations.bins.items);
    free(route->segments);
    free(route->points);
    free(route);
}

void transaction_category_free(struct profile_category *category)
{
    if (!category)
        return;
    ARRAY_EACH (route, category->routes)
        transaction_route_free(*route);
    free(category->routes.items);
    free(category->durations.bins.items);
    free(category->name);
    free(category);
}

void transaction_free(struct profile_transaction *transaction)
{
    ARRAY_EACH (category, transaction->categories)
        transaction_category_free(*category);
    transaction_category_free(transaction->merged);
    ARRAY_EACH (point, transaction->points) {
        free(point->label);
        free(point->problem);
    }
    free(transaction->categories.items);
    free(transaction->points.items);
    free(transaction->name);
    free(transaction);
}

void transaction_array_free(transaction_array *all)
{
    ARRAY_EACH (transaction, *all)
        transaction_free(*transaction);
    free(all->items);
}
