#include "runtime/harvest/thread_totals.h"

#include "runtime/harvest/stored_durations.h"

#include <math.h>

enum {
    FEW_CPU_SAMPLES = 8
};

/* Times are in time units. */
struct function_totals {
    uint32_t id;
    enum probe_style style;
    struct profile_function *function; /* NULL if the id stands for none */
    uint64_t calls;
    uint64_t weight; /* of the timed calls */
    uint64_t recursive_calls;
    uint64_t open_ended_calls;
    bool is_sampled;
    bool is_timed;
    double sum;
    double outermost;
    double outermost_paced;
    double long_callees;
    double open_ended;
    double overhead_inside;
    double self;
    struct function_totals *next;
};

/* Of the one thread that is being read. Only the pages that are used take memory. */
static struct function_totals *by_id[FUNCTION_ID_LIMIT];

struct node_context {
    heap_ref ref;
    struct profile_context *context;
};

static struct function_totals *totals_of(struct thread_totals *totals, uint32_t id)
{
    /* Ids beyond the limit come from a damaged file, and stand for nothing. */
    id = id < FUNCTION_ID_LIMIT ? id : FUNCTION_ID_NONE;
    struct function_totals *found = by_id[id];
    if (!found) {
        found = by_id[id] = xcalloc(1, sizeof *found);
        found->id = id;
        found->function = source_function(totals->source, id, &found->style);
        found->next = totals->functions;
        totals->functions = found;
    }
    return found;
}

void thread_totals_add_count(struct thread_totals *totals, uint32_t function, uint64_t calls)
{
    totals_of(totals, function)->calls += calls;
}

static bool add_durations(const struct source *source, const struct fold *fold,
                          const struct function_stats *stats, enum probe_style style,
                          struct profile_function *function)
{
    struct distribution *durations = &function->durations;
    const uint64_t before = durations->count;
    const bool is_whole = stored_durations_add(fold, stats, source->ns_per_tick, durations);
    const uint64_t weight = durations->count - before;
    if (weight)
        function->timed += weight > stats->extra_weight ? weight - stats->extra_weight : 1;
    function->unwound += stats->unwound;
    function->unfinished += stats->unfinished;
    function->stray_returns += style == STYLE_RING ? stats->stray_returns : 0;
    function->has_cut_durations |= (stats->flags & FUNCTION_CUT_SHORT) != 0;
    function->is_self_estimated |= (stats->flags & FUNCTION_SELF_ESTIMATED) != 0;
    function->is_recursive |= stats->recursive_sum || stats->recursive_calls;
    return is_whole;
}

static bool add_stats(struct thread_totals *totals, const struct fold *fold,
                      const struct function_stats *stats)
{
    const struct source *source = totals->source;
    struct function_totals *sums = totals_of(totals, stats->function);
    struct profile_function *function = sums->function;
    if (!function)
        return true;
    const uint64_t before = function->durations.count;
    const bool is_whole = add_durations(source, fold, stats, sums->style, function);
    if (source->part)
        add_durations(source, fold, stats, sums->style, profile_share_of(source->part, function));
    sums->calls += sums->style == STYLE_RING ? 0 : stats->carried_calls;
    /* After a reset, all of a sampled function's calls may have passed untimed. */
    sums->is_timed |= !stats->pace.granted || stats->min != INT64_MAX || stats->open_ended_sum;
    sums->is_sampled |= stats->pace.granted > 0;
    sums->weight += function->durations.count - before;
    sums->open_ended_calls += stats->unwound + stats->unfinished;
    sums->outermost += (double)(stats->sum - stats->recursive_sum);
    sums->sum += (double)stats->sum;
    sums->recursive_calls += stats->recursive_calls;
    sums->outermost_paced += (double)stats->outermost_paced;
    sums->overhead_inside += (double)stats->overhead_inside;
    sums->long_callees += (double)stats->long_callees;
    sums->open_ended += (double)stats->open_ended_sum;
    return is_whole;
}

static int compare_refs(const void *left, const void *right)
{
    return COMPARE(((const struct node_context *)left)->ref,
                   ((const struct node_context *)right)->ref);
}

/* `earlier` holds the nodes before this one, which is where its parent is. */
static struct profile_context *context_of(struct thread_totals *totals,
                                          const struct call_node *node,
                                          const struct node_context *earlier, uint32_t count)
{
    struct profile *profile = totals->source->profile;
    struct profile_function *function = totals_of(totals, node->function)->function;
    if (!function || (!node->parent && !node->calls && !node->self))
        return NULL;
    const struct node_context key = {.ref = node->parent};
    const struct node_context *parent = bsearch(&key, earlier, count, sizeof key, compare_refs);
    const struct profile_context *above =
        parent ? parent->context : profile_context_of(profile, (struct context_key){0});
    struct profile_context *context =
        profile_context_of(profile, (struct context_key){above, function});
    context->calls += node->calls;
    context->sum += node->sum;
    context->self_ns += source_ns(totals->source, (double)node->self);
    return context;
}

static void add_tree(struct thread_totals *totals, const struct fold *fold,
                     const address_array *newest_first)
{
    struct node_context *nodes = xcalloc(newest_first->count + 1, sizeof *nodes);
    for (uint32_t i = 0; i < newest_first->count; i++) {
        nodes[i].ref = newest_first->items[newest_first->count - 1 - i];
        nodes[i].context = context_of(totals, FOLD_AT(fold, call_node, nodes[i].ref), nodes, i);
    }
    free(nodes);
}

/* Lists run from the newest object to the oldest, so each reference is below the one before. */
static bool add_nodes(struct thread_totals *totals, const struct fold *fold)
{
    address_array refs = {0};
    heap_ref ref = fold->state->nodes;
    for (heap_ref limit = UINT32_MAX;
         ref < limit && fold_holds(fold, ref, sizeof(struct call_node));) {
        const struct call_node *node = FOLD_AT(fold, call_node, ref);
        struct function_totals *sums = totals_of(totals, node->function);
        sums->self += (double)node->self;
        if (sums->function)
            sums->function->sum += node->sum;
        if (sums->style == STYLE_RING)
            sums->calls += node->calls;
        ARRAY_PUSH(refs, ref);
        limit = ref;
        ref = node->next;
    }
    if (totals->source->profile->wants_tree)
        add_tree(totals, fold, &refs);
    free(refs.items);
    return ref == 0;
}

bool thread_totals_add_fold(struct thread_totals *totals, const struct fold *fold)
{
    if (fold->state->cpu_samples) {
        totals->stub_share = (double)fold->state->stub_samples / (double)fold->state->cpu_samples;
        totals->cpu_sample_period = (double)fold->state->cpu_sample_period;
    }
    bool is_whole = true;
    heap_ref ref = fold->state->stats;
    for (heap_ref limit = UINT32_MAX;
         ref < limit && fold_holds(fold, ref, sizeof(struct function_stats));) {
        is_whole &= add_stats(totals, fold, FOLD_AT(fold, function_stats, ref));
        limit = ref;
        ref = FOLD_AT(fold, function_stats, ref)->next;
    }
    return add_nodes(totals, fold) && is_whole && ref == 0;
}

static void add_time(double *sum, double ns)
{
    if (!isnan(ns))
        *sum = isnan(*sum) ? ns : *sum + ns;
}

/* A timed call's duration covers the recursive calls inside it, timed or not. So the time per call
 * is the durations over all the calls that they cover, and no recursion is counted twice. */
static double sampled_total(const struct thread_totals *totals, const struct function_totals *sums)
{
    const double covered = (double)sums->weight + (double)sums->recursive_calls;
    const double total = sums->sum * (double)(sums->calls - sums->open_ended_calls) / covered;
    /* Too few CPU samples fall into a sampled call to tell the stubs' share of this function. */
    const double without_stubs = total - fmax(total - sums->self, 0) * totals->stub_share;
    const double measured = sums->outermost_paced + sums->open_ended + sums->long_callees;
    return fmax(without_stubs, measured - fmin(sums->overhead_inside, measured / 2));
}

static void estimate_times(const struct thread_totals *totals, const struct function_totals *sums,
                           struct profile_function *function)
{
    const double measured = sums->outermost + sums->open_ended;
    const bool is_sampled =
        sums->is_sampled && sums->weight && sums->calls > sums->open_ended_calls;
    const double overhead = fmin(sums->overhead_inside, fmax(measured / 2, 0));
    const double total = is_sampled ? sampled_total(totals, sums) : measured - overhead;
    /* One CPU sample is far more than most functions ever run. */
    const bool is_self_coarse =
        sums->self < FEW_CPU_SAMPLES * totals->cpu_sample_period || !is_sampled;
    function->is_estimated |= is_sampled;
    function->is_total_estimated |= is_sampled || overhead > 0;
    function->overhead_ns += source_ns(totals->source, is_sampled ? 0 : overhead);
    add_time(&function->total_ns, source_ns(totals->source, total));
    add_time(&function->self_ns,
             source_ns(totals->source, is_self_coarse || totals->cpu_sample_period == 0
                                           ? fmin(sums->self, total)
                                           : sums->self));
}

static void add_thread(struct profile_function *function, const struct profile_function *thread)
{
    function->calls += thread->calls;
    function->is_estimated |= thread->is_estimated;
    function->is_total_estimated |= thread->is_total_estimated;
    function->overhead_ns += thread->overhead_ns;
    add_time(&function->total_ns, thread->total_ns);
    add_time(&function->self_ns, thread->self_ns);
}

static void commit_function(const struct thread_totals *totals, const struct function_totals *sums)
{
    const struct source *source = totals->source;
    /* A copy of a running thread's heap may have a call's time without its count. */
    const bool is_torn = sums->style == STYLE_RING && sums->weight > sums->calls;
    struct profile_function thread = {
        .calls = is_torn ? sums->weight : sums->calls, .total_ns = NAN, .self_ns = NAN};
    if (sums->is_timed)
        estimate_times(totals, sums, &thread);
    add_thread(sums->function, &thread);
    if (source->part)
        add_thread(profile_share_of(source->part, sums->function), &thread);
    profile_add_to_spread(source->profile, sums->function,
                          (double[]){[SPREAD_CALLS] = (double)thread.calls,
                                     [SPREAD_TOTAL] = thread.total_ns,
                                     [SPREAD_SELF] = thread.self_ns});
}

void thread_totals_commit(struct thread_totals *totals)
{
    struct function_totals *sums = totals->functions;
    while (sums) {
        struct function_totals *next = sums->next;
        by_id[sums->id] = NULL;
        if (sums->function)
            commit_function(totals, sums);
        free(sums);
        sums = next;
    }
}
