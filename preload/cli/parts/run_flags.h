/* What `probe run` and `probe attach` have in common: the flags, and the library. */
#ifndef PRELOAD_CLI_PARTS_RUN_FLAGS_H
#define PRELOAD_CLI_PARTS_RUN_FLAGS_H

#include "preload/helper/setup.h"

#include <getopt.h>

/* Sets the variable of each flag of the option table, and returns the next other flag, or -1.
 * Those are --help as 'h', and `own_flag` unless it is NULL. */
int run_flags_next(int argc, char **argv, const char *short_flags, const struct option *own_flag);
void run_flags_print_help(void);

/* Reads the variables, and ends the command if a value that they refer to is wrong.
 * `warnings` gets what is wrong with a variable itself. */
void run_flags_read_setup(struct setup *setup, string_array *warnings);

/* The path of libprobe.so, to free. Ends the command if there is none. */
char *run_flags_find_library(void);

#endif
