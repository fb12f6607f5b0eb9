#include "preload/cli/commands.h"
#include "preload/cli/parts/command.h"
#include "preload/cli/parts/reading.h"
#include "preload/cli/parts/transaction_flags.h"
#include "runtime/archive/run_folder.h"
#include "runtime/counters/perf_stat_reader.h"
#include "runtime/reports/diff/comparison_output.h"
#include "runtime/reports/views/listing.h"
#include "runtime/support/messages.h"
#include "runtime/support/names.h"

#include <math.h>
#include <sys/stat.h>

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
    struct transaction_selection selection;
};

static int print_help(void)
{
    puts("Usage: probe diff BASE NEW [FLAGS]\n\n"
         "Shows two runs, or two files from perf stat -x or -j, side by side, and what changed by\n"
         "more than noise.\n\n"
         "  --fail-over PERCENT  exit 1 if a function's calls or a transaction are slower, or a\n"
         "                       file's counter is higher, by more than this and than noise\n"
         "  --filter SELECTORS   only these functions\n"
         "  --top N|all          how many rows\n"
         "  --format FORMAT      text (default), json, html\n"
         "  -o, --output FILE    write to FILE and not to standard output");
    transaction_flags_print_help();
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

/* Fills the profile or the file, and leaves the other empty. Returns its name. */
static char *load(struct profile *profile, struct perf_stat_file *file, const char *path,
                  const struct request *request)
{
    *profile = (struct profile){0};
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISDIR(status.st_mode)) {
        message_fail_if(perf_stat_read(file, path));
        return name_printable(path);
    }
    struct run_folder run;
    message_fail_if(run_folder_find(&run, path));
    reading_load(profile, (struct profile_query){.wants_uncalled = request->filter != NULL},
                 &run.path, 1);
    char *name = name_printable(run.path);
    run_folder_close(&run);
    return name;
}

static int compare(char *const *paths, struct request *request)
{
    struct profile profiles[SIDES];
    struct perf_stat_file files[SIDES] = {0};
    const reading_array *readings[SIDES];
    char *names[SIDES];
    struct comparison comparison = {.threshold_percent = request->threshold_percent};
    for (int side = 0; side < SIDES; side++) {
        comparison.names[side] = names[side] =
            load(&profiles[side], &files[side], paths[side], request);
        readings[side] =
            profiles[side].counts ? &profiles[side].counts->program : &files[side].readings;
    }
    const bool has_file = files[SIDE_BASE].readings.count || files[SIDE_NEW].readings.count;
    if (has_file && (!readings[SIDE_BASE]->count || !readings[SIDE_NEW]->count))
        message_fail("a perf stat file can be compared only with another, or with a run that has "
                     "PROBE_COUNTERS");
    const char *mismatch =
        sampling_mismatch(profiles[SIDE_BASE].sampling, profiles[SIDE_NEW].sampling);
    if (mismatch)
        message_fail("the runs cannot be compared: %s", mismatch);
    if (request->filter)
        reading_filter(profiles, SIDES, request->filter);
    transaction_flags_apply(&request->selection, profiles, SIDES);
    if (!has_file)
        comparison_add_profiles(&comparison, profiles);
    comparison_judge(&comparison);
    comparison_add_counters(&comparison, readings);
    uint32_t compared = 0;
    for (int verdict = 0; verdict <= VERDICT_NOISE; verdict++)
        compared += comparison.verdicts[verdict];
    if (!compared && !isnan(request->threshold_percent))
        message_fail("%s, so --fail-over has nothing to judge",
                     has_file ? "no counter has a value on both sides"
                              : "no function or transaction was timed in both runs");

    FILE *file = reading_open_output(request->output);
    formats[request->format].write(file, &comparison,
                                   request->top ? request->top : formats[request->format].top);
    reading_close_output(file, request->output);
    comparison_free(&comparison);
    for (int side = 0; side < SIDES; side++) {
        profile_free(&profiles[side]);
        perf_stat_free(&files[side]);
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
                                          TRANSACTION_FLAGS,
                                          {"help", no_argument, NULL, 'h'},
                                          {0}};
    const char *names[COUNT_OF(formats)];
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        names[i] = formats[i].name;
    struct request request = {.threshold_percent = NAN, .selection = EVERY_TRANSACTION};
    for (int flag = 0; (flag = command_next_flag(argc, argv, ":o:h", flags)) != -1;) {
        if (flag == 'h')
            return print_help();
        if (flag == 'p')
            request.threshold_percent = read_percent(optarg);
        if (flag == 'n')
            request.top = reading_limit("--top", optarg);
        if (flag == 'f')
            request.format = reading_word("--format", optarg, names, COUNT_OF(names));
        transaction_flags_take(&request.selection, flag, optarg);
        request.filter = flag == 'F' ? optarg : request.filter;
        request.output = flag == 'o' ? optarg : request.output;
    }
    if (argc - optind != SIDES)
        message_fail("diff needs two runs, or two perf stat files: probe diff BASE NEW");
    return compare(argv + optind, &request);
}
