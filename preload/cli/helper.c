/* `probe --helper`: the part of libprobe.so's work that is done outside the program. */
#include "config.h"
#include "preload/cli/clock_choice.h"
#include "preload/cli/commands.h"
#include "preload/cli/conclusion.h"
#include "preload/cli/counter_source.h"
#include "preload/cli/messages.h"
#include "preload/cli/reply.h"
#include "preload/cli/selector_source.h"

#include <fcntl.h>
#include <inttypes.h>
#include <malloc.h>
#include <signal.h>
#include <unistd.h>

enum {
    /* The program is waiting, and must not wait for ever on a pipe or a dead file server. */
    TIME_LIMIT_SECONDS = 120
};

struct helper {
    char **argv;
    int32_t pid;
    struct options options;
    string_array warnings;
    struct run_folder run;
    bool has_joined;
    int32_t first_pid;
};

static uint32_t number(const struct helper *helper, enum helper_argument argument)
{
    return (uint32_t)strtoul(helper->argv[argument], NULL, 16);
}

static _Noreturn void decline(const char *problem)
{
    message_print("%s; the program runs unprobed", problem);
    reply_send(MESSAGE_DECLINED, 0, NULL, 0);
    exit(EXIT_ERROR);
}

static void prepare_process(void)
{
    messages_set_speaker("libprobe");
    /* A file that is opened later must not become standard error. */
    for (int descriptor = 0; descriptor <= STDERR_FILENO; descriptor++)
        if (fcntl(descriptor, F_GETFD) < 0)
            open("/dev/null", O_RDWR);
    sigset_t alarm_signal;
    sigemptyset(&alarm_signal);
    sigaddset(&alarm_signal, SIGALRM);
    signal(SIGALRM, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &alarm_signal, NULL);
    alarm(TIME_LIMIT_SECONDS);
    /* Page faults are most of a short analysis. Memory that is freed is kept and used again. */
    mallopt(M_MMAP_THRESHOLD, 32 << 20);
    mallopt(M_TRIM_THRESHOLD, INT32_MAX);
    mallopt(M_TOP_PAD, 1 << 20);
}

static char *join_run(struct helper *helper)
{
    const char *join = getenv(JOIN_VARIABLE);
    const char *colon = join ? strchr(join, ':') : NULL;
    helper->has_joined = colon != NULL;
    helper->first_pid = colon ? (int32_t)strtol(join, NULL, 10) : helper->pid;
    return colon ? run_folder_open(&helper->run, colon + 1) : NULL;
}

static enum clock_source start_session(struct helper *helper)
{
    static struct session session;
    const enum clock_source source = clock_choose(helper->options.clock, &helper->warnings);
    char *path = NULL;
    const char *problem =
        run_folder_add_profile(&helper->run, helper->pid, source, &path, &session.inode);
    if (problem)
        decline(problem);
    if (strlen(path) >= sizeof session.profile_path)
        decline("the run folder's path is too long");
    session.is_first = helper->first_pid == helper->pid;
    session.settings = helper->options.settings;
    session.settings.reports = helper->options.reports;
    session.times_all = helper->options.timing == TIMING_ALL;
    session.is_under_perf = getenv(PERF_VARIABLE) != NULL;
    snprintf(session.profile_path, sizeof session.profile_path, "%s", path);
    snprintf(session.join_setting, sizeof session.join_setting, JOIN_VARIABLE "=%" PRId32 ":%s",
             helper->first_pid, helper->run.path);
    reply_send(MESSAGE_SESSION, 0, &session, sizeof session);
    free(path);
    return source;
}

static void plan_modules(struct helper *helper, int argc, bool is_start, const char *join_problem)
{
    const struct options *options = &helper->options;
    const char *problem = join_problem;
    if (is_start && !helper->has_joined)
        problem = run_folder_create(&helper->run, options->out, options->run,
                                    helper->argv[ARGUMENT_COMMAND], helper->pid);
    if (is_start && problem)
        decline(problem);
    static struct selector_source source;
    selector_source_read(&source, options, helper->has_joined ? &helper->run : NULL,
                         &helper->warnings);
    if (!helper->has_joined)
        selector_source_keep(&source, options, &helper->run);
    static argument_array arguments;
    if (options->args)
        arguments_parse(&arguments, &source.selectors, options->args, &helper->warnings);
    static point_array points;
    if (options->txn)
        transactions_parse(&points, options->txn, &helper->warnings);
    ARRAY_EACH (point, points) {
        helper->options.settings.has_points = true;
        helper->options.settings.has_keys |= (point->id & POINT_HAS_KEY) != 0;
    }
    counter_source_read(&helper->options, helper->has_joined ? &helper->run : NULL,
                        &helper->warnings);
    if (!helper->has_joined)
        counter_source_keep(options, &helper->run);
    /* What is wrong with the options has been said by the process that started the run. */
    const uint32_t already_said = helper->has_joined ? helper->warnings.count : 0;

    const enum clock_source clock =
        is_start ? start_session(helper) : number(helper, ARGUMENT_CLOCK);
    const struct plan_request request = {.pid = helper->pid,
                                         .is_start = is_start,
                                         .target = {(int32_t)number(helper, ARGUMENT_TLS_OFFSET),
                                                    clock == CLOCK_SOURCE_TSC,
                                                    options->settings.counters.count > 0},
                                         .first_id = number(helper, ARGUMENT_FIRST_ID),
                                         .timing = options->timing,
                                         .selectors = &source.selectors,
                                         .arguments = &arguments,
                                         .points = points,
                                         .points_text = options->txn ? options->txn : "",
                                         .module_arguments = helper->argv + ARGUMENT_MODULES,
                                         .module_count = (uint32_t)(argc - ARGUMENT_MODULES) / 2};
    if (is_start) {
        struct image *calibration = image_for_calibration(request.target);
        reply_send(MESSAGE_CALIBRATION, 0, calibration, calibration->size);
        free(calibration);
    }
    reply_send_plans(&request, &helper->warnings);
    for (uint32_t i = already_said; i < helper->warnings.count && helper->first_pid == helper->pid;
         i++)
        message_print("%s", helper->warnings.items[i]);
}

int command_helper(int argc, char **argv)
{
    prepare_process();
    if (argc < ARGUMENT_MODULES || strcmp(argv[ARGUMENT_VERSION], LIBPROBE_VERSION) != 0)
        decline("libprobe.so and the probe command beside it are of different versions");
    static struct helper helper;
    helper.argv = argv;
    helper.pid = (int32_t)number(&helper, ARGUMENT_PID);
    options_read_environment(&helper.options, &helper.warnings);
    char *join_problem = join_run(&helper);
    if (strcmp(argv[ARGUMENT_VERB], VERB_FINISH) != 0) {
        plan_modules(&helper, argc, strcmp(argv[ARGUMENT_VERB], VERB_START) == 0, join_problem);
    } else if (join_problem) {
        message_print("no report is written: %s", join_problem);
    } else {
        conclude_run(&helper.run, &helper.options, helper.pid);
    }
    free(join_problem);
    return EXIT_SUCCESS;
}
