#include "runtime/inside/fold/call_tree.h"

#include "runtime/inside/fold/named_calls.h"
#include "runtime/inside/system/syscall.h"

enum {
    FIRST_BUCKET_COUNT = 64,
    ROOT_FUNCTION = FUNCTION_ID_LIMIT,
};

heap_ref fold_allocate(struct fold *fold, uint32_t size)
{
    const uint64_t start = round_up(fold->state->heap_used | 1, HEAP_ALIGNMENT);
    const uint64_t end = start + size;
    if (end > INT32_MAX || (end > fold->heap_size && !fold->grow(fold, (uint32_t)end)))
        return 0;
    fold->state->heap_used = (uint32_t)end;
    signal_fence(); /* nothing may refer to memory that is not yet counted as used */
    return (heap_ref)start;
}

static heap_ref *bucket_of(const struct fold *fold, heap_ref parent, uint32_t function)
{
    const uint64_t hash = ((uint64_t)parent << 32 | function) * UINT64_C(0x9e3779b97f4a7c15) >> 40;
    heap_ref *buckets = (heap_ref *)(void *)(fold->heap + fold->state->buckets);
    return &buckets[hash & fold->state->bucket_mask];
}

static void index_node(struct fold *fold, heap_ref ref)
{
    struct call_node *node = FOLD_AT(fold, call_node, ref);
    heap_ref *bucket = bucket_of(fold, node->parent, node->function);
    node->next_in_bucket = *bucket;
    signal_fence();
    *bucket = ref;
}

/* A failure only leaves the chains longer. */
static void rehash(struct fold *fold, uint32_t bucket_count)
{
    const heap_ref buckets = fold_allocate(fold, bucket_count * (uint32_t)sizeof(heap_ref));
    if (!buckets)
        return;
    fold->state->buckets = buckets;
    signal_fence(); /* the old mask is safe on the new table, but not the other way round */
    fold->state->bucket_mask = bucket_count - 1;
    for (heap_ref ref = fold->state->nodes; ref; ref = FOLD_AT(fold, call_node, ref)->next)
        index_node(fold, ref);
}

static heap_ref find_node(const struct fold *fold, heap_ref parent, uint32_t function)
{
    heap_ref ref = *bucket_of(fold, parent, function);
    while (ref) {
        const struct call_node *node = FOLD_AT(fold, call_node, ref);
        if (node->function == function && node->parent == parent)
            break;
        ref = node->next_in_bucket;
    }
    return ref;
}

static heap_ref add_node(struct fold *fold, heap_ref parent, uint32_t function, heap_ref stats)
{
    struct fold_state *state = fold->state;
    if (state->node_count > state->bucket_mask)
        rehash(fold, (state->bucket_mask + 1) * 4);
    const heap_ref ref = fold_allocate(fold, sizeof(struct call_node));
    if (!ref)
        return 0;
    *FOLD_AT(fold, call_node, ref) = (struct call_node){
        .function = function,
        .stats = stats,
        .last_child = ref, /* so that direct recursion, and the first lookup, need no test */
        .parent = parent,
        .next = state->nodes,
        .depth = parent ? FOLD_AT(fold, call_node, parent)->depth + 1 : CALL_TREE_DEPTH_LIMIT,
    };
    signal_fence();
    state->nodes = ref;
    state->node_count++;
    index_node(fold, ref);
    return ref;
}

heap_ref call_tree_begin(struct fold *fold)
{
    rehash(fold, FIRST_BUCKET_COUNT);
    if (!fold->state->buckets)
        return 0;
    const heap_ref root = call_tree_home(fold, ROOT_FUNCTION);
    if (root)
        FOLD_AT(fold, call_node, root)->depth = 0;
    return root;
}

heap_ref call_tree_home(struct fold *fold, uint32_t function)
{
    const heap_ref home = find_node(fold, 0, function);
    if (home)
        return home;
    const heap_ref ref = fold_allocate(fold, sizeof(struct function_stats));
    if (!ref)
        return 0;
    struct function_stats *stats = FOLD_AT(fold, function_stats, ref);
    stats->function = function;
    stats->min = INT64_MAX;
    stats->next = fold->state->stats;
    signal_fence();
    fold->state->stats = ref;
    named_calls_begin(fold, ref);
    return add_node(fold, 0, function, ref);
}

static heap_ref find_or_add_child(struct fold *fold, heap_ref parent, uint32_t function)
{
    const struct call_node *above = FOLD_AT(fold, call_node, parent);
    if (above->function == function)
        return parent;
    if (above->depth >= CALL_TREE_DEPTH_LIMIT)
        return call_tree_home(fold, function);
    const heap_ref child = find_node(fold, parent, function);
    if (child)
        return child;
    const heap_ref home = call_tree_home(fold, function);
    if (!home || fold->state->node_count >= CALL_TREE_NODE_LIMIT)
        return home;
    const heap_ref added = add_node(fold, parent, function, FOLD_AT(fold, call_node, home)->stats);
    return added ? added : home;
}

heap_ref call_tree_child(struct fold *fold, heap_ref parent, uint32_t function)
{
    const heap_ref child = find_or_add_child(fold, parent, function);
    if (child)
        FOLD_AT(fold, call_node, parent)->last_child = child;
    return child;
}
