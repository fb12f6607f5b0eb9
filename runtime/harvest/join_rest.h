/* Joins what a joiner's queues still hold. The stored heap is never trusted enough to join into,
 * so a fresh one takes over its open transactions. */
#ifndef RUNTIME_HARVEST_JOIN_REST_H
#define RUNTIME_HARVEST_JOIN_REST_H

#include "runtime/harvest/recorder_copy.h"

void join_rest(const struct profile_header *header, struct recorder_copy *copy, struct fold *rest);

#endif
