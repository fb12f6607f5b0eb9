#include "runtime/counters/naming.h"

#include "runtime/counters/event_list.h"
#include "runtime/counters/known_events.h"
#include "runtime/counters/metrics.h"
#include "runtime/counters/model_events.h"
#include "runtime/support/text_file.h"

#include <libiberty/safe-ctype.h>
#include <string.h>

struct naming {
    struct counter_list *list;
    enum processor_kind kind;
    uint8_t default_modes;
    string_array *problems;
    string_array left_out;
};

static void add_spec(struct naming *naming, const char *name, struct counter_spec spec)
{
    struct counter_list *list = naming->list;
    for (uint32_t i = 0; i < list->count; i++)
        if (strcasecmp(list->specs[i].name, name) == 0 && list->specs[i].modes == spec.modes)
            return;
    if (list->count == COUNTER_LIMIT) {
        ARRAY_PUSH(naming->left_out, xstrdup(name));
        return;
    }
    strncpy(spec.name, name, sizeof spec.name - 1);
    list->specs[list->count++] = spec;
}

/* `suffix` is the metric's :u or :k, which its events take over. */
static bool add_metric(struct naming *naming, const char *metric, const char *suffix, uint8_t modes)
{
    const char *inputs[COUNTER_LIMIT];
    uint32_t count = 0;
    if (!metrics_inputs(metric, naming->kind, inputs, &count))
        return false;
    for (uint32_t i = 0; i < (count ? count : 1); i++) {
        char *name = concat(count ? inputs[i] : metric, suffix, NULL);
        struct counter_spec spec = {.refusal = COUNTER_NO_EQUIVALENT};
        if (count)
            known_events_find(name, naming->kind, &spec);
        spec.modes = modes;
        add_spec(naming, name, spec);
        free(name);
    }
    return true;
}

static const char *find_model_event(const char *name, struct counter_spec *spec)
{
    struct model_event event;
    const char *objection = model_events_find(name, &event);
    if (!objection)
        *spec =
            (struct counter_spec){.type = event.type,
                                  .config = event.config,
                                  .config1 = event.config1,
                                  .modes = (uint8_t)((event.excludes_user ? 0 : COUNTER_USER) |
                                                     (event.excludes_kernel ? 0 : COUNTER_KERNEL))};
    return objection;
}

static void offer_model_event(void *nearest, const char *name, const char *description)
{
    (void)description;
    nearest_offer(nearest, name);
}

static char *describe_unknown(const char *name, const char *objection)
{
    struct nearest nearest = {.wanted = name};
    known_events_offer(&nearest);
    metrics_offer(&nearest);
    model_events_each(offer_model_event, &nearest);
    char *problem =
        xasprintf("there is no event %s%s%s%s; the nearest is %s, and probe events lists them all",
                  name, *objection ? " (" : "", objection, *objection ? ")" : "", nearest.best);
    free(nearest.best);
    return problem;
}

static void add_event(struct naming *naming, const char *name, const char *bare, uint8_t modes)
{
    struct counter_spec spec;
    const bool is_known = known_events_find(bare, naming->kind, &spec);
    /* libpfm4 may know the same name on more processors. */
    const char *objection =
        !is_known || spec.refusal == COUNTER_NOT_ON_THIS_CPU ? find_model_event(bare, &spec) : NULL;
    if (objection && !is_known) {
        ARRAY_PUSH(*naming->problems, describe_unknown(bare, objection));
        return;
    }
    if (spec.modes == COUNTER_BOTH_MODES || !spec.modes)
        spec.modes = modes;
    else if (strcmp(name, bare) != 0)
        spec.modes |= modes; /* as in :u:k */
    add_spec(naming, name, spec);
}

static bool is_plausible(const char *name)
{
    for (const char *letter = name; *letter; letter++)
        if (!ISPRINT(*letter))
            return false;
    return strlen(name) < COUNTER_NAME_BYTES;
}

static void add_name(struct naming *naming, const char *name)
{
    if (!is_plausible(name)) {
        ARRAY_PUSH(*naming->problems,
                   xasprintf("%.*s is not an event's name, which is at most %d ASCII characters",
                             name_fitting_length(name, COUNTER_NAME_BYTES), name,
                             COUNTER_NAME_BYTES - 1));
        return;
    }
    uint8_t modes = naming->default_modes;
    const size_t length = known_events_split_modes(name, &modes);
    char *bare = xstrndup(name, length);
    if (!add_metric(naming, bare, name + length, modes))
        add_event(naming, name, bare, modes);
    free(bare);
}

/* Returns how many names there were. Braces make a group in perf; here all are one group. */
static uint32_t add_names(struct naming *naming, char *text)
{
    uint32_t count = 0;
    for (char *line = NULL; (line = strsep(&text, "\r\n"));) {
        line[strcspn(line, "#")] = '\0';
        for (char *name = NULL; (name = strsep(&line, ",; \t\"{}"));) {
            if (*name) {
                add_name(naming, name);
                count++;
            }
        }
    }
    return count;
}

static char *add_event_list(struct naming *naming, const char *xml)
{
    struct event_list events;
    char *problem = event_list_parse(&events, xml);
    if (!problem && !events.names.count)
        problem = xstrdup("it names no event");
    naming->default_modes = events.modes;
    for (uint32_t i = 0; !problem && i < events.names.count; i++)
        add_name(naming, events.names.items[i]);
    strings_free(&events.names);
    return problem;
}

static void add_file(struct naming *naming, const char *path)
{
    char *text = NULL;
    const char *failure = text_file_read(path, &text);
    char *problem = failure ? xstrdup(failure) : NULL;
    char *start = failure ? NULL : text_trim(text);
    if (start && *start == '<')
        problem = add_event_list(naming, start);
    else if (start && !add_names(naming, start))
        problem = xstrdup("it names no event");
    if (problem)
        ARRAY_PUSH(*naming->problems, xasprintf("cannot read %s: %s", path, problem));
    free(problem);
    free(text);
}

void counter_list_parse(struct counter_list *list, const char *request, enum processor_kind kind,
                        string_array *problems)
{
    struct naming naming = {
        .list = list, .kind = kind, .default_modes = COUNTER_BOTH_MODES, .problems = problems};
    list->processor_kind = kind;
    char *copy = xstrdup(request);
    char *text = text_trim(copy);
    if (*text == '@')
        add_file(&naming, text_trim(text + 1));
    else
        add_names(&naming, text);
    if (naming.left_out.count)
        ARRAY_PUSH(*problems,
                   xasprintf("at most %d counters fit in one run, so there is no room for %s%s",
                             COUNTER_LIMIT, naming.left_out.items[0],
                             naming.left_out.count > 1 ? " and those after it" : ""));
    strings_free(&naming.left_out);
    free(copy);
}
