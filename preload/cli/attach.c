/* `probe attach`: profiles a process that was started without libprobe.so, for a while. */
#include "preload/cli/commands.h"
#include "preload/cli/parts/command.h"
#include "preload/cli/parts/live_process.h"
#include "preload/cli/parts/run_flags.h"
#include "preload/helper/clock_choice.h"
#include "preload/helper/conclusion.h"
#include "preload/steering/attaching.h"
#include "preload/steering/steering.h"
#include "preload/steering/worker.h"
#include "runtime/support/messages.h"

#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

enum {
    FLAG_DURATION = 'd',
    LONGEST_SECONDS = 1000 * 1000 * 1000,
    /* A command that has just been killed leaves its worker detaching. */
    EARLIER_ATTACH_SECONDS = 2,
    WATCH_MS = 20,
    NS_PER_MS = 1000 * 1000,
};

struct attachment {
    int32_t pid;
    double seconds; /* 0 for no limit */
    struct setup setup;
    string_array warnings;
    struct library_file library;
    struct resident resident;
    struct run_folder run;
    struct session session;
    int64_t pause_ns;
};

static int print_help(void)
{
    puts("Usage: probe attach PID [FLAGS]\n\n"
         "Profiles a running process until Ctrl-C or its end, restores its code and shows the "
         "report.\nEach flag but the first sets the variable beside it.\n\n"
         "  --duration SECONDS                   end after this long");
    run_flags_print_help();
    return command_close_output(stdout, "the output");
}

static double parse_seconds(const char *word)
{
    char *end = NULL;
    const double seconds = strtod(word, &end);
    if (end[*end == 's'] || !(seconds > 0 && seconds <= LONGEST_SECONDS))
        message_fail("--duration: '%s' is not a number of seconds above 0, such as 10 or 0.5",
                     word);
    return seconds;
}

static char *prepare_process(struct attachment *attachment, struct host *host)
{
    struct resident *resident = &attachment->resident;
    const int32_t pid = attachment->pid;
    if (!remote_lock(&resident->remote, LOCK_ATTACHMENT, EARLIER_ATTACH_SECONDS))
        return xasprintf("another `probe attach` is already attached to process %" PRId32
                         "; end that one first, or use `probe top %" PRId32
                         "` or `probe ctl %" PRId32 "`",
                         pid, pid, pid);
    char *problem = host_examine(host, &resident->remote);
    problem = problem ? problem : steering_take_turn(resident);
    if (!problem && resident->control.mode == CONTROL_PRELOADED)
        return xasprintf("process %" PRId32 " is already being profiled, since it was started with "
                         "libprobe.so; use `probe top %" PRId32 "`, `probe ctl %" PRId32
                         "` or `probe report`",
                         pid, pid, pid);
    problem = problem ? problem : host_find_obstacle(&resident->remote);
    if (problem || resident->control.mode != CONTROL_ATTACHED)
        return problem;
    /* The worker of an earlier attach was killed, or this is a child that was forked during one. */
    problem = steering_detach(resident, &attachment->pause_ns);
    return problem ? problem : resident_find(resident);
}

static char *begin_recording(struct attachment *attachment, struct host host, const char *command)
{
    const struct setup *setup = &attachment->setup;
    const enum clock_source clock = clock_choose(setup->options.clock, &attachment->warnings);
    char *problem =
        setup_session(setup, &attachment->run, attachment->pid, 0, clock, &attachment->session);
    struct attaching attaching = {.resident = &attachment->resident,
                                  .host = host,
                                  .library = &attachment->library,
                                  .session = &attachment->session,
                                  .selectors = setup->selectors,
                                  .command = command,
                                  .has_tsc = clock == CLOCK_SOURCE_TSC};
    return problem ? problem : attaching_begin(&attaching, &attachment->pause_ns);
}

static char *add_probes(struct attachment *attachment)
{
    struct resident *resident = &attachment->resident;
    struct new_plan plan;
    char *problem = replanning_make(&plan, resident, "", attachment->session.is_paused);
    if (!problem)
        replanning_add_warnings(&plan, &attachment->warnings);
    ARRAY_EACH (warning, plan.warnings)
        message_print("%s", *warning);
    problem = problem ? problem : steering_apply(resident, &plan, "", &attachment->pause_ns);
    replanning_free(&plan);
    if (problem)
        free(steering_detach(resident, &attachment->pause_ns));
    return problem;
}

static char *try_attaching(void *argument)
{
    struct attachment *attachment = argument;
    const struct options *options = &attachment->setup.options;
    const int32_t pid = attachment->pid;
    struct host host;
    char *problem = prepare_process(attachment, &host);
    if (problem)
        return problem;
    char *name = procfs_field(pid, "status", "Name");
    const char *command = name ? name : "";
    message_fail_if(run_folder_create(&attachment->run, options->out, options->run, command, pid));
    problem = begin_recording(attachment, host, command);
    problem = problem ? problem : add_probes(attachment);
    free(name);
    if (problem) {
        unlinkat(attachment->run.descriptor, lbasename(attachment->session.profile_path), 0);
        run_folder_leave(&attachment->run, pid);
        run_folder_remove(&attachment->run);
        run_folder_close(&attachment->run);
    }
    return problem;
}

static void attach(struct attachment *attachment)
{
    const struct options *options = &attachment->setup.options;
    const int32_t pid = attachment->pid;
    message_fail_if(steering_follow_exec(&attachment->resident, pid, try_attaching, attachment));
    setup_keep(&attachment->setup, &attachment->run);
    remote_unlock(&attachment->resident.remote, LOCK_STEERING);
    if (options->is_quiet)
        return;
    const uint32_t probed = steering_count_probed(&attachment->resident);
    fprintf(stderr, "Attached to process %" PRId32 ": ", pid);
    if (options->starts_paused)
        fprintf(stderr, "paused until `probe ctl %" PRId32 " resume`", pid);
    else
        fprintf(stderr, "probes in %" PRIu32 " function%s", probed, probed == 1 ? "" : "s");
    if (!options->starts_paused && options->settings.has_points)
        fputs(", and at the transactions' points", stderr);
    fprintf(stderr, " (stopped for %.2f ms). Ctrl-C detaches.\n",
            (double)attachment->pause_ns / NS_PER_MS);
    fflush(stderr);
}

static void wait_for_end(const struct attachment *attachment)
{
    const int64_t end =
        waits_deadline_ns(attachment->seconds > 0 ? attachment->seconds : LONGEST_SECONDS);
    for (int64_t left = 0;
         (left = end - waits_now_ns()) > 0 && !remote_is_gone(&attachment->resident.remote);) {
        const int64_t left_ms = (left + NS_PER_MS - 1) / NS_PER_MS;
        if (worker_listen(left_ms < WATCH_MS ? (int)left_ms : WATCH_MS) != WORKER_NO_NEWS)
            return;
    }
}

static bool records_into(int32_t pid, const char *profile)
{
    char *path = NULL;
    free(live_process_find_profile(pid, &path));
    const bool is_same = path && strcmp(lbasename(path), lbasename(profile)) == 0;
    free(path);
    return is_same;
}

/* Returns false if it goes on with its probes. */
static bool detach_from(struct attachment *attachment, struct resident *resident)
{
    char *problem = steering_take_turn(resident);
    if (!problem && resident->control.mode == CONTROL_ATTACHED)
        problem = steering_detach(resident, &attachment->pause_ns);
    const bool is_done = !problem || remote_is_gone(&resident->remote);
    if (!is_done)
        message_print("%s. It keeps its probes until the next attach ends", problem);
    free(problem);
    return is_done;
}

/* Each process that maps the profile shares a lock on it. */
static bool is_profile_in_use(const char *path)
{
    const int file = open(path, O_RDONLY | O_CLOEXEC);
    const bool is_in_use = file >= 0 && flock(file, LOCK_EX | LOCK_NB) != 0;
    if (file >= 0)
        close(file);
    return is_in_use;
}

static bool is_listed(const id_array *pids, int32_t pid)
{
    ARRAY_EACH (listed, *pids)
        if (*listed == pid)
            return true;
    return false;
}

/* Those that were forked meanwhile have the probes too, and may fork in their turn. */
static bool detach_from_children(struct attachment *attachment)
{
    const char *profile = attachment->session.profile_path;
    id_array done = {0};
    ARRAY_PUSH(done, attachment->pid);
    bool is_all_done = true;
    for (uint32_t before = 0; before != done.count && is_profile_in_use(profile);) {
        before = done.count;
        id_array pids = procfs_list("/proc");
        ARRAY_EACH (pid, pids) {
            if (is_listed(&done, *pid) || !records_into(*pid, profile))
                continue;
            ARRAY_PUSH(done, *pid);
            struct resident child = {0};
            char *problem = remote_open(&child.remote, *pid);
            if (problem && records_into(*pid, profile))
                message_print("%s. It keeps its probes", problem);
            is_all_done &= problem ? !records_into(*pid, profile) : detach_from(attachment, &child);
            free(problem);
            resident_close(&child);
        }
        free(pids.items);
    }
    free(done.items);
    return is_all_done;
}

static void show_report(struct attachment *attachment)
{
    struct options options = attachment->setup.options;
    options.is_quiet = true;
    conclude_run(&attachment->run, &options, attachment->pid);
    if (attachment->setup.options.is_quiet || worker_listen(0) == WORKER_ORPHANED)
        return;
    sigset_t broken_pipe;
    sigemptyset(&broken_pipe);
    sigaddset(&broken_pipe, SIGPIPE);
    sigprocmask(SIG_UNBLOCK, &broken_pipe, NULL);
    static char name[] = "report";
    optind = 0;
    command_report(2, (char *[]){name, attachment->run.path, NULL});
    char *path = name_printable(attachment->run.path);
    fprintf(stderr, "Run: %s\n", path);
    free(path);
}

static int profile(void *argument)
{
    struct attachment *attachment = argument;
    attach(attachment);
    wait_for_end(attachment);
    if (remote_is_gone(&attachment->resident.remote) && !attachment->setup.options.is_quiet)
        fprintf(stderr, "Process %" PRId32 " has ended, or has replaced its program by exec.\n",
                attachment->pid);
    fflush(stderr);
    bool is_detached = detach_from(attachment, &attachment->resident);
    resident_close(&attachment->resident);
    is_detached &= detach_from_children(attachment);
    show_report(attachment);
    return is_detached ? EXIT_SUCCESS : EXIT_ERROR;
}

int command_attach(int argc, char **argv)
{
    static const struct option duration = {"duration", required_argument, NULL, FLAG_DURATION};
    static struct attachment attachment;
    for (int flag = 0; (flag = run_flags_next(argc, argv, ":h", &duration)) != -1;) {
        if (flag == 'h')
            return print_help();
        attachment.seconds = parse_seconds(optarg);
    }
    if (argc - optind != 1)
        message_fail("attach needs one process: probe attach PID [FLAGS] [--duration SECONDS]");
    attachment.pid = live_process_parse_pid(argv[optind]);
    run_flags_read_setup(&attachment.setup, &attachment.warnings);
    char *path = run_flags_find_library();
    const char *problem = injection_open(&attachment.library, path);
    if (problem)
        message_fail("cannot use %s: %s", path, problem);
    free(path);
    return worker_run(profile, &attachment, true);
}
