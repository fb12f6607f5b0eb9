/* Decides whether the TSC can serve as the clock. */
#ifndef PRELOAD_HELPER_CLOCK_CHOICE_H
#define PRELOAD_HELPER_CLOCK_CHOICE_H

#include "preload/helper/options.h"

/* Adds a warning when it has to fall back on the kernel's clock. */
enum clock_source clock_choose(enum clock_choice choice, string_array *warnings);

#endif
