/* The loop that decides the cost of a point. It joins the transactions whose points follow each
 * other in one queue, without opening them, and leaves all others to join.c. */
#ifndef RUNTIME_INSIDE_JOIN_WHOLE_H
#define RUNTIME_INSIDE_JOIN_WHOLE_H

#include "runtime/inside/join/join.h"

/* Like join_records(), from a first point on, but it also stops at one that it cannot take. */
struct point_record *whole_join(struct join *join, heap_ref queue, struct point_record *record,
                                const struct point_record *end, uint64_t ticks);

#endif
