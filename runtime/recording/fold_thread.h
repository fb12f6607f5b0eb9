/* A lane's answers to its fold. */
#ifndef RUNTIME_RECORDING_FOLD_THREAD_H
#define RUNTIME_RECORDING_FOLD_THREAD_H

#include "runtime/recording/fold.h"

extern const struct fold_thread fold_thread __attribute__((visibility("hidden")));

#endif
