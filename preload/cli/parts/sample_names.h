/* Gives sampled places their functions and source lines, from the program's files. */
#ifndef PRELOAD_CLI_PARTS_SAMPLE_NAMES_H
#define PRELOAD_CLI_PARTS_SAMPLE_NAMES_H

#include "runtime/sampling/sampled_run.h"

/* Adds each file that has samples to the run. */
void sample_names_add(struct sampled_run *run);

#endif
