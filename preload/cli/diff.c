#include "preload/cli/commands.h"
#include "preload/cli/messages.h"
#include "preload/cli/reading.h"
#include "runtime/profile/run_folder.h"
#include "runtime/reports/comparison.h"
#include "runtime/reports/listing.h"
#include "runtime/support/names.h"

#include <math.h>

enum {
    EXIT_REGRESSION = 1
};

static const struct {
    const char *name;
    void (*write)(FILE *, const struct comparison *, uint32_t);
    uint32_t top;
} formats[] = {{"text", comparison_write_text, 30},
               {"json", comparison_write_json, LISTING_ALL},
               {"html", comparison_write_html, 2000}};

struct request {
    uint32_t format;
    uint32_t top;
    double threshold_percent;
    const char *filter;
    const char *output;
};

static int print_help(void)
{
    puts("Usage: probe diff BASE NEW [FLAGS]\n\n"
         "Shows two runs side by side, and which functions changed by more than noise.\n\n"
         "  --fail-over PERCENT  exit 1 if a function's calls are slower by more than this,\n"
         "                       and by more than noise\n"
         "  --filter SELECTORS   only these functions\n"
         "  --top N|all          how many rows\n"
         "  --format FORMAT      text (default), json, html\n"
         "  -o, --output FILE    write to FILE and not to standard output");
    return command_close_output(stdout, "the output");
}

static double read_percent(const char *value)
{
    char *end = NULL;
    const double percent = strtod(value, &end);
    if (end == value || end[strspn(end, "% \t\r\n")] || !(percent >= 0 && percent < 1e15))
        message_fail("--fail-over: '%s' is not a percentage, such as 10 or 2.5", value);
    return percent;
}

static char *load(struct profile *profile, char *const *path, const struct request *request)
{
    struct run_folder run;
    message_fail_if(run_folder_find(&run, *path));
    profile_begin(profile);
    profile->wants_uncalled = request->filter != NULL;
    reading_load(profile, &run.path, 1);
    char *name = name_printable(run.path);
    run_folder_close(&run);
    return name;
}

static int compare(char *const *paths, const struct request *request)
{
    struct profile profiles[SIDES];
    char *names[SIDES];
    struct comparison comparison = {.threshold_percent = request->threshold_percent};
    for (int side = 0; side < SIDES; side++)
        comparison.names[side] = names[side] = load(&profiles[side], paths + side, request);
    if (request->filter)
        reading_filter(profiles, SIDES, request->filter);
    comparison_add_functions(&comparison, profiles);
    comparison_judge(&comparison);
    uint32_t compared = 0;
    for (int verdict = 0; verdict <= VERDICT_NOISE; verdict++)
        compared += comparison.verdicts[verdict];
    if (!compared && !isnan(request->threshold_percent))
        message_fail("no function was timed in both runs, so --fail-over has nothing to judge");

    FILE *file = reading_open_output(request->output);
    formats[request->format].write(file, &comparison,
                                   request->top ? request->top : formats[request->format].top);
    reading_close_output(file, request->output);
    comparison_free(&comparison);
    for (int side = 0; side < SIDES; side++) {
        profile_free(&profiles[side]);
        free(names[side]);
    }
    return comparison.verdicts[VERDICT_REGRESSED] ? EXIT_REGRESSION : EXIT_SUCCESS;
}

int command_diff(int argc, char **argv)
{
    static const struct option flags[] = {{"fail-over", required_argument, NULL, 'p'},
                                          {"filter", required_argument, NULL, 'F'},
                                          {"top", required_argument, NULL, 'n'},
                                          {"format", required_argument, NULL, 'f'},
                                          {"output", required_argument, NULL, 'o'},
                                          {"help", no_argument, NULL, 'h'},
                                          {0}};
    const char *names[COUNT_OF(formats)];
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        names[i] = formats[i].name;
    struct request request = {.threshold_percent = NAN};
    for (int flag = 0; (flag = command_next_flag(argc, argv, ":o:h", flags)) != -1;) {
        if (flag == 'h')
            return print_help();
        if (flag == 'p')
            request.threshold_percent = read_percent(optarg);
        if (flag == 'n')
            request.top = reading_limit("--top", optarg);
        if (flag == 'f')
            request.format = reading_word("--format", optarg, names, COUNT_OF(names));
        request.filter = flag == 'F' ? optarg : request.filter;
        request.output = flag == 'o' ? optarg : request.output;
    }
    if (argc - optind != SIDES)
        message_fail("diff needs two runs: probe diff BASE NEW");
    return compare(argv + optind, &request);
}
