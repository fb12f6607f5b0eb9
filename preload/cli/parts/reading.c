#include "preload/cli/parts/reading.h"

#include "patcher/plan/selector.h"
#include "preload/cli/parts/command.h"
#include "preload/helper/options.h"
#include "runtime/archive/archiving.h"
#include "runtime/archive/run_files.h"
#include "runtime/reports/views/listing.h"
#include "runtime/support/hash.h"
#include "runtime/support/messages.h"

#include <errno.h>
#include <inttypes.h>
#include <libiberty/safe-ctype.h>

/* The same run given twice would double its counts. */
static void add_run(struct profile_builder *builder, const char *path, string_array *added)
{
    struct run_folder run;
    message_fail_if(run_folder_find(&run, path));
    bool is_new = true;
    ARRAY_EACH (earlier, *added)
        is_new &= strcmp(*earlier, run.path) != 0;
    if (is_new) {
        archiving_try(&run);
        message_fail_if(run_files_read(&run, builder));
    }
    ARRAY_PUSH(*added, xstrdup(run.path));
    run_folder_close(&run);
}

void reading_load(struct profile *profile, struct profile_query query, char *const *paths,
                  int count)
{
    struct profile_builder builder = builder_begin(profile, query);
    string_array added = {0};
    const char *out = getenv("PROBE_OUT");
    if (!count)
        add_run(&builder, out && *out ? out : DEFAULT_OUT_FOLDER, &added);
    for (int i = 0; i < count; i++)
        add_run(&builder, paths[i], &added);
    strings_free(&added);
    if (query.only_tid && !profile->processes.count)
        message_fail("no thread %" PRId32 " was recorded%s; probe report --view threads lists them",
                     query.only_tid, query.only_pid ? " in that process" : "");
    if (query.only_pid && !profile->processes.count)
        message_fail("no process %" PRId32
                     " was recorded; probe report --view processes lists them",
                     query.only_pid);
    builder_settle(&builder);
}

/* A glob reaches the C runtime too, if that was probed. */
static bool covers(const struct selector *selector, struct profile_module *module)
{
    char *file = module->path ? strrchr(module->path, '/') : NULL;
    return selector_covers(selector,
                           &(struct module){.name = module->name,
                                            .other_name = file ? file + 1 : module->name,
                                            .is_executable = !strstr(module->name, ".so")});
}

static bool matches(const struct selector *selector, const struct profile_function *function)
{
    if (selector->kind == PATTERN_ADDRESS)
        return selector->address == function->address;
    return strcmp(selector->pattern, function->name) == 0 ||
           selector_matches_symbol(selector, function->symbol ? function->symbol : function->name);
}

static void apply(selector_array *selectors, struct profile_module *module)
{
    HASH_EACH (function, module->functions)
        function->is_hidden = !selectors->items[0].removes;
    ARRAY_EACH (selector, *selectors) {
        if (!covers(selector, module))
            continue;
        HASH_EACH (function, module->functions) {
            if (!matches(selector, function))
                continue;
            function->is_hidden = selector->removes;
            selector->has_matched = true;
        }
    }
}

static void offer_names(struct nearest *nearest, const struct profile_module *module,
                        bool with_module)
{
    HASH_EACH (function, module->functions) {
        char *name = function->symbol ? name_demangle(function->symbol, false) : NULL;
        name = name ? name : xstrdup(function->name);
        if (with_module && !strchr(name, '@'))
            name = reconcat(name, name, "@", module->name, NULL);
        nearest_offer(nearest, name);
        free(name);
    }
}

static _Noreturn void fail_with_nearest(const struct profile *profiles, uint32_t count,
                                        const struct selector *selector)
{
    struct nearest nearest = {.wanted = selector->text};
    for (uint32_t i = 0; i < count; i++)
        ARRAY_EACH (module, profiles[i].modules)
            offer_names(&nearest, *module, selector->module != NULL);
    const char *how = profiles->sampling ? "sampled" : "probed";
    if (!nearest.best)
        message_fail("'%s' matches no function: none was %s", selector->text, how);
    message_fail("'%s' matches no function that was %s; the nearest is '%s'", selector->text, how,
                 nearest.best);
}

void reading_filter(struct profile *profiles, uint32_t count, const char *list)
{
    selector_array selectors = {0};
    string_array problems = {0};
    selectors_parse(&selectors, list, &problems);
    message_fail_if(problems.count ? problems.items[0] : NULL);
    if (!selectors.count)
        message_fail("'%s' names no function", list);
    for (uint32_t i = 0; i < count; i++)
        ARRAY_EACH (module, profiles[i].modules)
            apply(&selectors, *module);
    ARRAY_EACH (selector, selectors)
        if (!selector->has_matched && !selector->removes)
            fail_with_nearest(profiles, count, selector);
    selectors_free(&selectors);
}

uint64_t reading_number(const char *flag, const char *value, uint64_t least, uint64_t most)
{
    const char *digits = value + strspn(value, " \t");
    char *end = NULL;
    const uint64_t number = strtoull(digits, &end, 10);
    if (!ISDIGIT(*digits) || end[strspn(end, " \t\r\n")] || number < least || number > most)
        message_fail("%s: '%s' is not a whole number from %" PRIu64 " to %" PRIu64, flag, value,
                     least, most);
    return number;
}

uint32_t reading_word(const char *flag, const char *value, const char *const *words, uint32_t count)
{
    uint32_t index = 0;
    const char *problem = options_choose(value, words, count, &index);
    if (problem)
        message_fail("%s: %s", flag, problem);
    return index;
}

uint32_t reading_limit(const char *flag, const char *value)
{
    return strcasecmp(value, "all") == 0 ? LISTING_ALL
                                         : (uint32_t)reading_number(flag, value, 1, INT32_MAX);
}

FILE *reading_open_output(const char *path)
{
    FILE *file = path && strcmp(path, "-") != 0 ? fopen(path, "we") : stdout;
    if (!file)
        message_fail("cannot write %s: %s", path, strerror(errno));
    return file;
}

int reading_close_output(FILE *file, const char *path)
{
    return command_close_output(file, path ? path : "the output");
}
