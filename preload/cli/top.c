#include "preload/cli/commands.h"
#include "preload/cli/parts/command.h"
#include "preload/cli/parts/live_process.h"
#include "preload/cli/parts/reading.h"
#include "runtime/archive/family.h"
#include "runtime/inside/system/clock.h"
#include "runtime/inside/system/kernel.h"
#include "runtime/model/merge/baseline.h"
#include "runtime/reports/top/screen.h"
#include "runtime/support/messages.h"
#include "runtime/support/names.h"
#include "runtime/support/procfs.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <unistd.h>

enum {
    PLAIN_ROWS = 20,
    FIRST_SCREEN_NS = 250000000,
    START_ATTEMPTS = 10,
    READ_ATTEMPTS = 3,
    RETRY_MS = 50,
};

struct request {
    double interval_ns;
    uint64_t count; /* 0 for no limit */
    uint32_t plain_rows;
    bool is_plain;
};

struct watch {
    struct request request;
    int process; /* a pidfd, which is readable once it has ended */
    struct family family;
    struct baseline baseline;
    struct interval interval;
    struct top_view view;
    struct top_screen screen;
    bool has_screen;
};

enum wake {
    WAKE_DUE,
    WAKE_ENDED,
    WAKE_QUIT,
};

static volatile sig_atomic_t is_stopping;

static int print_help(void)
{
    fputs("Usage: probe top PID [FLAGS]\n\n"
          "Shows what a profiled process and its descendants did in the last interval, again\n"
          "and again, until it ends. Without a terminal it writes plain lines.\n\n"
          "  -d, --interval SECONDS  between tables (default: 1)\n"
          "  -n, --count N           stop after N tables\n"
          "  --filter WORDS          only names that hold a word, such as 'ngx_http,!log'\n"
          "  --plain                 plain lines, even on a terminal\n"
          "  --top N|all             how many plain lines (default: 20)\n"
          "  --sort KEY              ",
          stdout);
    for (uint32_t i = 0; i < TOP_SORT_COUNT; i++)
        printf("%s%s", sort_table[top_sort_keys[i]].name, i + 1 < TOP_SORT_COUNT ? ", " : "\n");
    puts("\nKeys: Up and Down select, < and > sort, / filters, h hides the histogram, f freezes\n"
         "the table, and q quits.");
    return command_close_output(stdout, "the output");
}

static double read_interval_ns(const char *value)
{
    char *end = NULL;
    const double seconds = strtod(value, &end);
    if ((*end && strcmp(end, "s") != 0) || !(seconds >= 0.01 && seconds <= 86400))
        message_fail("--interval: '%s' is not a number of seconds from 0.01 to 86400", value);
    return seconds * 1e9;
}

static uint32_t read_sort(const char *value)
{
    const char *names[TOP_SORT_COUNT];
    for (uint32_t i = 0; i < TOP_SORT_COUNT; i++)
        names[i] = sort_table[top_sort_keys[i]].name;
    return reading_word("--sort", value, names, TOP_SORT_COUNT);
}

/* Returns false after --help. */
static bool read_flags(struct request *request, struct top_view *view, int argc, char **argv)
{
    static const struct option flags[] = {
        {"interval", required_argument, NULL, 'd'}, {"count", required_argument, NULL, 'n'},
        {"filter", required_argument, NULL, 'F'},   {"plain", no_argument, NULL, 'p'},
        {"top", required_argument, NULL, 't'},      {"sort", required_argument, NULL, 's'},
        {"help", no_argument, NULL, 'h'},           {0}};
    for (int flag = 0; (flag = command_next_flag(argc, argv, ":d:n:h", flags)) != -1;) {
        if (flag == 'd')
            request->interval_ns = read_interval_ns(optarg);
        else if (flag == 'n')
            request->count = reading_number("--count", optarg, 1, INT32_MAX);
        else if (flag == 'p')
            request->is_plain = true;
        else if (flag == 't')
            request->plain_rows = reading_limit("--top", optarg);
        else if (flag == 's')
            view->sort = read_sort(optarg);
        else if (flag == 'h')
            return false;
        else if (snprintf(view->filter, TOP_FILTER_BYTES, "%s", optarg) >= TOP_FILTER_BYTES)
            message_fail("--filter takes at most %d bytes", TOP_FILTER_BYTES - 1);
    }
    if (argc - optind != 1)
        message_fail("top needs one process id: probe top PID");
    view->pid = live_process_parse_pid(argv[optind]);
    return true;
}

/* For the id of `probe run`, or of another launcher that is not profiled itself. */
static char *profile_of_child(int32_t pid)
{
    id_array children = procfs_children(pid);
    char *path = NULL;
    for (uint32_t i = 0; i < children.count && !path; i++)
        free(live_process_find_profile(children.items[i], &path));
    free(children.items);
    return path;
}

/* It may have been started a moment ago, as in `probe run -- app & probe top $!`. */
static char *find_profile(int32_t pid)
{
    for (int attempt = 0; attempt < START_ATTEMPTS; attempt++) {
        char *path = NULL;
        message_fail_if(live_process_find_profile(pid, &path));
        path = path ? path : profile_of_child(pid);
        if (path)
            return path;
        poll(NULL, 0, RETRY_MS);
    }
    return live_process_profile(pid);
}

static void close_screen(struct watch *watch)
{
    if (watch->has_screen)
        top_screen_close(&watch->screen);
    watch->has_screen = false;
}

static void read_interval(struct watch *watch, struct interval *interval)
{
    for (int attempt = 1;; attempt++) {
        struct profile reading;
        struct profile_builder builder;
        const uint64_t now = clock_kernel_ns();
        char *problem = family_read(&watch->family, &reading, &builder);
        if (!problem) {
            interval_make(interval, &watch->baseline, &builder, now, watch->family.reset_at);
            return;
        }
        if (attempt == READ_ATTEMPTS) {
            close_screen(watch);
            message_fail("%s", problem);
        }
        /* The file of a process that is ending is being rewritten. */
        free(problem);
        builder_settle(&builder);
        profile_free(&reading);
        poll(NULL, 0, RETRY_MS);
    }
}

static void skip_interval(struct watch *watch)
{
    struct interval unwanted;
    read_interval(watch, &unwanted);
    profile_free(&unwanted.profile);
}

static void update_view(struct watch *watch)
{
    profile_free(&watch->interval.profile);
    read_interval(watch, &watch->interval);
    watch->view.interval = &watch->interval;
    watch->view.processes = watch->family.running;
    top_view_arrange(&watch->view);
    if (family_drop_ended(&watch->family))
        skip_interval(watch);
}

static enum wake wait_until(struct watch *watch, double due_ns)
{
    for (;;) {
        if (watch->has_screen)
            top_screen_draw(&watch->screen);
        struct pollfd sources[] = {{.fd = watch->process, .events = POLLIN},
                                   {.fd = watch->has_screen ? STDIN_FILENO : -1, .events = POLLIN}};
        const double left_ms = ceil((due_ns - (double)clock_kernel_ns()) / 1e6);
        if (!is_stopping)
            poll(sources, COUNT_OF(sources), (int)fmax(left_ms, 0));
        if (is_stopping || sources[1].revents & ~POLLIN ||
            (watch->has_screen && !top_screen_take_keys(&watch->screen)))
            return WAKE_QUIT;
        if (sources[0].revents)
            return WAKE_ENDED;
        if ((double)clock_kernel_ns() >= due_ns)
            return WAKE_DUE;
    }
}

static void write_ending(const struct watch *watch)
{
    char *folder = name_printable(watch->family.run.path);
    printf("Process %" PRId32 " has ended. The whole run: probe report %s\n", watch->view.pid,
           folder);
    free(folder);
}

static void watch_process(struct watch *watch)
{
    const struct request *request = &watch->request;
    const double wait_ns = watch->has_screen && !request->count
                               ? fmin(request->interval_ns, FIRST_SCREEN_NS)
                               : request->interval_ns;
    double due_ns = (double)watch->baseline.read_at_ns + wait_ns;
    for (uint64_t tables = 0;;) {
        const enum wake wake = wait_until(watch, due_ns);
        if (wake == WAKE_QUIT)
            return;
        const double started_ns = (double)clock_kernel_ns();
        if (wake == WAKE_DUE && watch->screen.is_frozen) {
            skip_interval(watch);
        } else {
            update_view(watch);
            tables++;
        }
        /* However long reading takes, there is time left for the keys. */
        const double now_ns = (double)clock_kernel_ns();
        due_ns = fmax(started_ns + request->interval_ns, now_ns + (now_ns - started_ns));
        const bool is_last = wake == WAKE_ENDED || (tables && tables == request->count);
        if (is_last)
            close_screen(watch);
        if (!watch->has_screen)
            top_view_write_plain(stdout, &watch->view, request->plain_rows);
        if (wake == WAKE_ENDED)
            write_ending(watch);
        if (is_last || fflush(stdout) != 0)
            return;
    }
}

static void note_signal(int number)
{
    is_stopping = number != 0;
}

int command_top(int argc, char **argv)
{
    struct watch watch = {.request = {.interval_ns = 1e9, .plain_rows = PLAIN_ROWS}};
    if (!read_flags(&watch.request, &watch.view, argc, argv))
        return print_help();
    const int32_t pid = watch.view.pid;
    char *path = find_profile(pid);
    watch.process = (int)syscall(SYS_pidfd_open, pid, 0);
    if (watch.process < 0 && errno == ENOSYS)
        message_fail("`probe top` needs Linux 5.3 or later; `probe report` reads a live run too");
    if (watch.process < 0)
        message_fail("cannot watch %" PRId32 ": %s", pid,
                     errno == EINVAL || errno == ENOENT ? "it is a thread; give its process's id"
                                                        : strerror(errno));
    message_fail_if(family_begin(&watch.family, pid, path));
    free(path);
    skip_interval(&watch);
    if (family_drop_ended(&watch.family))
        skip_interval(&watch);
    static const int stopping[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};
    for (size_t i = 0; i < COUNT_OF(stopping); i++)
        if (signal(stopping[i], note_signal) == SIG_IGN)
            signal(stopping[i], SIG_IGN);
    watch.has_screen = !watch.request.is_plain && top_screen_open(&watch.screen, &watch.view);
    watch_process(&watch);
    close_screen(&watch);
    free(watch.view.rows.items);
    profile_free(&watch.interval.profile);
    baseline_free(&watch.baseline);
    family_free(&watch.family);
    return command_close_output(stdout, "the output");
}
