#include "preload/helper/service.h"

#include "preload/helper/clock_choice.h"
#include "preload/helper/conclusion.h"
#include "preload/helper/library_build.h"
#include "preload/helper/reply.h"
#include "preload/helper/setup.h"
#include "preload/helper/watchdog.h"
#include "runtime/support/messages.h"

#include <fcntl.h>
#include <inttypes.h>
#include <malloc.h>
#include <stdio_ext.h>
#include <unistd.h>

struct helper {
    char **argv;
    int32_t pid;
    struct setup setup;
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
    reply_send(MESSAGE_DECLINED, REFUSED_WITH_REASON, NULL, 0);
    exit(EXIT_ERROR);
}

/* When memory runs out, the library says what that means for the program. */
static void drop_allocator_message(void)
{
    __fpurge(stderr);
    __fpurge(stdout);
}

static void prepare_process(void)
{
    messages_set_speaker("libprobe");
    xatexit(drop_allocator_message);
    dup2(HELPER_ERROR_DESCRIPTOR, STDERR_FILENO);
    close(HELPER_ERROR_DESCRIPTOR);
    /* A file that is opened later must not become standard error. */
    for (int descriptor = 0; descriptor <= STDERR_FILENO; descriptor++)
        if (fcntl(descriptor, F_GETFD) < 0)
            open("/dev/null", O_RDWR);
    watchdog_start();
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
    return colon ? run_folder_reach(&helper->run, colon + 1) : NULL;
}

static enum clock_source start_session(struct helper *helper)
{
    static struct session session;
    const enum clock_source source = clock_choose(helper->setup.options.clock, &helper->warnings);
    const char *problem = setup_session(&helper->setup, &helper->run, helper->pid,
                                        helper->first_pid, source, &session);
    if (problem)
        decline(problem);
    session.is_under_perf = getenv(PERF_VARIABLE) != NULL;
    reply_send(MESSAGE_SESSION, 0, &session, sizeof session);
    return source;
}

static char *path_for_helper(const char *path, int32_t pid)
{
    static const char own[] = "/proc/self/";
    if (strncmp(path, own, strlen(own)) == 0)
        return xasprintf("/proc/%" PRId32 "/%s", pid, path + strlen(own));
    return xstrdup(path);
}

static void send_plans(struct helper *helper, struct plan_request *request, bool is_start)
{
    for (char **word = helper->argv + ARGUMENT_MODULES; word[0] && word[1]; word += 2) {
        const struct requested_module module = {.path = path_for_helper(word[1], helper->pid),
                                                .file = path_for_helper(word[1], helper->pid),
                                                .dynamic = strtoull(word[0], NULL, 16),
                                                .is_program = is_start && !request->modules.count};
        ARRAY_PUSH(request->modules, module);
    }
    size_t size = 0;
    const void *plans = reply_plan(request, &helper->warnings, &size);
    struct catalog *notes = catalog_of_notes(NULL, &helper->warnings);
    if (notes->note_count)
        reply_send(MESSAGE_NOTES, 0, notes, notes->size);
    fwrite(plans, 1, size, stdout);
    free(notes);
    reply_free_request(request);
}

static void plan_modules(struct helper *helper, bool is_start, const char *join_problem)
{
    struct setup *setup = &helper->setup;
    const struct options *options = &setup->options;
    const char *problem = join_problem;
    if (is_start && !helper->has_joined)
        problem = run_folder_create(&helper->run, options->out, options->run,
                                    helper->argv[ARGUMENT_COMMAND], helper->pid);
    if (is_start && problem)
        decline(problem);
    setup_read(setup, helper->has_joined && !problem ? &helper->run : NULL,
               helper->argv[ARGUMENT_STEERED], &helper->warnings);
    if (!helper->has_joined)
        setup_keep(setup, &helper->run);
    /* What is wrong with the options has been said by the process that started the run. */
    const uint32_t already_said = helper->has_joined ? helper->warnings.count : 0;

    const enum clock_source clock =
        is_start ? start_session(helper) : number(helper, ARGUMENT_CLOCK);
    const bool is_paused = is_start ? options->starts_paused : number(helper, ARGUMENT_IS_PAUSED);
    struct wishes nothing = {0};
    struct plan_request request = {.target = {(int32_t)number(helper, ARGUMENT_TLS_OFFSET),
                                              clock == CLOCK_SOURCE_TSC,
                                              options->settings.counters.count > 0},
                                   .first_id = number(helper, ARGUMENT_FIRST_ID),
                                   .avoids_cache = options->avoids_cache,
                                   .wishes = is_paused ? &nothing : &setup->wishes};
    if (is_start) {
        struct image *calibration = image_for_calibration(request.target);
        reply_send(MESSAGE_CALIBRATION, 0, calibration, calibration->size);
        reply_send(MESSAGE_SELECTORS, 0, setup->selectors, strlen(setup->selectors) + 1);
        free(calibration);
    }
    send_plans(helper, &request, is_start);
    for (uint32_t i = already_said; i < helper->warnings.count && helper->first_pid == helper->pid;
         i++)
        message_print("%s", helper->warnings.items[i]);
}

static void finish(struct helper *helper, const char *join_problem, bool is_early)
{
    if (join_problem) {
        conclude_alone(STDIN_FILENO, &helper->setup.options);
        message_print("no report is written: %s; the user who started the program can get one "
                      "with `probe report`",
                      join_problem);
    } else if (is_early) {
        conclude_early(&helper->run, &helper->setup.options);
    } else {
        conclude_at_exit(&helper->run, &helper->setup.options, helper->pid);
    }
    reply_send(MESSAGE_END, 0, NULL, 0);
}

int service_run(int argc, char **argv)
{
    prepare_process();
    if (argc < ARGUMENT_MODULES || strtoull(argv[ARGUMENT_BUILD], NULL, 16) != library_build()) {
        reply_send(MESSAGE_DECLINED, REFUSED_OTHER_BUILD, NULL, 0);
        return EXIT_ERROR;
    }
    static struct helper helper;
    helper.argv = argv;
    helper.pid = (int32_t)number(&helper, ARGUMENT_PID);
    options_read_environment(&helper.setup.options, &helper.warnings);
    char *join_problem = join_run(&helper);
    const bool is_early = strcmp(argv[ARGUMENT_VERB], VERB_FINISH_EARLY) == 0;
    if (is_early || strcmp(argv[ARGUMENT_VERB], VERB_FINISH) == 0)
        finish(&helper, join_problem, is_early);
    else
        plan_modules(&helper, strcmp(argv[ARGUMENT_VERB], VERB_START) == 0, join_problem);
    free(join_problem);
    return EXIT_SUCCESS;
}
