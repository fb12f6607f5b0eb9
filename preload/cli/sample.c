#include "preload/cli/commands.h"
#include "preload/cli/parts/child.h"
#include "preload/cli/parts/command.h"
#include "preload/cli/parts/reading.h"
#include "preload/cli/parts/sample_names.h"
#include "preload/cli/parts/timed_run.h"
#include "preload/helper/options.h"
#include "runtime/counters/event_list.h"
#include "runtime/counters/naming.h"
#include "runtime/counters/tsc_rate.h"
#include "runtime/inside/counting/group.h"
#include "runtime/inside/system/clock.h"
#include "runtime/model/merge/merge.h"
#include "runtime/reports/view_output.h"
#include "runtime/support/messages.h"
#include "runtime/support/names.h"
#include "runtime/support/text_file.h"

#include <inttypes.h>
#include <math.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#define DEFAULT_EVENT "cpu-clock"

enum {
    /* A prime, so that it does not keep step with a program's timers. */
    DEFAULT_FREQUENCY = 997,
    /* The kernel lengthens a shorter one without saying so. */
    LEAST_CLOCK_PERIOD_NS = 10000,
};

struct request {
    struct sampling sampling;
    const struct report_format *format;
    uint32_t top;
    const char *event;
    const char *output;
    char **command;
};

static int print_help(void)
{
    fputs("Usage: probe sample [FLAGS] -- COMMAND [ARGUMENTS]\n\n"
          "Samples where COMMAND, its threads and its children are, shows that by function and by\n"
          "source line, and ends as it did. Nothing is patched, and it gets no signal.\n"
          "The run is kept in $PROBE_OUT, or probe.out, for probe report and probe diff.\n\n"
          "  -e, --event EVENT   a name from probe events (default: " DEFAULT_EVENT
          "), or @FILE for a\n"
          "                      PerfSuite profile configuration\n"
          "  -c, --period N      a sample every N events, which for a clock are nanoseconds\n"
          "  -F, --frequency HZ  that many samples a second of CPU time (default: 997)\n"
          "  --format FORMAT     text (default)",
          stdout);
    for (const struct report_format *format = report_formats + 1; format->name; format++)
        if (!format->needs_probes)
            printf(", %s", format->name);
    puts("\n  --top N|all         how many functions and lines (default for text: 20)\n"
         "  -o, --output FILE   write there, and not to standard error; - is standard output");
    return command_close_output(stdout, "the output");
}

static const struct report_format *read_format(const char *value)
{
    const struct report_format *format = NULL;
    const char *problem = options_choose_format(value, &format);
    if (!problem)
        problem = view_refusal(&report_views[VIEW_FUNCTIONS], format, true);
    if (problem)
        message_fail("--format: %s", problem);
    return format;
}

/* Returns false after --help. */
static bool read_flags(struct request *request, int argc, char **argv)
{
    static const struct option flags[] = {{"event", required_argument, NULL, 'e'},
                                          {"period", required_argument, NULL, 'c'},
                                          {"frequency", required_argument, NULL, 'F'},
                                          {"format", required_argument, NULL, 'f'},
                                          {"top", required_argument, NULL, 'n'},
                                          {"output", required_argument, NULL, 'o'},
                                          {"help", no_argument, NULL, 'h'},
                                          {0}};
    struct sampling *sampling = &request->sampling;
    for (int flag = 0; (flag = command_next_flag(argc, argv, "+:e:c:F:o:h", flags)) != -1;) {
        if (flag == 'e' && request->event)
            message_fail("sample takes one event, and -e is given twice");
        else if (flag == 'e')
            request->event = optarg;
        else if (flag == 'c')
            sampling->period = reading_number("--period", optarg, 1, INT64_MAX);
        else if (flag == 'F')
            sampling->frequency =
                reading_number("--frequency", optarg, 1, 1000000000 / LEAST_CLOCK_PERIOD_NS);
        else if (flag == 'f')
            request->format = read_format(optarg);
        else if (flag == 'n')
            request->top = reading_limit("--top", optarg);
        else if (flag == 'o')
            request->output = optarg;
        else
            return false;
    }
    if (optind == argc)
        message_fail("sample needs a command: probe sample [FLAGS] -- COMMAND");
    if (sampling->period && sampling->frequency)
        message_fail("give --period or --frequency, and not both");
    request->command = argv + optind;
    return true;
}

static struct counter_spec find_event(const char *name, const struct processor *processor)
{
    struct counter_list list = {0};
    string_array problems = {0};
    counter_list_parse(&list, name, processor_kind_of(processor), &problems);
    message_fail_if(problems.count ? problems.items[0] : NULL);
    if (list.count != 1)
        message_fail("sample takes one event, and '%s' names %" PRIu32, name, list.count);
    return list.specs[0];
}

static void read_configuration(struct sampling *sampling, const char *path,
                               const struct processor *processor)
{
    char *text = NULL;
    struct event_list list = {0};
    const char *problem = text_file_read(path, &text);
    problem = problem ? problem : event_list_parse_profile(&list, text_trim(text));
    if (!problem && !list.has_timer && list.names.count != 1)
        problem = "a profile configuration has exactly one ps_hwpc_event";
    if (problem)
        message_fail("cannot read %s: %s", path, problem);
    sampling->event = find_event(list.has_timer ? DEFAULT_EVENT : list.names.items[0], processor);
    if (sampling->event.modes == COUNTER_BOTH_MODES)
        sampling->event.modes = list.modes;
    if (!sampling->period && !sampling->frequency && !list.has_timer)
        sampling->period = list.threshold;
    strings_free(&list.names);
    free(text);
}

static void settle_rate(struct sampling *sampling)
{
    const bool is_clock = counter_spec_is_clock(&sampling->event);
    if (!sampling->period && !sampling->frequency) {
        /* Faults and switches are rare enough to take them all. */
        sampling->period = sampling->event.type == PERF_TYPE_SOFTWARE && !is_clock;
        sampling->frequency = DEFAULT_FREQUENCY;
    }
    if (is_clock && !sampling->period)
        sampling->period = 1000000000 / sampling->frequency;
    if (is_clock && sampling->period < LEAST_CLOCK_PERIOD_NS)
        message_fail("a period of %" PRIu64 " ns is too short for the CPU clock; the least is %d",
                     sampling->period, LEAST_CLOCK_PERIOD_NS);
    char *limit = text_file_first_line("/proc/sys/kernel/perf_event_max_sample_rate");
    if (limit && !sampling->period && sampling->frequency > strtoull(limit, NULL, 10))
        message_fail("--frequency: kernel.perf_event_max_sample_rate allows at most %s", limit);
    free(limit);
}

/* Reference cycles are CPU time at the TSC's rate, so the clock gives the same samples. */
static void use_clock_for_cycles(struct sampling *sampling, string_array *warnings)
{
    sampling->event.type = PERF_TYPE_SOFTWARE;
    sampling->event.config = PERF_COUNT_SW_CPU_CLOCK;
    if (sampling->period)
        sampling->period = (uint64_t)fmax((double)sampling->period * 1e9 / tsc_rate_measure(), 1);
    settle_rate(sampling);
    ARRAY_PUSH(*warnings,
               xasprintf("%s has no hardware counter here, so the CPU clock stands in for it",
                         sampling->event.name));
}

static void start_sampler(struct sampler *sampler, struct request *request, string_array *warnings)
{
    const struct processor processor = processor_identify();
    struct sampling *sampling = &request->sampling;
    const char *event = request->event ? request->event : DEFAULT_EVENT;
    if (*event == '@')
        read_configuration(sampling, event + 1, &processor);
    else
        sampling->event = find_event(event, &processor);
    settle_rate(sampling);
    enum counter_reason reason = sampler_start(sampler, sampling);
    if ((reason == COUNTER_NO_PMU || reason == COUNTER_NOT_ON_THIS_CPU) &&
        counter_spec_is_reference_cycles(&sampling->event)) {
        use_clock_for_cycles(sampling, warnings);
        reason = sampler_start(sampler, sampling);
    }
    if (reason)
        message_fail("cannot sample %s: %s", sampling->event.name, counter_reason_text(reason));
}

static char *join_words(char **words)
{
    char *text = xstrdup(*words);
    while (*++words)
        text = reconcat(text, text, " ", *words, NULL);
    return text;
}

/* Returns the program's status. */
static int record(struct sampled_run *run, struct sampler *sampler, const char *path,
                  char **command)
{
    clock_gettime(CLOCK_REALTIME, &run->started);
    run->started_ns = clock_kernel_ns();
    const struct timed_run timed = timed_run(path, command, NULL, NULL);
    sampler_stop(sampler);
    run->was_killed = WIFSIGNALED(timed.status);
    run->elapsed_ns = timed.elapsed_ns;
    run->user_ns = timed.user_seconds * 1e9;
    run->system_ns = timed.system_seconds * 1e9;
    sampled_run_begin(run);
    sample_names_add(run);
    return timed.status;
}

/* Returns its folder, or NULL. The report does not need one, so a failure is only a warning. */
static char *keep(struct sampled_run *run, const char *program)
{
    const char *out = getenv("PROBE_OUT");
    struct run_folder folder;
    char *path = NULL;
    char *problem =
        run_folder_create(&folder, out && *out ? out : NULL, NULL, lbasename(program), getpid());
    if (!problem && (problem = sampled_run_store(run, &folder)) != NULL)
        run_folder_remove(&folder);
    if (problem)
        ARRAY_PUSH(run->warnings, reconcat(problem, "the run is not kept: ", problem, NULL));
    else
        path = name_printable(folder.path);
    run_folder_close(&folder);
    return path;
}

static void write_report(FILE *out, const struct request *request, const struct sampled_run *run,
                         const char *folder)
{
    const struct report_format *format = request->format;
    const bool is_text = format == report_formats;
    struct profile profile;
    struct profile_builder builder = builder_begin(&profile, (struct profile_query){0});
    sampled_run_play(run, merge_begin(&builder, NULL));
    builder_settle(&builder);
    if (is_text)
        fputc('\n', out);
    const struct listing listing = {.top = view_fits_format(format) ? request->top : 0};
    const struct report_format own_json = {.write = report_write_sample_json};
    if (format->write == report_write_json)
        format = &own_json;
    message_fail_if(view_write(out, &profile, &report_views[VIEW_FUNCTIONS], format, listing));
    if (is_text && folder)
        fprintf(out, "Run: %s\n", folder);
    fflush(stderr);
    if (out != stderr) {
        reading_close_output(out, request->output);
        ARRAY_EACH (warning, profile.warnings)
            if (out != stdout || !is_text)
                message_print("%s", *warning);
    }
    profile_free(&profile);
}

int command_sample(int argc, char **argv)
{
    struct request request = {.format = report_formats};
    if (!read_flags(&request, argc, argv))
        return print_help();
    char *path = child_find(request.command[0]);
    char *command = join_words(request.command);
    struct sampler sampler;
    struct sampled_run run = {
        .sampler = &sampler, .machine = machine_describe(), .command = command};
    start_sampler(&sampler, &request, &run.warnings);
    FILE *out = request.output ? reading_open_output(request.output) : stderr;
    if (request.format->is_binary && (out == stderr || isatty(fileno(out))))
        message_fail("%s is a binary format: give -o FILE", request.format->name);
    const int status = record(&run, &sampler, path, request.command);

    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    char *folder = keep(&run, request.command[0]);
    write_report(out, &request, &run, folder);
    sampled_run_free(&run);
    tally_free(&sampler.tally);
    free(folder);
    free(command);
    free(path);
    return child_end_like(status);
}
