#include "preload/cli/commands.h"
#include "preload/cli/parts/command.h"
#include "runtime/counters/known_events.h"
#include "runtime/counters/metrics.h"
#include "runtime/counters/model_events.h"
#include "runtime/counters/trial.h"
#include "runtime/support/messages.h"

#include <string.h>

enum {
    NAME_COLUMNS = 46
};

struct listing {
    enum processor_kind kind;
    bool shows_all;
    const char *word;    /* that the names must hold */
    const char *heading; /* of the section, until its first row */
    uint32_t rows;
    bool has_reason[COUNTER_REASON_COUNT];
};

static int print_help(void)
{
    puts("Usage: probe events [--all] [WORD]\n\n"
         "Tries each counter as this user, and shows where its value comes from, or why it has "
         "none.\nWORD keeps the names that hold it.\n\n"
         "  -a, --all  also the cache events, presets and model's events that do not work here");
    return command_close_output(stdout, "the output");
}

static void print_row(struct listing *listing, const char *name, const char *text)
{
    if (!strcasestr(name, listing->word))
        return;
    if (listing->heading)
        printf("%s%s\n", listing->rows ? "\n" : "", listing->heading);
    listing->heading = NULL;
    listing->rows++;
    printf("  %-*s %s\n", NAME_COLUMNS, name, text);
}

/* `detail` says what the name stands for. */
static void print_trial(struct listing *listing, const char *name, const char *detail,
                        const struct counter_reading *reading, bool is_always_shown)
{
    if (reading->reason && !is_always_shown && !listing->shows_all)
        return;
    char *note = reading->reason ? NULL : counter_reading_note(reading);
    char *text = concat(reading->reason ? counter_reason_status(reading->reason)
                                        : counter_source_name(reading->source),
                        *detail ? "  " : "", detail, note ? "  " : "", note ? note : "", NULL);
    const uint32_t rows = listing->rows;
    print_row(listing, name, text);
    listing->has_reason[reading->reason] |= listing->rows > rows;
    free(text);
    free(note);
}

static void list_type(struct listing *listing, const char *heading, uint32_t type,
                      bool is_always_shown)
{
    listing->heading = heading;
    for (const struct known_event *event = known_events; event->name; event++) {
        if (event->type != type || !(event->processors & listing->kind))
            continue;
        const struct counter_reading reading = counter_try(event->name);
        char *detail = event->alias ? concat("also ", event->alias, NULL) : xstrdup("");
        print_trial(listing, event->name, detail, &reading, is_always_shown);
        free(detail);
    }
}

static void list_presets(struct listing *listing)
{
    listing->heading = "PAPI presets";
    for (const struct known_preset *preset = known_presets; preset->name; preset++) {
        if (!(preset->processors & listing->kind))
            continue;
        const struct counter_reading reading = counter_try(preset->name);
        char *detail = concat(preset->exact_on & listing->kind ? "= " : "~ ", preset->event, NULL);
        print_trial(listing, preset->name, detail, &reading, false);
        free(detail);
    }
}

static void list_metrics(struct listing *listing)
{
    listing->heading = "Metrics, which ask for their events";
    const char *previous = "";
    for (const struct metric_formula *formula = metric_formulas; formula->name; formula++) {
        const char *name = formula->group ? formula->group : formula->name;
        if (strcmp(name, previous) == 0)
            continue;
        previous = name;
        const char *inputs[COUNTER_LIMIT];
        uint32_t count = 0;
        metrics_inputs(name, listing->kind, inputs, &count);
        struct counter_reading reading = {.reason = COUNTER_NO_EQUIVALENT};
        for (uint32_t i = 0; i < count && (i == 0 || !reading.reason); i++)
            reading = counter_try(inputs[i]);
        print_trial(listing, name, "", &reading, true);
    }
}

static void print_model_event(void *listing, const char *name, const char *description)
{
    print_row(listing, name, description ? description : "");
}

static void print_reasons(const struct listing *listing)
{
    const char *gap = "\n";
    for (enum counter_reason reason = COUNTER_COUNTED + 1; reason < COUNTER_REASON_COUNT;
         reason++) {
        if (listing->has_reason[reason]) {
            printf("%s%s: %s\n", gap, counter_reason_status(reason), counter_reason_text(reason));
            gap = "";
        }
    }
}

int command_events(int argc, char **argv)
{
    static const struct option flags[] = {
        {"all", no_argument, NULL, 'a'}, {"help", no_argument, NULL, 'h'}, {0}};
    const struct processor processor = processor_identify();
    struct listing listing = {.kind = processor_kind_of(&processor), .word = ""};
    for (int flag = 0; (flag = command_next_flag(argc, argv, ":ah", flags)) != -1;) {
        if (flag == 'h')
            return print_help();
        listing.shows_all = true;
    }
    if (argc - optind > 1)
        message_fail("events takes one word at most: probe events [--all] [WORD]");
    if (optind < argc) {
        listing.word = argv[optind];
        listing.shows_all = true;
    }
    list_type(&listing, "Software events", PERF_TYPE_SOFTWARE, true);
    list_type(&listing, "Generic hardware events", PERF_TYPE_HARDWARE, true);
    list_type(&listing, "Cache events", PERF_TYPE_HW_CACHE, false);
    list_type(&listing, "Inputs of topdown", PERF_TYPE_RAW, false);
    list_presets(&listing);
    list_metrics(&listing);
    listing.heading = "This model's events, from libpfm4 (not tried)";
    if (listing.shows_all || !counter_try("cycles").reason)
        model_events_each(print_model_event, &listing);
    if (!listing.rows)
        message_fail("no event has %s in its name", listing.word);
    print_reasons(&listing);
    return command_close_output(stdout, "the output");
}
