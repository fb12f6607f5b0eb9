#include "preload/cli/commands.h"
#include "preload/cli/parts/command.h"
#include "preload/cli/parts/reading.h"
#include "preload/cli/parts/transaction_flags.h"
#include "preload/helper/options.h"
#include "runtime/reports/view_output.h"
#include "runtime/support/messages.h"

#include <unistd.h>

struct request {
    const struct report_format *format;
    enum view_index view;
    struct listing listing;
    const char *filter;
    const char *output;
    struct transaction_selection selection;
};

static int print_help(void)
{
    fputs("Usage: probe report [RUN...] [FLAGS]\n\n"
          "Shows runs, with all their processes merged. RUN is a run's folder, or a folder of\n"
          "runs, which stands for its latest. The default is $PROBE_OUT, or probe.out.\n\n"
          "  --format FORMAT     ",
          stdout);
    for (const struct report_format *format = report_formats; format->name; format++)
        printf("%s%s", format->name,
               format == report_formats ? " (default), "
               : format[1].name         ? ", "
                                        : "\n");
    puts("  -o, --output FILE   write to FILE and not to standard output\n"
         "  --pid PID           only this process\n"
         "  --tid TID           only this thread\n\n"
         "For text, json and csv:\n"
         "  --view VIEW");
    for (int view = 0; view < VIEW_COUNT; view++)
        printf("      %-16s%s\n", report_views[view].name, report_views[view].summary);
    fputs("  --filter SELECTORS  only these functions, such as 'ngx_*,!*_log*' or '*@libssl'\n"
          "  --callers FUNCTION  short for --view callers --filter FUNCTION\n"
          "  --callees FUNCTION  short for --view callees --filter FUNCTION\n"
          "  --top N|all         how many functions, or rows of the tree\n"
          "  --depth N           how many levels of the tree\n"
          "  --sort KEY          ",
          stdout);
    for (int key = SORT_SELF; key < SORT_KEYS; key++)
        printf("%s%s", sort_table[key].name,
               key == SORT_KEYS - 1 ? "\n"
               : key == SORT_P50    ? ",\n                      "
                                    : ", ");
    transaction_flags_print_help();
    return command_close_output(stdout, "the output");
}

static enum view_index choose_view(const char *value)
{
    const char *names[VIEW_COUNT];
    for (int view = 0; view < VIEW_COUNT; view++)
        names[view] = report_views[view].name;
    return reading_word("--view", value, names, VIEW_COUNT);
}

static enum sort_key choose_sort(const char *value, enum view_index view)
{
    const char *names[SORT_KEYS];
    for (int key = 0; key < SORT_KEYS; key++)
        names[key] = sort_table[key].name;
    const uint32_t end = view == VIEW_TREE ? SORT_NAME + 1 : SORT_KEYS;
    return SORT_SELF + reading_word("--sort", value, names + SORT_SELF, end - SORT_SELF);
}

static void check(const struct request *request)
{
    const struct listing *listing = &request->listing;
    if (!view_fits_format(request->format) &&
        (request->view || request->filter || listing->sort || listing->top))
        message_fail("--view, --filter, --sort and --top are for text, json and csv; %s shows the "
                     "whole profile",
                     request->format->name);
    if (listing->depth != LISTING_ALL && request->view != VIEW_TREE)
        message_fail("--depth is for --view tree");
}

/* Returns false if help is wanted. */
static bool read_flags(int argc, char **argv, struct request *request, struct profile_query *query)
{
    static const struct option flags[] = {
        {"format", required_argument, NULL, 'f'},  {"output", required_argument, NULL, 'o'},
        {"pid", required_argument, NULL, 'p'},     {"tid", required_argument, NULL, 't'},
        {"view", required_argument, NULL, 'v'},    {"filter", required_argument, NULL, 'F'},
        {"callers", required_argument, NULL, 'c'}, {"callees", required_argument, NULL, 'C'},
        {"top", required_argument, NULL, 'n'},     {"depth", required_argument, NULL, 'd'},
        {"sort", required_argument, NULL, 's'},    TRANSACTION_FLAGS,
        {"help", no_argument, NULL, 'h'},          {0}};
    const char *sort = NULL;
    for (int flag = 0; (flag = command_next_flag(argc, argv, ":o:h", flags)) != -1;) {
        const char *problem = NULL;
        switch (flag) {
        case 'f':
            if ((problem = options_choose_format(optarg, &request->format)) != NULL)
                message_fail("--format: %s", problem);
            break;
        case 'o':
            request->output = optarg;
            break;
        case 'p':
            query->only_pid = (int32_t)reading_number("--pid", optarg, 1, INT32_MAX);
            break;
        case 't':
            query->only_tid = (int32_t)reading_number("--tid", optarg, 1, INT32_MAX);
            break;
        case 'v':
            request->view = choose_view(optarg);
            break;
        case 'c':
        case 'C':
            request->view = flag == 'c' ? VIEW_CALLERS : VIEW_CALLEES;
            request->filter = optarg;
            break;
        case 'F':
            request->filter = optarg;
            break;
        case 'n':
            request->listing.top = reading_limit("--top", optarg);
            break;
        case 'd':
            request->listing.depth = reading_limit("--depth", optarg);
            break;
        case 's':
            sort = optarg;
            break;
        default:
            if (!transaction_flags_take(&request->selection, flag, optarg))
                return false;
        }
    }
    request->listing.sort = sort ? choose_sort(sort, request->view) : SORT_DEFAULT;
    check(request);
    return true;
}

int command_report(int argc, char **argv)
{
    struct request request = {.format = report_formats,
                              .listing = {.depth = LISTING_ALL},
                              .selection = EVERY_TRANSACTION};
    struct profile_query query = {0};
    if (!read_flags(argc, argv, &request, &query))
        return print_help();
    const struct report_view *view = &report_views[request.view];
    query.wants_tree = request.format->needs_tree || view->needs_tree;
    query.wants_uncalled = request.filter != NULL;
    query.split = view->split;
    struct profile profile;
    reading_load(&profile, query, argv + optind, argc - optind);
    message_fail_if(view_refusal(view, request.format, profile.sampling != NULL));
    if (request.filter)
        reading_filter(&profile, 1, request.filter);
    transaction_flags_apply(&request.selection, &profile, 1);

    FILE *file = reading_open_output(request.output);
    if (request.format->is_binary && isatty(fileno(file)))
        message_fail("%s is a binary format: give -o FILE, or redirect the output",
                     request.format->name);
    message_fail_if(view_write(file, &profile, view, request.format, request.listing));
    if (request.format->write_notes)
        request.format->write_notes(stderr, &profile);
    profile_free(&profile);
    return reading_close_output(file, request.output);
}
