#include "preload/cli/commands.h"
#include "preload/cli/parts/command.h"
#include "preload/cli/parts/reading.h"
#include "preload/cli/parts/transaction_flags.h"
#include "runtime/model/profile_figures.h"
#include "runtime/model/trace.h"
#include "runtime/reports/writing/histogram.h"
#include "runtime/reports/writing/units.h"
#include "runtime/support/messages.h"

#include <math.h>

static const uint64_t longest_edge = UINT64_C(1000000000000000);

/* All the functions that were asked for, as one. */
struct chosen {
    const struct profile_function *first;
    uint32_t count;
    uint64_t calls;
    uint64_t timed;
    uint64_t open_ended;
    struct mark_set marks; /* of their durations */
    struct distribution durations;
};

static int print_help(void)
{
    puts("Usage: probe latency FUNCTION|TRANSACTION [RUN...] [FLAGS]\n\n"
         "Shows a histogram of a function's calls, or of transactions. FUNCTION is a selector,\n"
         "and all that it matches is merged. Times are microseconds.\n\n"
         "  -n, --use-nsec    times are nanoseconds\n"
         "  --bucket-range N  rows of equal width, in place of rows that double\n"
         "  --min-latency N   where the first row ends (default: the range)\n"
         "  --max-latency N   where the last row starts (default: 20 rows later)\n"
         "  --hide-empty      leave out the rows with no calls\n"
         "  --pid PID         only this process\n"
         "  --tid TID         only this thread");
    transaction_flags_print_help();
    return command_close_output(stdout, "the output");
}

static struct chosen choose(const struct profile *profile)
{
    struct chosen chosen = {.durations = {.min = NAN, .max = NAN}};
    ARRAY_EACH (item, profile->called) {
        const struct profile_function *function = *item;
        if (function->is_hidden)
            continue;
        chosen.first = chosen.count++ ? chosen.first : function;
        chosen.calls += function->calls;
        chosen.timed += function->timed;
        chosen.open_ended += function->unwound + function->unfinished;
        chosen.marks.has[function_durations(function).mark] = true;
        distribution_merge(&chosen.durations, &function->durations);
    }
    return chosen;
}

static void take_calls(void *histogram, __attribute__((unused)) const struct traced_thread *thread,
                       const struct traced_call *calls, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        if (!calls[i].function->is_hidden && calls[i].end == TRACED_RETURNED)
            histogram_add(histogram, calls[i].ns);
}

/* Fails, leaving it empty, unless a trace has every call that the statistics have. */
static bool fill_exactly(struct histogram *histogram, const struct profile *profile,
                         const struct chosen *chosen)
{
    if (trace_extent_of(profile) != TRACE_WHOLE || chosen->marks.has[MARK_ESTIMATE] ||
        !chosen->timed)
        return false;
    message_fail_if(trace_visit(
        profile, &(struct trace_visitor){.only = chosen->count == 1 ? chosen->first : NULL,
                                         .take = take_calls,
                                         .context = histogram}));
    if (histogram->total == chosen->durations.count)
        return true;
    histogram_clear(histogram);
    return false;
}

/* The timed calls' weights add up to a little less than the calls that they stand for. */
static uint64_t represented_calls(const struct chosen *chosen)
{
    return chosen->durations.count > chosen->timed && chosen->calls > chosen->open_ended
               ? chosen->calls - chosen->open_ended
               : chosen->durations.count;
}

static void write_notes(const struct chosen *chosen, bool is_exact)
{
    if (is_exact)
        puts("\n# The rows are exact: they come from the trace.");
    if (chosen->count > 1)
        printf("\n# Merged: %s and %s more.\n", chosen->first->name,
               units_count(chosen->count - 1).text);
    if (chosen->marks.has[MARK_ESTIMATE])
        printf("\n# ~ Estimated by pacing: %s of %s calls were timed.\n"
               "# Name the function in PROBE_FUNCS to time every call.\n",
               units_count(chosen->timed).text, units_count(chosen->calls).text);
    if (chosen->open_ended)
        printf("\n# Left out: %s unwound or unfinished.\n", units_count(chosen->open_ended).text);
    if (chosen->marks.has[MARK_LOWER_BOUND])
        puts("\n# Some times are lower bounds: those calls were seen only up to a tail jump.");
}

static void explain_absence(const struct profile *profile, const struct chosen *chosen,
                            const char *name)
{
    ARRAY_EACH (function, profile->skipped)
        if (!(*function)->is_hidden && (*function)->reason && !chosen->calls) {
            message_print("%s was skipped: %s", (*function)->name, (*function)->reason);
            return;
        }
    message_print("%s %s", name,
                  !chosen->calls       ? "was never called"
                  : chosen->open_ended ? "never returned"
                                       : "was counted, but not timed");
}

static void show(const struct profile *profile, struct histogram *histogram, const char *name,
                 bool hides_empty)
{
    struct chosen chosen = choose(profile);
    const bool is_exact = fill_exactly(histogram, profile, &chosen);
    if (!is_exact)
        histogram_fill(histogram, &chosen.durations, represented_calls(&chosen));
    histogram_write(stdout, histogram, &chosen.durations, hides_empty);
    if (histogram->total)
        write_notes(&chosen, is_exact);
    else
        explain_absence(profile, &chosen, name);
    free(chosen.durations.bins.items);
}

/* A function of the same name comes first. */
static bool names_transaction(const struct profile *profile, const char *name)
{
    ARRAY_EACH (function, profile->called)
        if (strcmp((*function)->name, name) == 0)
            return false;
    uint64_t selected = 0;
    ARRAY_EACH (module, profile->modules)
        selected += (*module)->selected;
    ARRAY_EACH (transaction, profile->transactions)
        if (!selected || strcmp((*transaction)->name, name) == 0)
            return true;
    return false;
}

static void show_transactions(const struct profile *profile, struct histogram *histogram,
                              bool hides_empty)
{
    struct distribution durations = {.min = NAN, .max = NAN};
    uint64_t incomplete = 0;
    enum mark mark = MARK_MEASURED;
    ARRAY_EACH (transaction, profile->transactions) {
        const struct profile_category *overall = (*transaction)->overall;
        distribution_merge(&durations, &overall->durations);
        incomplete += overall->never_ended + overall->never_began;
        mark = mark_of_sum(mark, category_durations(overall).mark);
        ARRAY_EACH (category, (*transaction)->categories)
            ARRAY_EACH (route, (*category)->routes)
                ARRAY_EACH (pick, (*route)->picks)
                    histogram_add(histogram, pick->ns);
    }
    if (histogram->total != durations.count) {
        histogram_clear(histogram);
        histogram_fill(histogram, &durations, durations.count);
    }
    histogram_write(stdout, histogram, &durations, hides_empty);
    if (mark == MARK_ESTIMATE)
        puts("\n# ~ Estimated from a random pick of the transactions.");
    if (incomplete)
        printf("\n# Left out: %s incomplete.\n", units_count(incomplete).text);
    free(durations.bins.items);
}

int command_latency(int argc, char **argv)
{
    static const struct option flags[] = {{"use-nsec", no_argument, NULL, 'n'},
                                          {"bucket-range", required_argument, NULL, 'r'},
                                          {"min-latency", required_argument, NULL, 'l'},
                                          {"max-latency", required_argument, NULL, 'L'},
                                          {"hide-empty", no_argument, NULL, 'e'},
                                          {"pid", required_argument, NULL, 'p'},
                                          {"tid", required_argument, NULL, 't'},
                                          TRANSACTION_FLAGS,
                                          {"help", no_argument, NULL, 'h'},
                                          {0}};
    struct histogram_scale scale = {0};
    bool hides_empty = false;
    struct transaction_selection selection = EVERY_TRANSACTION;
    struct profile_query query = {.wants_uncalled = true};
    for (int flag = 0; (flag = command_next_flag(argc, argv, ":nh", flags)) != -1;) {
        if (flag == 'h')
            return print_help();
        if (flag == 'r')
            scale.range = reading_number("--bucket-range", optarg, 0, longest_edge);
        if (flag == 'l')
            scale.min = reading_number("--min-latency", optarg, 0, longest_edge);
        if (flag == 'L')
            scale.max = reading_number("--max-latency", optarg, 0, longest_edge);
        if (flag == 'p')
            query.only_pid = (int32_t)reading_number("--pid", optarg, 1, INT32_MAX);
        if (flag == 't')
            query.only_tid = (int32_t)reading_number("--tid", optarg, 1, INT32_MAX);
        scale.is_in_ns |= flag == 'n';
        hides_empty |= flag == 'e';
        transaction_flags_take(&selection, flag, optarg);
    }
    if (optind == argc && !selection.names.count)
        message_fail("latency needs a function or a transaction: probe latency FUNCTION [RUN]");
    struct histogram histogram;
    message_fail_if(histogram_begin(&histogram, scale));
    const char *name = selection.names.count ? NULL : argv[optind++];
    struct profile profile;
    reading_load(&profile, query, argv + optind, argc - optind);
    if (profile.sampling)
        message_fail(
            "a sampled run has no durations of calls or transactions; record one with probe run");
    if (name && (transaction_selection_is_set(&selection) || names_transaction(&profile, name)))
        transaction_flags_take(&selection, FLAG_TXN, name);
    if (selection.names.count) {
        transaction_flags_apply(&selection, &profile, 1);
        show_transactions(&profile, &histogram, hides_empty);
    } else {
        reading_filter(&profile, 1, name);
        show(&profile, &histogram, name, hides_empty);
    }
    ARRAY_EACH (warning, profile.warnings)
        message_print("%s", *warning);
    histogram_free(&histogram);
    profile_free(&profile);
    return command_close_output(stdout, "the output");
}
