/* The fold's heap, and the bounded calling-context tree in it. */
#ifndef RUNTIME_INSIDE_FOLD_CALL_TREE_H
#define RUNTIME_INSIDE_FOLD_CALL_TREE_H

#include "runtime/inside/fold/fold.h"

enum {
    CALL_TREE_NODE_LIMIT = 128 * 1024,
    CALL_TREE_DEPTH_LIMIT = 256,
};

/* Each of these returns 0 when memory runs out. */
heap_ref fold_allocate(struct fold *fold, uint32_t size);
heap_ref call_tree_begin(struct fold *fold);
heap_ref call_tree_home(struct fold *fold, uint32_t function);
heap_ref call_tree_child(struct fold *fold, heap_ref parent, uint32_t function);

#endif
