/* Reads a joiner's transactions. */
#ifndef RUNTIME_HARVEST_TRANSACTION_READER_H
#define RUNTIME_HARVEST_TRANSACTION_READER_H

#include "runtime/harvest/state.h"

/* Adds the statistics in a heap, which is not trusted. Fails if its references do not hold. */
bool transaction_reader_add(struct harvest *harvest, const struct fold *fold,
                            Stored__Thread *thread);

#endif
