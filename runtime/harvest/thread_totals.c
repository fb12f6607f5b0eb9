#include "runtime/harvest/thread_totals.h"

#include "runtime/harvest/slow_call_reader.h"
#include "runtime/harvest/stored_durations.h"

#include <math.h>
#include <string.h>

enum {
    FEW_CPU_SAMPLES = 8
};

/* Times are in time units. */
struct function_totals {
    Stored__Function *row;
    enum probe_style style;
    struct duration_sum durations; /* its count is the weight of the timed calls */
    uint64_t recursive_calls;
    uint64_t open_ended_calls;
    bool is_paced;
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

struct node_row {
    heap_ref ref;
    uint32_t row; /* in the tree, from 1, or 0 if it has none */
};

/* NULL if the id stands for no function. */
static struct function_totals *totals_of(struct thread_totals *totals, uint32_t id)
{
    struct harvest *harvest = totals->harvest;
    if (id < harvest->totals_by_id.count && harvest->totals_by_id.items[id])
        return harvest->totals_by_id.items[id];
    const struct catalog_entry *entry = harvest_entry(harvest, id, NULL);
    if (!entry)
        return NULL;
    while (harvest->totals_by_id.count <= id)
        ARRAY_PUSH(harvest->totals_by_id, NULL);
    struct function_totals *added = xmalloc(sizeof *added);
    *added = (struct function_totals){.row = PROTO_NEW(&harvest->memory, function),
                                      .style = entry->style,
                                      .next = totals->functions};
    added->row->id = id;
    return harvest->totals_by_id.items[id] = totals->functions = added;
}

void thread_totals_add_count(struct thread_totals *totals, uint32_t function, uint64_t calls)
{
    struct function_totals *sums = totals_of(totals, function);
    if (sums)
        sums->row->calls += calls;
}

static void add_qualities(Stored__Function *row, const struct function_stats *stats)
{
    if (stats->flags & FUNCTION_CUT_SHORT)
        row->qualities |= STORED__QUALITY__CUT_SHORT;
    if (stats->flags & FUNCTION_SELF_ESTIMATED)
        row->qualities |= STORED__QUALITY__SELF_ESTIMATED;
    if (stats->recursive_sum || stats->recursive_calls)
        row->qualities |= STORED__QUALITY__RECURSIVE;
}

static bool add_stats(struct thread_totals *totals, const struct fold *fold,
                      const struct function_stats *stats)
{
    struct function_totals *sums = totals_of(totals, stats->function);
    if (!sums)
        return true;
    Stored__Function *row = sums->row;
    const uint64_t before = sums->durations.count;
    const bool is_whole = stored_durations_add(&sums->durations, fold, stats);
    const uint64_t weight = sums->durations.count - before;
    if (weight)
        row->timed += weight > stats->extra_weight ? weight - stats->extra_weight : 1;
    row->calls += sums->style == STYLE_RING ? 0 : stats->carried_calls;
    row->unwound += stats->unwound;
    row->unfinished += stats->unfinished;
    row->stray_returns += sums->style == STYLE_RING ? stats->stray_returns : 0;
    row->named = row->named ? row->named : slow_call_reader_read(totals->harvest, fold, stats);
    add_qualities(row, stats);
    /* After a reset, all of a paced function's calls may have passed untimed. */
    sums->is_timed |= !stats->pace.granted || stats->min != INT64_MAX || stats->open_ended_sum;
    sums->is_paced |= stats->pace.granted > 0;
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
    return COMPARE(((const struct node_row *)left)->ref, ((const struct node_row *)right)->ref);
}

/* `earlier` holds the nodes before this one, which is where its parent is. Returns its row. */
static uint32_t add_context(struct thread_totals *totals, const struct call_node *node,
                            const struct node_row *earlier, uint32_t count)
{
    struct obstack *memory = &totals->harvest->memory;
    Stored__Tree *tree = totals->thread->tree;
    if (!totals_of(totals, node->function) || (!node->parent && !node->calls && !node->self))
        return 0;
    const uint32_t row = (uint32_t)tree->n_parents + 1;
    const struct node_row key = {.ref = node->parent};
    const struct node_row *parent = bsearch(&key, earlier, count, sizeof key, compare_refs);
    PROTO_PUSH(memory, tree, parents,
               !parent       ? TREE_UNKEPT_PARENT
               : parent->row ? TREE_UNKEPT_PARENT + row - parent->row
                             : TREE_NO_PARENT);
    PROTO_PUSH(memory, tree, functions, node->function);
    PROTO_PUSH(memory, tree, calls, node->calls);
    PROTO_PUSH(memory, tree, self_sixteenths, node->self);
    while (node->sum && tree->n_sums < row)
        PROTO_PUSH(memory, tree, sums, 0);
    if (node->sum)
        tree->sums[row - 1] = node->sum;
    return row;
}

static void add_tree(struct thread_totals *totals, const struct fold *fold,
                     const address_array *newest_first)
{
    if (!totals->thread->tree)
        totals->thread->tree = PROTO_NEW(&totals->harvest->memory, tree);
    struct node_row *nodes = xcalloc(newest_first->count + 1, sizeof *nodes);
    for (uint32_t i = 0; i < newest_first->count; i++) {
        nodes[i].ref = newest_first->items[newest_first->count - 1 - i];
        nodes[i].row = add_context(totals, FOLD_AT(fold, call_node, nodes[i].ref), nodes, i);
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
        if (sums) {
            sums->self += (double)node->self;
            sums->row->sum += node->sum;
            sums->row->calls += sums->style == STYLE_RING ? node->calls : 0;
        }
        ARRAY_PUSH(refs, ref);
        limit = ref;
        ref = node->next;
    }
    if (totals->harvest->sink->wants_tree)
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

/* A timed call's duration covers the recursive calls inside it, timed or not. So the time per call
 * is the durations over all the calls that they cover, and no recursion is counted twice. */
static double paced_total(const struct thread_totals *totals, const struct function_totals *sums)
{
    const double covered = (double)sums->durations.count + (double)sums->recursive_calls;
    const double total = sums->sum * (double)(sums->row->calls - sums->open_ended_calls) / covered;
    /* Too few CPU samples fall into a timed call to tell the stubs' share of this function. */
    const double without_stubs = total - fmax(total - sums->self, 0) * totals->stub_share;
    const double measured = sums->outermost_paced + sums->open_ended + sums->long_callees;
    return fmax(without_stubs, measured - fmin(sums->overhead_inside, measured / 2));
}

static void estimate_times(const struct thread_totals *totals, const struct function_totals *sums)
{
    const double measured = sums->outermost + sums->open_ended;
    const bool is_paced =
        sums->is_paced && sums->durations.count && sums->row->calls > sums->open_ended_calls;
    const double overhead = fmin(sums->overhead_inside, fmax(measured / 2, 0));
    const double total = is_paced ? paced_total(totals, sums) : measured - overhead;
    /* One CPU sample is far more than most functions ever run. */
    const bool is_self_coarse =
        sums->self < FEW_CPU_SAMPLES * totals->cpu_sample_period || !is_paced;
    Stored__Function *row = sums->row;
    if (is_paced)
        row->qualities |= STORED__QUALITY__PACED;
    if (is_paced || overhead > 0)
        row->qualities |= STORED__QUALITY__TOTAL_ESTIMATED;
    row->overhead = ticks_of(is_paced ? 0 : overhead);
    row->total = ticks_of(total);
    row->self = ticks_of(is_self_coarse || totals->cpu_sample_period == 0 ? fmin(sums->self, total)
                                                                          : sums->self);
}

static void commit_function(const struct thread_totals *totals, struct function_totals *sums)
{
    Stored__Function *row = sums->row;
    row->total = row->self = NAN;
    if (sums->is_timed)
        estimate_times(totals, sums);
    /* A copy of a running thread's heap may have a call's time without its count. */
    if (sums->style == STYLE_RING && sums->durations.count > row->calls)
        row->calls = sums->durations.count;
    row->durations = stored_durations_finish(&totals->harvest->memory, &sums->durations);
    PROTO_PUSH(&totals->harvest->memory, totals->thread, functions, row);
}

void thread_totals_commit(struct thread_totals *totals)
{
    struct function_totals *sums = totals->functions;
    while (sums) {
        struct function_totals *next = sums->next;
        totals->harvest->totals_by_id.items[sums->row->id] = NULL;
        commit_function(totals, sums);
        free(sums);
        sums = next;
    }
}
