/* The commands. Each gets its own name as argv[0], and returns the exit status. */
#ifndef PRELOAD_CLI_COMMANDS_H
#define PRELOAD_CLI_COMMANDS_H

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

#endif
