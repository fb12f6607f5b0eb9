/* Reads one thread's recorder, and folds what its ring and its stack still hold. */
#ifndef RUNTIME_HARVEST_RECORDER_READER_H
#define RUNTIME_HARVEST_RECORDER_READER_H

#include "runtime/harvest/state.h"

/* Gives the sink its thread. A failure is noted in the file. */
void recorder_reader_hand_on(struct harvest *harvest, uint64_t offset);

#endif
