#include "preload/cli/commands.h"
#include "preload/cli/parts/child.h"
#include "preload/cli/parts/command.h"
#include "preload/cli/parts/reading.h"
#include "preload/cli/parts/timed_run.h"
#include "runtime/counters/naming.h"
#include "runtime/counters/tsc_rate.h"
#include "runtime/inside/counting/group.h"
#include "runtime/reports/writing/perf_stat_writer.h"
#include "runtime/support/messages.h"

#include <signal.h>
#include <string.h>
#include <sys/mman.h>

#define DEFAULT_EVENTS                                                                             \
    "task-clock,context-switches,cpu-migrations,page-faults,cycles,instructions,branches,"         \
    "branch-misses"

struct request {
    enum processor_kind kind;
    struct counter_list counters;
    const char *separator; /* NULL for the table */
    const char *output;
    const char *cgroup;
    char **command;
};

struct outcome {
    struct timed_run run;
    reading_array readings;
};

static int print_help(void)
{
    puts("Usage: probe stat [-e EVENTS] [-x SEPARATOR] [-o FILE] -- COMMAND [ARGUMENTS]\n\n"
         "Counts events in COMMAND, its threads and its children, and ends as it did.\n\n"
         "  -e, --event EVENTS         names from probe events, between commas, or @FILE\n"
         "  -x, --field-separator SEP  write perf stat's CSV, with SEP between the fields\n"
         "  -G, --cgroup NAME          add the cgroup column to the CSV, with NAME in it\n"
         "  -o, --output FILE          write there, and not to standard error; - is standard "
         "output");
    return command_close_output(stdout, "the output");
}

static void add_events(struct request *request, const char *names)
{
    string_array problems = {0};
    counter_list_parse(&request->counters, names, request->kind, &problems);
    message_fail_if(problems.count ? problems.items[0] : NULL);
    if (!request->counters.count)
        message_fail("-e needs the name of an event; probe events lists them");
}

/* Returns false after --help. */
static bool read_flags(struct request *request, int argc, char **argv)
{
    static const struct option flags[] = {
        {"event", required_argument, NULL, 'e'},  {"field-separator", required_argument, NULL, 'x'},
        {"cgroup", required_argument, NULL, 'G'}, {"output", required_argument, NULL, 'o'},
        {"help", no_argument, NULL, 'h'},         {0}};
    for (int flag = 0; (flag = command_next_flag(argc, argv, "+:e:x:G:o:h", flags)) != -1;) {
        if (flag == 'e')
            add_events(request, optarg);
        else if (flag == 'x')
            request->separator = strcmp(optarg, "\\t") == 0 ? "\t" : optarg;
        else if (flag == 'G')
            request->cgroup = optarg;
        else if (flag == 'o')
            request->output = optarg;
        else
            return false;
    }
    if (optind == argc)
        message_fail("stat needs a command: probe stat [-e EVENTS] -- COMMAND");
    if (request->separator && (!*request->separator || strpbrk(request->separator, "\r\n")))
        message_fail("-x needs a separator, such as a comma");
    if (request->cgroup && !request->separator)
        message_fail("--cgroup adds a column to the CSV, so it needs -x");
    if (request->cgroup &&
        (strstr(request->cgroup, request->separator) || strpbrk(request->cgroup, "\r\n")))
        message_fail("--cgroup: the name must not hold the separator or a line break");
    if (!request->counters.count)
        add_events(request, DEFAULT_EVENTS);
    request->command = argv + optind;
    return true;
}

static void discount_child(void *group)
{
    counter_group_discount_caller(group);
}

static struct outcome measure(const struct request *request, const char *path)
{
    struct counter_group *group =
        mmap(NULL, sizeof *group, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (group == MAP_FAILED)
        xmalloc_failed(sizeof *group);
    counter_group_open(group, &request->counters, COUNTER_SCOPE_CHILDREN);
    struct counter_value values[COUNTER_LIMIT];
    counter_group_start(group);
    struct outcome outcome = {.run = timed_run(path, request->command, discount_child, group)};
    counter_group_read(group, values);
    counter_group_close(group);
    munmap(group, sizeof *group);

    double tsc_hz = 0;
    for (uint32_t i = 0; i < request->counters.count; i++) {
        if (values[i].source == COUNTER_SOURCE_TSC && tsc_hz == 0)
            tsc_hz = tsc_rate_measure();
        ARRAY_PUSH(outcome.readings,
                   counter_reading_make(&request->counters.specs[i], &values[i], tsc_hz));
    }
    return outcome;
}

static void write_table(FILE *out, const struct request *request, const struct outcome *outcome,
                        const metric_array *metrics)
{
    fputs("\n Performance counter stats for '", out);
    for (char **word = request->command; *word; word++) {
        char *printable = name_printable(*word);
        fprintf(out, "%s%s", printable, word[1] ? " " : "':\n\n");
        free(printable);
    }
    perf_stat_write_table(out, &outcome->readings, metrics);
    fprintf(out, "\n%18.9f seconds time elapsed\n\n%18.9f seconds user\n%18.9f seconds sys\n\n",
            outcome->run.elapsed_ns / 1e9, outcome->run.user_seconds, outcome->run.system_seconds);
    perf_stat_write_notes(out, &outcome->readings, metrics, " ");
}

static void write_outcome(FILE *out, const struct request *request, const struct outcome *outcome)
{
    metric_array metrics =
        metrics_compute(&outcome->readings, outcome->run.elapsed_ns, request->kind);
    if (request->separator)
        perf_stat_write_csv(out, &outcome->readings, &metrics, request->separator, request->cgroup);
    else
        write_table(out, request, outcome, &metrics);
    /* Among the rows they have to be comments, which readers of the cgroup layout do not take. */
    if (request->separator && (out != stderr || !request->cgroup))
        perf_stat_write_notes(stderr, &outcome->readings, &(metric_array){0},
                              out == stderr ? "# " : "probe: ");
    free(metrics.items);
}

int command_stat(int argc, char **argv)
{
    const struct processor processor = processor_identify();
    struct request request = {.kind = processor_kind_of(&processor)};
    if (!read_flags(&request, argc, argv))
        return print_help();
    char *path = child_find(request.command[0]);
    FILE *out = request.output ? reading_open_output(request.output) : stderr;
    struct outcome outcome = measure(&request, path);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    write_outcome(out, &request, &outcome);
    fflush(stderr);
    if (out != stderr)
        command_close_output(out, request.output);
    free(outcome.readings.items);
    free(path);
    return child_end_like(outcome.run.status);
}
