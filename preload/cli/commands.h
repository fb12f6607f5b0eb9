/* The commands. Each gets its own name as argv[0], and returns the exit status. */
#ifndef PRELOAD_CLI_COMMANDS_H
#define PRELOAD_CLI_COMMANDS_H

#include <getopt.h>
#include <stdio.h>

int command_run(int argc, char **argv);
int command_attach(int argc, char **argv);
int command_ctl(int argc, char **argv);
int command_report(int argc, char **argv);
int command_latency(int argc, char **argv);
int command_diff(int argc, char **argv);
int command_list(int argc, char **argv);
int command_top(int argc, char **argv);
int command_stat(int argc, char **argv);
int command_sample(int argc, char **argv);
int command_events(int argc, char **argv);
int command_info(int argc, char **argv);

/* What libprobe.so runs. It gets the whole command line. */
int command_helper(int argc, char **argv);

/* getopt_long(), except that a wrong flag ends the command with a message that names the nearest.
 */
int command_next_flag(int argc, char **argv, const char *short_flags, const struct option *flags);

/* Returns the exit status, after reporting a failure to write to the file. */
int command_close_output(FILE *file, const char *name);

#endif
