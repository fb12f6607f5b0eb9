#include "runtime/inside/record/calibration.h"

#include "runtime/inside/record/lane.h"
#include "runtime/inside/record/store.h"
#include "runtime/inside/system/clock.h"

enum {
    BATCHES = 7,
    RING_BATCH_CALLS = RING_RECORDS / 2,
    DIRECT_BATCH_CALLS = 32,
};

/* The cost of a call, in time units. */
struct measurement {
    int64_t whole;
    int64_t unaccounted; /* what the thread's clock did not already stand still for */
};

static int64_t median(int64_t values[BATCHES])
{
    for (int i = 1; i < BATCHES; i++) {
        for (int j = i; j > 0 && values[j] < values[j - 1]; j--) {
            const int64_t swapped = values[j];
            values[j] = values[j - 1];
            values[j - 1] = swapped;
        }
    }
    return values[BATCHES / 2];
}

static struct measurement measure(const struct lane *lane, empty_function function, int calls)
{
    const enum clock_source source = store_header()->clock_source;
    int64_t whole[BATCHES];
    int64_t unaccounted[BATCHES];
    for (int batch = 0; batch < BATCHES; batch++) {
        const int64_t bias = lane->fold.state->bias;
        const uint64_t before = clock_ticks(source);
        const uint64_t start = clock_ticks(source);
        for (int call = 0; call < calls; call++)
            function();
        const uint64_t ticks = clock_ticks(source) - start - (start - before);
        whole[batch] = (int64_t)(ticks << TIME_UNIT_SHIFT);
        unaccounted[batch] = whole[batch] - (lane->fold.state->bias - bias);
    }
    return (struct measurement){median(whole) / calls, median(unaccounted) / calls};
}

static uint32_t added_cost(int64_t probed, int64_t bare)
{
    return probed > bare ? (uint32_t)(probed - bare) : 0;
}

/* Without the TSC, points take the slow path, which notes how long it took. */
static int64_t measure_points(struct lane *lane, empty_function function)
{
    static struct point_chunk chunk;
    _Static_assert(2 * BATCHES * DIRECT_BATCH_CALLS <= POINT_CHUNK_RECORDS, "they all fit");
    if (!store_header()->settings.has_points || store_header()->clock_source != CLOCK_SOURCE_TSC)
        return 0;
    point_queue_lend(lane, &chunk);
    const int64_t cost = measure(lane, function, DIRECT_BATCH_CALLS).whole;
    point_queue_lend(lane, NULL);
    return cost;
}

bool calibration_run(const empty_function functions[CALIBRATION_PROBES], bool is_for_named)
{
    struct lane *lane = lane_attach();
    if (!lane)
        return false;
    const int64_t bare = measure(lane, functions[CALIBRATION_BARE], RING_BATCH_CALLS).whole;
    const struct measurement direct =
        measure(lane, functions[CALIBRATION_DIRECT], DIRECT_BATCH_CALLS);
    const bool has_ring = store_header()->clock_source == CLOCK_SOURCE_TSC;
    struct counter_slot *slot = lane_counter(lane, FUNCTION_ID_NONE);
    if (slot)
        slot->patience = QUIET_TICKS;
    const struct measurement ring =
        has_ring ? measure(lane, functions[is_for_named ? CALIBRATION_NAMED : CALIBRATION_RING],
                           RING_BATCH_CALLS)
                 : direct;
    const struct measurement counted =
        measure(lane, functions[CALIBRATION_COUNTED], RING_BATCH_CALLS);
    const int64_t points = measure_points(lane, functions[CALIBRATION_POINTS]);
    /* What is still in the ring must be folded at the costs that it was recorded with. */
    functions[CALIBRATION_DIRECT]();
    store_header()->costs = (struct probe_costs){
        .ring_event = added_cost(ring.unaccounted, bare) / 2,
        .direct_event = added_cost(direct.unaccounted, bare) / 2,
        .timed_call = added_cost(ring.whole, bare),
        .counted_call = added_cost(counted.whole, bare),
        .point = added_cost(points, bare) / 2,
    };
    lane->front.quiet_until = 0;
    lane->fold.ring_event_cost = store_header()->costs.ring_event;
    return true;
}
