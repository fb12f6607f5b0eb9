#include "runtime/inside/join/whole.h"

#include "runtime/inside/fold/durations.h"
#include "runtime/inside/join/groups.h"
#include "runtime/inside/join/open_table.h"

enum {
    ROUTE_LIMIT = 16
};

/* A route that has been met, as the sites of its records. */
struct route {
    uint32_t sites[ROUTE_LIMIT];
    uint32_t count;
    uint32_t keyed;    /* a bit for each later point that has a key */
    uint32_t category; /* the index of the last point that has one, or ROUTE_LIMIT */
    uint64_t hash;
};

static inline uint32_t site_of(const struct point_record *record)
{
    return __atomic_load_n(&record->site, __ATOMIC_ACQUIRE);
}

static bool learn(struct route *route, const struct point_record *first,
                  const struct point_record *end)
{
    const uint32_t unusual = POINT_RECALLS_KEY | POINT_RECALLS_BY | POINT_IS_EARLY;
    const uint32_t definition = site_function(first->site) & (POINT_ID_LIMIT - POINT_LIMIT);
    route->keyed = 0;
    route->category = ROUTE_LIMIT;
    route->hash = 0;
    for (uint32_t i = 0; i < ROUTE_LIMIT && first + i < end; i++) {
        const uint32_t site = route->sites[i] = site_of(first + i);
        const uint32_t point = site_function(site);
        if (site_kind(site) != EVENT_POINT || (point % POINT_LIMIT == 0) != (i == 0) ||
            (point & (unusual | (POINT_ID_LIMIT - POINT_LIMIT))) != definition ||
            (point & POINT_HAS_KEY && !(site_function(first->site) & POINT_HAS_KEY)))
            return false;
        route->keyed |= i && point & POINT_HAS_KEY ? 1U << i : 0;
        route->category = point & POINT_HAS_BY ? i : route->category;
        route->hash = groups_extend_route(route->hash, point % POINT_LIMIT);
        route->count = i + 1;
        if (point & POINT_IS_LAST)
            return i > 0;
    }
    return false;
}

static inline bool follows(const struct route *route, uint32_t count,
                           const struct point_record *first)
{
    for (uint32_t i = 0; i < count; i++)
        if (site_of(first + i) != route->sites[i] ||
            (route->keyed >> i & 1 && first[i].key != first->key))
            return false;
    return true;
}

static inline heap_ref group_of(const struct join *join, const struct route *route,
                                const struct point_record *first)
{
    struct group_key key = {.route_hash = route->hash,
                            .definition = (uint8_t)join_definition(site_function(route->sites[0]))};
    if (route->category < ROUTE_LIMIT) {
        key.category = first[route->category].by;
        key.category_kind =
            (uint8_t)join_category_kind(site_function(route->sites[route->category]), key.category);
        if (key.category_kind == CATEGORY_NONE)
            return 0;
    }
    return groups_find(join, key);
}

static inline int64_t segment_before(const struct join *join, const struct point_record *record)
{
    const int64_t time =
        (int64_t)((record->ticks - record[-1].ticks) << TIME_UNIT_SHIFT) - join->point_cost;
    return time < 0 ? 0 : time;
}

/* Returns false if the transaction is to be kept, as a slow one or a pick. */
static inline bool add(struct join *join, heap_ref ref, const struct point_record *first,
                       uint32_t count)
{
    struct fold *fold = join->fold;
    struct transaction_group *group = FOLD_AT(fold, transaction_group, ref);
    const heap_ref segments = group->segments;
    int64_t duration = 0;
    for (uint32_t i = 1; i < count; i++)
        duration += segment_before(join, first + i);
    if (duration > group->slow_threshold || group->count >= group->next_pick)
        return false;
    group->count++;
    for (uint32_t i = 1; count > 2 && i < count; i++)
        durations_add(fold, fold->heap, segments + i * (uint32_t)sizeof(struct segment_stats),
                      segment_before(join, first + i), 1);
    durations_add(fold, fold->heap, segments, duration, 1);
    return true;
}

static inline __attribute__((always_inline)) struct point_record *
join_along(struct join *join, const struct route *route, uint32_t count,
           struct point_record *record, const struct point_record *end, uint64_t ticks)
{
    const uint32_t first_point = site_function(route->sites[0]);
    const bool may_be_open = first_point & POINT_HAS_KEY && join_state(join)->open_count;
    heap_ref group = route->category < ROUTE_LIMIT ? 0 : group_of(join, route, record);
    for (;
         record + count <= end && follows(route, count, record) && record[count - 1].ticks <= ticks;
         record += count) {
        if (route->category < ROUTE_LIMIT)
            group = group_of(join, route, record);
        if (!group ||
            (may_be_open && open_table_find(join, join_definition(first_point), record->key)) ||
            !add(join, group, record, count))
            break;
        for (uint32_t i = 0; i < count; i++)
            record[i].site = 0;
    }
    return record;
}

struct point_record *whole_join(struct join *join, heap_ref queue, struct point_record *record,
                                const struct point_record *end, uint64_t ticks)
{
    struct route route;
    if (join->counter_count || !learn(&route, record, end))
        return record;
    struct point_record *next = route.count == 2
                                    ? join_along(join, &route, 2, record, end, ticks)
                                    : join_along(join, &route, route.count, record, end, ticks);
    FOLD_AT(join->fold, queue_state, queue)->hidden += (uint64_t)(next - record) * join->point_cost;
    return next;
}
