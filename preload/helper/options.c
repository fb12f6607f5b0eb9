#include "preload/helper/options.h"

#include "preload/library/interface/protocol.h"

#include <libiberty/safe-ctype.h>
#include <strings.h>
#include <unistd.h>

#define VARIABLE_PREFIX "PROBE_"

enum {
    DEFAULT_SLOWEST = 5,
    LEAST_TRACE_BYTES = 16 * 1024,
};

static const double largest_trace_bytes = 0x1p36;
static const char size_prefixes[] = "KMG";

char *options_choose(const char *value, const char *const *words, uint32_t count, uint32_t *index)
{
    value += strspn(value, " \t");
    size_t length = strlen(value);
    while (length && ISSPACE(value[length - 1]))
        length--;
    for (uint32_t i = 0; i < count; i++) {
        if (strlen(words[i]) == length && strncasecmp(words[i], value, length) == 0) {
            *index = i;
            return NULL;
        }
    }
    struct nearest nearest = {.wanted = value};
    char *list = xstrdup("");
    for (uint32_t i = 0; i < count; i++) {
        nearest_offer(&nearest, words[i]);
        list = reconcat(list, list, i ? ", " : "", words[i], NULL);
    }
    char *problem =
        xasprintf("'%s' is not one of %s; the nearest is '%s'", value, list, nearest.best);
    free(list);
    free(nearest.best);
    return problem;
}

char *options_choose_format(const char *value, const struct report_format **format)
{
    const char *names[32];
    uint32_t count = 0;
    for (; report_formats[count].name; count++)
        names[count] = report_formats[count].name;
    uint32_t index = 0;
    char *problem = options_choose(value, names, count, &index);
    *format = &report_formats[index];
    return problem;
}

static char *set_funcs(struct options *options, const char *value)
{
    options->funcs = value;
    return NULL;
}

static char *set_funcs_file(struct options *options, const char *value)
{
    options->funcs_file = value;
    return NULL;
}

static char *set_timing(struct options *options, const char *value)
{
    static const char *const words[] = {
        [TIMING_AUTO] = "auto", [TIMING_ALL] = "all", [TIMING_COUNT] = "count"};
    uint32_t index = TIMING_AUTO;
    char *problem = options_choose(value, words, COUNT_OF(words), &index);
    options->timing = index;
    return problem;
}

static char *set_out(struct options *options, const char *value)
{
    options->out = value;
    return NULL;
}

static char *set_run(struct options *options, const char *value)
{
    if (strchr(value, '/') || strcmp(value, ".") == 0 || strcmp(value, "..") == 0)
        return xasprintf("'%s' is a path and not a name; PROBE_OUT chooses the folder", value);
    options->run = value;
    return NULL;
}

static char *set_reports(struct options *options, const char *value)
{
    char *list = xstrdup(value);
    char *problem = NULL;
    uint32_t reports = 0;
    char *rest = NULL;
    for (char *word = strtok_r(list, ", \t\r\n", &rest); word;
         word = strtok_r(NULL, ", \t\r\n", &rest)) {
        const struct report_format *format = NULL;
        if (strcasecmp(word, "none") == 0)
            continue;
        char *wrong = options_choose_format(word, &format);
        reports |= wrong ? 0 : 1U << (format - report_formats);
        if (problem)
            free(wrong);
        else
            problem = wrong;
    }
    if (reports || !problem)
        options->reports = reports;
    free(list);
    return problem;
}

static char *set_quiet(struct options *options, const char *value)
{
    static const char *const words[] = {"0", "1"};
    uint32_t index = 0;
    char *problem = options_choose(value, words, COUNT_OF(words), &index);
    options->is_quiet = index;
    return problem;
}

static char *set_start(struct options *options, const char *value)
{
    static const char *const words[] = {"on", "paused"};
    uint32_t index = 0;
    char *problem = options_choose(value, words, COUNT_OF(words), &index);
    options->starts_paused = index;
    return problem;
}

static char *set_cache(struct options *options, const char *value)
{
    static const char *const words[] = {"on", "off"};
    uint32_t index = 0;
    char *problem = options_choose(value, words, COUNT_OF(words), &index);
    options->avoids_cache = index;
    return problem;
}

static char *set_clock(struct options *options, const char *value)
{
    static const char *const words[] = {
        [CLOCK_AUTO] = "auto", [CLOCK_FORCE_TSC] = "tsc", [CLOCK_FORCE_KERNEL] = "kernel"};
    uint32_t index = CLOCK_AUTO;
    char *problem = options_choose(value, words, COUNT_OF(words), &index);
    options->clock = index;
    return problem;
}

static char *set_trace(struct options *options, const char *value)
{
    static const char *const words[] = {
        [TRACE_MODE_OFF] = "off", [TRACE_MODE_ALL] = "all", [TRACE_MODE_LAST] = "last:SIZE"};
    value += strspn(value, " \t");
    if (strncasecmp(value, "last:", 5) != 0)
        return options_choose(value, words, COUNT_OF(words), &options->settings.trace_mode);
    char *unit = NULL;
    double bytes = strtod(value + 5, &unit);
    unit += strspn(unit, " ");
    const char *prefix = *unit ? strchr(size_prefixes, TOUPPER(*unit)) : NULL;
    if (prefix) {
        bytes *= 1 << 10 * (prefix - size_prefixes + 1);
        unit += 1 + (TOLOWER(unit[1]) == 'i');
    }
    unit += TOLOWER(*unit) == 'b';
    if (unit[strspn(unit, " \t\r\n")] ||
        !(bytes >= LEAST_TRACE_BYTES && bytes <= largest_trace_bytes))
        return xasprintf("'%s' needs a size from 16K to 64G, such as last:4M", value);
    options->settings.trace_mode = TRACE_MODE_LAST;
    options->settings.trace_bytes = (uint64_t)bytes;
    return NULL;
}

static char *set_slowest(struct options *options, const char *value)
{
    char *end = NULL;
    const long count = strtol(value, &end, 10);
    if (end == value || end[strspn(end, " \t\r\n")] || count < 0 || count > SLOWEST_LIMIT)
        return xasprintf("'%s' is not a number from 0 to %d", value, SLOWEST_LIMIT);
    options->settings.slowest = (uint32_t)count;
    return NULL;
}

static char *set_args(struct options *options, const char *value)
{
    options->args = value;
    return NULL;
}

static char *set_counters(struct options *options, const char *value)
{
    options->counters = value;
    return NULL;
}

static char *set_txn(struct options *options, const char *value)
{
    options->txn = value;
    return NULL;
}

const struct option_entry option_table[] = {
    {"PROBE_FUNCS", "funcs", "SELECTORS", "functions to probe, or none (default: *)", set_funcs},
    {"PROBE_FUNCS_FILE", "funcs-file", "FILE", "more selectors, one a line", set_funcs_file},
    {"PROBE_TIMING", "timing", "MODE", "auto (default), all or count", set_timing},
    {"PROBE_OUT", "out", "FOLDER", "where runs are kept (default: probe.out)", set_out},
    {"PROBE_RUN", "run", "NAME", "the run to start or join", set_run},
    {"PROBE_REPORT", "report", "FORMATS", "written at exit (default: text)", set_reports},
    {"PROBE_QUIET", "quiet", NULL, "no table at exit", set_quiet},
    {"PROBE_TRACE", "trace", "MODE", "off (default), all, or last:SIZE a thread", set_trace},
    {"PROBE_SLOWEST", "slowest", "N", "calls kept of a named function (default: 5)", set_slowest},
    {"PROBE_ARGS", "args", "ENTRIES", "values to keep: f(arg1, arg2:str); ...", set_args},
    {"PROBE_COUNTERS", "counters", "EVENTS", "perf events, or @FILE", set_counters},
    {"PROBE_TXN", "txn", "DEFINITIONS", "transactions: name=point>point; ...", set_txn},
    {"PROBE_START", "start", "STATE", "on (default), or paused until resumed", set_start},
    {"PROBE_CLOCK", "clock", "CLOCK", "auto (default), tsc or kernel", set_clock},
    {"PROBE_CACHE", "cache", "STATE", "the plan cache: on (default) or off", set_cache},
    {0},
};

static char *read_setting(struct options *options, const char *name, const char *value)
{
    if (strcmp(name, JOIN_VARIABLE) == 0 || strcmp(name, HELPER_VARIABLE) == 0)
        return NULL;
    struct nearest nearest = {.wanted = name};
    const struct option_entry *entry = option_table;
    for (; entry->variable && strcmp(entry->variable, name) != 0; entry++)
        nearest_offer(&nearest, entry->variable);
    char *problem = NULL;
    if (!entry->variable)
        problem = xasprintf("%s is not a known variable; the nearest is %s", name, nearest.best);
    else if (*value && (problem = entry->set(options, value)) != NULL)
        problem = reconcat(problem, name, ": ", problem, NULL);
    free(nearest.best);
    return problem;
}

void options_read_settings(struct options *options, char *const *settings, string_array *problems)
{
    *options = (struct options){.reports = 1, .settings.slowest = DEFAULT_SLOWEST};
    for (char *const *setting = settings; *setting; setting++) {
        const char *equals = strchr(*setting, '=');
        if (!equals || strncmp(*setting, VARIABLE_PREFIX, strlen(VARIABLE_PREFIX)) != 0)
            continue;
        char *name = xstrndup(*setting, (size_t)(equals - *setting));
        char *problem = read_setting(options, name, equals + 1);
        if (problem)
            ARRAY_PUSH(*problems, problem);
        free(name);
    }
    if (options->txn && !options->funcs && !options->funcs_file)
        options->funcs = "none";
    if (options->timing == TIMING_COUNT &&
        (options->args || options->settings.trace_mode != TRACE_MODE_OFF))
        ARRAY_PUSH(*problems, xstrdup("PROBE_TIMING=count times no call, so PROBE_ARGS and "
                                      "PROBE_TRACE would record nothing"));
    /* A trace is to hold every call, and a sum needs its exact callers. */
    if (options->timing == TIMING_AUTO && (options->settings.trace_mode != TRACE_MODE_OFF ||
                                           (options->args && arguments_have_sum(options->args))))
        options->timing = TIMING_ALL;
}

void options_read_environment(struct options *options, string_array *problems)
{
    options_read_settings(options, environ, problems);
}
