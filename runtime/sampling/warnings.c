#include "runtime/sampling/sampled_run.h"

#include <inttypes.h>

#define SLOW_DOWN "give a larger --period or a lower --frequency"

/* The kernel's accounts are coarse, so a smaller shortfall of sampled time means nothing. */
static const double notable_share = 0.2;
static const double notable_ns = 50e6;

static void warn_of_missing_time(struct sampled_run *run)
{
    const uint32_t modes = run->sampler->sampling.event.modes;
    const double sampled_ns = (double)run->sampler->tally.events;
    const double used_ns =
        (modes & COUNTER_USER ? run->user_ns : 0) + (modes & COUNTER_KERNEL ? run->system_ns : 0);
    if (used_ns - sampled_ns > notable_ns && used_ns - sampled_ns > notable_share * used_ns)
        ARRAY_PUSH(run->warnings,
                   xasprintf("the samples stand for only %.3f s of %.3f s: threads that end within "
                             "one period, and setuid programs, are not sampled",
                             sampled_ns / 1e9, used_ns / 1e9));
}

void sampled_run_add_warnings(struct sampled_run *run)
{
    const struct sampler *sampler = run->sampler;
    const struct counter_spec *event = &sampler->sampling.event;
    if (sampler->lost)
        ARRAY_PUSH(run->warnings,
                   xasprintf("%" PRIu64 " samples were lost, because the buffers were full, so "
                             "shares and names may be wrong; " SLOW_DOWN,
                             sampler->lost));
    if (sampler->throttles)
        ARRAY_PUSH(run->warnings,
                   xasprintf("the kernel paused sampling %" PRIu64 " times, because the rate "
                             "passed kernel.perf_event_max_sample_rate; " SLOW_DOWN,
                             sampler->throttles));
    if (sampler->missing_cpus)
        ARRAY_PUSH(run->warnings,
                   xasprintf("%" PRIu32
                             " CPUs do not have this event, and what ran there is missing",
                             sampler->missing_cpus));
    if (event->is_approximate)
        ARRAY_PUSH(run->warnings,
                   xasprintf("%s is approximate: the nearest generic event", event->name));
    if (counter_spec_is_clock(event) && !sampler->lost && !sampler->throttles)
        warn_of_missing_time(run);
}
