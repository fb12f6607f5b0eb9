#include "runtime/model/comparison/comparison_waiting.h"

/* Start-up and a busy core change a process's CPU time too. */
static const double cpu_slack_ns = 2e6;
static const double largest_wait = 8;
/* Busy neighbours share the caches and the core, which slows the code while it runs too. */
static const double largest_sharing = 1.35;
static const double slice_ns = 3e6;
static const double blocking_factor = 4;
/* The CPU time that is seen to be added is what is left after the margins for noise. */
static const double computed_factor = 4;

double change_added_ns(const struct change *change)
{
    return (distribution_mean(&change->to->durations) -
            distribution_mean(&change->from->durations)) *
           (double)change->to->count;
}

double change_overlap(const struct change *change)
{
    const double span_ns =
        change->may_overlap ? change->backdrop->to.elapsed_ns : change->to->total;
    return fmax(distribution_mean(&change->to->durations) * (double)change->to->count / span_ns, 1);
}

/* What threads other than the main one waited is not kept. It is bounded by how often they were
 * preempted, and is not the cause if the CPU time has grown too. */
static double guess_waiting_ns(const struct change *change)
{
    const struct backdrop *backdrop = change->backdrop;
    const double stalls_ns = stall_ns / sqrt(fewer_calls(change));
    if (isnan(backdrop->to.running_ns + backdrop->from.running_ns))
        return (backdrop->crowding - 1) * change->from->total + stalls_ns;
    const double preempted_ns = backdrop->to.waiting_ns + backdrop->to.preemptions * stall_ns;
    const double computed_ns = backdrop->to.running_ns - cpu_slack_ns -
                               backdrop->sharing * machine_factor * backdrop->from.running_ns;
    return fmin(fmin(preempted_ns * change_overlap(change) + stalls_ns,
                     fmax(change_added_ns(change) -
                              computed_factor * change_overlap(change) * fmax(computed_ns, 0),
                          0)),
                largest_wait * change->from->total);
}

/* A hypervisor takes the CPU from calls that compute, and the scheduler does not see it. */
static double stolen_ns(const struct change *change)
{
    const struct backdrop *backdrop = change->backdrop;
    const double seen_ns = fmax(backdrop->to.running_ns - backdrop->from.running_ns, 0) +
                           fmax(backdrop->to.waiting_ns - backdrop->from.waiting_ns, 0);
    return backdrop->from.running_ns > change->from->total / 2
               ? fmin(fmax(change_added_ns(change) / change_overlap(change) - seen_ns, 0),
                      2 * stall_ns)
               : 0;
}

double change_waiting_ns(const struct change *change)
{
    const struct cpu_use *use = &change->backdrop->to;
    const double known_ns = fmin(use->waiting_ns + stolen_ns(change), change->to->off_cpu);
    return (use->has_every_wait ? known_ns * change_overlap(change) : guess_waiting_ns(change)) /
           (double)change->to->count;
}

double change_unhindered_mean_ns(const struct change *change)
{
    const struct measurement *from = change->from;
    const struct cpu_use *use = &change->backdrop->from;
    const double off_cpu_ns = isnan(from->off_cpu) ? from->total - use->running_ns : from->off_cpu;
    const bool is_known =
        !change->may_overlap && use->has_every_wait && change->backdrop->to.has_every_wait;
    return distribution_mean(&from->durations) -
           (is_known ? fmin(fmax(off_cpu_ns, 0), use->waiting_ns) / (double)from->count : 0);
}

bool change_may_have_waited(const struct change *change, double percent)
{
    const double ns = percentile_of(change->to, percent);
    return ns > long_call_ns || (!change->backdrop->to.has_every_wait &&
                                 ns > blocking_factor * percentile_of(change->from, percent) &&
                                 ns < change->from->durations.max);
}

/* How crowded the CPUs were, from 0 for not at all to 1 for a whole neighbour or more. */
static double neighbours_of(const struct cpu_use *use)
{
    const double waiting_ns = use->has_every_wait ? use->waiting_ns : use->preemptions * slice_ns;
    return fmin(fmax(waiting_ns / use->running_ns, 0), 1);
}

double comparison_sharing(const struct comparison *comparison, enum side side)
{
    const double more =
        neighbours_of(&comparison->cpu_uses[side]) -
        neighbours_of(&comparison->cpu_uses[side == SIDE_NEW ? SIDE_BASE : SIDE_NEW]);
    return 1 + (largest_sharing - 1) * fmax(more, 0);
}
