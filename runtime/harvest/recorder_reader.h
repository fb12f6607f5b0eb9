/* Reads one thread's recorder, and folds what its ring and its stack still hold. */
#ifndef RUNTIME_HARVEST_RECORDER_READER_H
#define RUNTIME_HARVEST_RECORDER_READER_H

#include "runtime/harvest/sources.h"

bool recorder_reader_add(const struct source *source, uint64_t offset);

#endif
