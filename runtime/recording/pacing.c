#include "runtime/recording/pacing.h"

/* Spans are in ticks. They need no accuracy, so any clock from 1 to 5 GHz will do. */
#define TICKS(count) ((int64_t)(count) << TIME_UNIT_SHIFT)

static const int64_t first_credit = TICKS(5000000);
static const int64_t window_length = TICKS(500000);
static const int64_t least_spacing = TICKS(256);
static const int64_t largest_spacing = TICKS(1 << 26);
/* Timing a call this long costs about 1% of it. */
static const int64_t long_call = TICKS(16384);

enum {
    BUDGET_PERCENT = 4,
    WARM_UP_CALLS = 16,
    /* Bounds how long a function can go unobserved after its behaviour changes. */
    PERIOD_LIMIT = 1024,
};

void pacer_begin(struct pacer *pacer, uint64_t seed)
{
    *pacer = (struct pacer){.credit = first_credit, .random = seed | 1};
}

void pacer_charge(struct pacer *pacer, int64_t now, int64_t cost)
{
    if (!pacer->window_start)
        pacer->window_start = now;
    pacer->window_cost += cost;
    const int64_t elapsed = now - pacer->window_start;
    if (elapsed < window_length && pacer->window_cost < window_length / 8)
        return;

    const int64_t allowed = elapsed / 100 * BUDGET_PERCENT;
    pacer->credit += allowed - pacer->window_cost;
    if (pacer->credit > first_credit)
        pacer->credit = first_credit;
    if (pacer->credit < 0) {
        pacer->credit = 0;
        if (pacer->spacing < largest_spacing)
            pacer->spacing = pacer->spacing ? pacer->spacing * 2 : least_spacing;
    } else if (pacer->window_cost < allowed / 2) {
        pacer->spacing = pacer->spacing > least_spacing ? pacer->spacing / 2 : 0;
    }
    pacer->window_start = now;
    pacer->window_cost = 0;
}

static uint32_t random_below(struct pacer *pacer, uint32_t bound)
{
    pacer->random = pacer->random * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (uint32_t)((pacer->random >> 32) * bound >> 32);
}

static uint32_t choose_period(const struct pacer *pacer, const struct function_stats *stats,
                              const struct call_frame *frame)
{
    const struct pace *pace = &stats->pace;
    const bool is_long = pace->typical_duration >= long_call ||
                         stats->sum - stats->recursive_sum >=
                             (int128)long_call * (int64_t)(pace->samples + pace->granted);
    if (!pacer->spacing || pace->samples < WARM_UP_CALLS || is_long)
        return 1;
    /* It grows slowly, so that a short burst does not hide the calls that come long after. */
    const int64_t limit = pace->period < PERIOD_LIMIT / 2 ? 2 * pace->period : PERIOD_LIMIT;
    const int64_t period =
        frame->window > 0 ? pacer->spacing * frame->weight / frame->window : limit;
    return (uint32_t)(period < 1 ? 1 : period > limit ? limit : period);
}

uint32_t pacer_sample(struct pacer *pacer, struct fold *fold, struct call_frame *frame)
{
    struct function_stats *stats = fold_stats_of(fold, frame->node);
    struct pace *pace = &stats->pace;
    frame->flags |= FRAME_PACED;
    frame->weight = pace->skipping + 1;
    frame->window = frame->start - pace->sampled_at;
    if (pace->skipping) {
        FOLD_AT(fold, call_node, frame->node)->calls += pace->skipping;
        frame_count_inside(frame - 1, pace->skipping);
    }
    pace->sampled_at = frame->start;
    pace->samples++;
    pace->period = choose_period(pacer, stats, frame);
    /* Random, so that it cannot fall into step with a pattern in the program. */
    pace->skipping = random_below(pacer, 2 * pace->period - 1);
    pace->granted += pace->skipping;
    return pace->skipping;
}
