/* How every command reads its flags and ends its output. */
#ifndef PRELOAD_CLI_PARTS_COMMAND_H
#define PRELOAD_CLI_PARTS_COMMAND_H

#include <getopt.h>
#include <stdio.h>

/* getopt_long(), except that a wrong flag ends the command with a message that names the nearest.
 */
int command_next_flag(int argc, char **argv, const char *short_flags, const struct option *flags);

/* Returns the exit status, after reporting a failure to write to the file. */
int command_close_output(FILE *file, const char *name);

#endif
