#include "config.h"
#include "preload/cli/commands.h"
#include "preload/cli/parts/command.h"
#include "preload/helper/options.h"
#include "preload/helper/service.h"
#include "preload/library/interface/protocol.h"
#include "runtime/support/messages.h"

static const struct {
    const char *name;
    int (*run)(int, char **);
    const char *summary;
} commands[] = {
    {"run", command_run, "profile a program"},
    {"attach", command_attach, "profile a process that is already running"},
    {"report", command_report, "show a recorded run"},
    {"ctl", command_ctl, "pause, resume or change the probes of a running process"},
    {"latency", command_latency, "show a histogram of one function's calls"},
    {"diff", command_diff, "compare two runs, and fail on a regression"},
    {"list", command_list, "show which functions of a binary can be probed"},
    {"top", command_top, "watch a running process"},
    {"stat", command_stat, "count a whole program's events"},
    {"sample", command_sample, "sample a program by function and source line"},
    {"events", command_events, "show which counters work here"},
    {"info", command_info, "show the clock, processor, caches and permissions"},
};

static void print_usage(FILE *out)
{
    fputs("Usage: probe COMMAND [ARGUMENTS]\n\n"
          "A latency profiler for programs as they are, with nothing recompiled.\n\n",
          out);
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        fprintf(out, "  %-9s%s\n", commands[i].name, commands[i].summary);
    fputs("\nprobe COMMAND --help describes a command, and probe --version gives the version.\n",
          out);
}

int main(int argc, char **argv)
{
    /* Reports and warnings then reach a shared terminal in one piece. */
    setvbuf(stderr, NULL, _IOFBF, 1 << 16);
    if (argc < 2) {
        print_usage(stderr);
        return EXIT_ERROR;
    }
    const char *word = argv[1];
    if (strcmp(word, HELPER_FLAG) == 0)
        return service_run(argc, argv);
    if (strcmp(word, "--version") == 0) {
        puts("probe " LIBPROBE_VERSION);
        return command_close_output(stdout, "the output");
    }
    if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0 || strcmp(word, "help") == 0) {
        print_usage(stdout);
        return command_close_output(stdout, "the output");
    }
    const char *names[COUNT_OF(commands)];
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        names[i] = commands[i].name;
    uint32_t index = 0;
    const char *problem = options_choose(word, names, COUNT_OF(names), &index);
    if (problem)
        message_fail("the command %s", problem);
    return commands[index].run(argc - 1, argv + 1);
}
