/* Adds a joiner's transactions to the profile. */
#ifndef RUNTIME_HARVEST_TRANSACTION_READER_H
#define RUNTIME_HARVEST_TRANSACTION_READER_H

#include "runtime/harvest/sources.h"
#include "runtime/inside/fold/fold.h"

/* Takes in the statistics in a heap, which is not trusted. Fails if its references do not hold. */
bool transaction_reader_add(const struct source *source, const struct fold *fold);

#endif
