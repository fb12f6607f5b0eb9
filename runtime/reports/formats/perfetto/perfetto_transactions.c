#include "runtime/reports/formats/perfetto/perfetto_transactions.h"

#include <math.h>

struct kept {
    const struct profile_transaction *transaction;
    const struct profile_category *category;
    const struct profile_route *route;
    const struct transaction_instance *instance;
    uint64_t origin_ns; /* what its steps' times are counted from */
};

typedef ARRAY_OF(struct kept) kept_array;

struct hit {
    const struct kept *kept;
    uint32_t step;
};

struct lane {
    const struct kept *latest;
    uint64_t track;
};

bool perfetto_has_transactions(const struct profile *profile)
{
    ARRAY_EACH (transaction, profile->transactions)
        if ((*transaction)->overall->durations.count)
            return true;
    return false;
}

static uint64_t time_of(const struct kept *kept, uint32_t step)
{
    return kept->instance->steps[step].at_ns - kept->origin_ns;
}

static uint64_t end_of(const struct kept *kept)
{
    return time_of(kept, kept->route->point_count - 1);
}

static void add_route(kept_array *all, struct kept kept, bool uses_machine_time)
{
    const instance_array *slowest = &kept.route->slowest;
    const double least_slow_ns = slowest->count ? slowest->items[slowest->count - 1].ns : INFINITY;
    const instance_array *const lists[] = {slowest, &kept.route->picks};
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        ARRAY_EACH (instance, *lists[i]) {
            bool is_repeat = lists[i] != slowest && instance->ns > least_slow_ns;
            if (lists[i] != slowest && instance->ns == least_slow_ns)
                ARRAY_EACH (slow, *slowest)
                    is_repeat |= slow->steps->at_ns == instance->steps->at_ns;
            kept.instance = instance;
            kept.origin_ns = uses_machine_time ? 0
                                               : instance->steps->at_ns -
                                                     (uint64_t)llround(fmax(instance->at_ns, 0));
            if (!is_repeat)
                ARRAY_PUSH(*all, kept);
        }
    }
}

static int compare_kept(const void *left_item, const void *right_item)
{
    const struct kept *left = left_item;
    const struct kept *right = right_item;
    int order = COMPARE(left->instance->pid, right->instance->pid);
    order = order ? order : strcmp(left->transaction->name, right->transaction->name);
    return order ? order : COMPARE(time_of(left, 0), time_of(right, 0));
}

static void write_slices(struct perfetto_writer *writer, uint64_t track, const struct kept *kept)
{
    const struct transaction_instance *instance = kept->instance;
    const struct call_value values[] = {
        {"category", kept->category->name != NULL, .text = kept->category->name},
        {"key", instance->has_key, .number = instance->key}};
    perfetto_begin_slice(writer, track, kept->transaction->name,
                         &(struct traced_call){.start_ns = time_of(kept, 0),
                                               .ns = instance->ns,
                                               .value_count = COUNT_OF(values),
                                               .values = values});
    for (uint32_t i = 1; i < kept->route->point_count; i++) {
        char *name = concat(transaction_step_label(kept->transaction, kept->route, i - 1), " > ",
                            transaction_step_label(kept->transaction, kept->route, i), NULL);
        perfetto_begin_slice(
            writer, track, name,
            &(struct traced_call){.start_ns = time_of(kept, i - 1), .ns = instance->steps[i].ns});
        perfetto_end_slice(writer, track, time_of(kept, i));
        free(name);
    }
    perfetto_end_slice(writer, track, end_of(kept));
}

/* Those that overlap need a track each. */
static void write_lanes(struct perfetto_writer *writer, const kept_array *all)
{
    ARRAY_OF(struct lane) lanes = {0};
    ARRAY_EACH (kept, *all) {
        if (kept > all->items && (kept[-1].transaction != kept->transaction ||
                                  kept[-1].instance->pid != kept->instance->pid))
            lanes.count = 0;
        uint32_t index = 0;
        while (index < lanes.count && end_of(lanes.items[index].latest) > time_of(kept, 0))
            index++;
        if (index == lanes.count)
            ARRAY_PUSH(lanes, (struct lane){.track = perfetto_add_track(writer, kept->instance->pid,
                                                                        kept->transaction->name)});
        lanes.items[index].latest = kept;
        write_slices(writer, lanes.items[index].track, kept);
    }
    free(lanes.items);
}

static struct traced_thread thread_of(const struct hit *hit)
{
    return (struct traced_thread){.pid = hit->kept->instance->pid,
                                  .tid = hit->kept->instance->steps[hit->step].tid};
}

static int compare_threads(const struct hit *left, const struct hit *right)
{
    const int order = COMPARE(thread_of(left).pid, thread_of(right).pid);
    return order ? order : COMPARE(thread_of(left).tid, thread_of(right).tid);
}

static int compare_hits(const void *left_item, const void *right_item)
{
    const struct hit *left = left_item;
    const struct hit *right = right_item;
    int order = compare_threads(left, right);
    order =
        order ? order : COMPARE(time_of(left->kept, left->step), time_of(right->kept, right->step));
    return order ? order : COMPARE(left->step, right->step);
}

static void write_points(struct perfetto_writer *writer, const struct profile *profile,
                         const kept_array *all)
{
    ARRAY_OF(struct hit) hits = {0};
    ARRAY_EACH (kept, *all)
        for (uint32_t i = 0; i < kept->route->point_count; i++)
            ARRAY_PUSH(hits, (struct hit){kept, i});
    ARRAY_SORT(hits, compare_hits);
    ARRAY_EACH (hit, hits) {
        const struct kept *kept = hit->kept;
        if (hit == hits.items || compare_threads(hit - 1, hit)) {
            struct traced_thread thread = thread_of(hit);
            thread.command = profile_command_of(profile, thread.pid);
            perfetto_begin_thread(writer, &thread);
        }
        perfetto_write_instant(writer,
                               transaction_step_label(kept->transaction, kept->route, hit->step),
                               time_of(kept, hit->step), (uint64_t)(kept - all->items) + 1,
                               hit->step + 1 == kept->route->point_count);
    }
    free(hits.items);
}

void perfetto_write_transactions(struct perfetto_writer *writer, const struct profile *profile,
                                 bool uses_machine_time)
{
    kept_array all = {0};
    ARRAY_EACH (transaction, profile->transactions)
        ARRAY_EACH (category, (*transaction)->categories)
            ARRAY_EACH (route, (*category)->routes)
                add_route(&all, (struct kept){*transaction, *category, .route = *route},
                          uses_machine_time);
    ARRAY_SORT(all, compare_kept);
    write_points(writer, profile, &all);
    write_lanes(writer, &all);
    free(all.items);
}
