/* Finds the function and the source line of each sampled address. */
#ifndef PRELOAD_CLI_PARTS_SAMPLE_NAMES_H
#define PRELOAD_CLI_PARTS_SAMPLE_NAMES_H

#include "runtime/sampling/samples.h"

/* Adds a line for each place in the sampler's tally, and a warning for a file that is gone. */
void sample_names_add(struct samples *samples);

#endif
