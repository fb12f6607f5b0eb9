/* `probe ctl`: steers a process that is being profiled. */
#include "preload/cli/commands.h"
#include "preload/cli/parts/command.h"
#include "preload/cli/parts/live_process.h"
#include "preload/cli/parts/live_statistics.h"
#include "preload/steering/host.h"
#include "preload/steering/steering.h"
#include "preload/steering/worker.h"
#include "runtime/support/messages.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

enum action {
    ACTION_PAUSE,
    ACTION_RESUME,
    ACTION_ADD,
    ACTION_REMOVE,
    ACTION_RESET,
    ACTION_SNAPSHOT,
};

static const char *const action_names[] = {
    [ACTION_PAUSE] = "pause",   [ACTION_RESUME] = "resume", [ACTION_ADD] = "add",
    [ACTION_REMOVE] = "remove", [ACTION_RESET] = "reset",   [ACTION_SNAPSHOT] = "snapshot"};

struct order {
    int32_t pid;
    enum action action;
    selector_array selectors; /* as they go at the end of the process's list */
    struct resident resident;
    int64_t pause_ns;
    bool is_pause; /* the process is paused afterwards */
};

static int print_help(void)
{
    puts("Usage: probe ctl PID ACTION\n\n"
         "Steers a process that is being profiled, while it runs.\n\n"
         "  pause             take every probe out, and keep what has been recorded\n"
         "  resume            put them back; also starts a process that has PROBE_START=paused\n"
         "  add SELECTORS     probe these functions too\n"
         "  remove SELECTORS  give these functions their original code back\n"
         "  reset             forget what the run has recorded so far\n"
         "  snapshot          copy the run as it is now, flight recorder included");
    return command_close_output(stdout, "the output");
}

static void read_selectors(struct order *order, char **words)
{
    selector_array given = {0};
    string_array problems = {0};
    for (; *words; words++)
        selectors_parse(&given, *words, &problems);
    message_fail_if(problems.count ? problems.items[0] : NULL);
    if (!given.count)
        message_fail("%s needs selectors: probe ctl PID %s SELECTORS", action_names[order->action],
                     action_names[order->action]);
    ARRAY_EACH (selector, given) {
        if (order->action == ACTION_REMOVE && selector->removes)
            message_fail("remove takes no '%s'; add what is to stay afterwards", selector->text);
        char *text = concat(order->action == ACTION_REMOVE ? "!" : "", selector->text, NULL);
        selectors_parse(&order->selectors, text, &problems);
        free(text);
    }
    selectors_free(&given);
}

/* So that the list does not grow with each cycle. A glob keeps a function named that was, so the
 * removal before it still matters. */
static bool is_overridden(const struct selector *earlier, const struct selector *later)
{
    return strcmp(earlier->text + earlier->removes, later->text + later->removes) == 0 &&
           (later->removes || !earlier->removes || later->kind != PATTERN_GLOB);
}

static char *extend_list(struct resident *resident, const selector_array *added)
{
    char *text = remote_string(&resident->remote, (uintptr_t)resident->control.steered);
    selector_array earlier = {0};
    string_array problems = {0};
    wishes_split(&earlier, text, &problems);
    strings_free(&problems);
    free(text);
    selector_array list = {0};
    ARRAY_EACH (selector, earlier) {
        bool stays = true;
        ARRAY_EACH (later, *added)
            stays &= !is_overridden(selector, later);
        if (stays)
            ARRAY_PUSH(list, *selector);
    }
    ARRAY_EACH (selector, *added)
        ARRAY_PUSH(list, *selector);
    text = wishes_join(&list);
    free(list.items);
    selectors_free(&earlier);
    if (strlen(text) >= STEERED_BYTES)
        message_fail("the selectors added to a process may not be over %d KiB in all; use globs",
                     STEERED_BYTES / 1024);
    return text;
}

static bool covers_loaded_module(const struct selector *selector, struct resident *resident)
{
    bool covers = !selector->module;
    ARRAY_EACH (module, resident->modules) {
        char *path = remote_string(&resident->remote, (uintptr_t)module->record.path);
        char *name = path + (lbasename(path) - path);
        covers |=
            selector_covers(selector, &(struct module){.name = name,
                                                       .other_name = name,
                                                       .is_executable = module->record.is_program});
        free(path);
    }
    return covers;
}

/* The order's selectors are the last, and so are their notes but for those of points. */
static void check_matches(const struct order *order, struct resident *resident,
                          const struct catalog *outcomes)
{
    ARRAY_EACH (selector, order->selectors) {
        const struct catalog_note *note = NULL;
        for (uint32_t i = 0; outcomes && i < outcomes->note_count; i++)
            if (catalog_notes(outcomes)[i].kind < NOTE_TRANSACTION &&
                strcmp(catalog_string(outcomes, catalog_notes(outcomes)[i].text), selector->text) ==
                    0)
                note = &catalog_notes(outcomes)[i];
        const char *text = selector->text + (order->action == ACTION_REMOVE);
        if (!note || note->kind == NOTE_SELECTOR_MATCHED)
            continue;
        if (!covers_loaded_module(selector, resident)) {
            message_print("'%s' will apply when that library is loaded", text);
            continue;
        }
        const char *hint = catalog_string(outcomes, note->nearest);
        if (note->kind == NOTE_SELECTOR_INLINED)
            message_fail("selector '%s' matched no function; %s", text, hint);
        if (note->nearest)
            message_fail("selector '%s' matched no function, and nothing was changed; the nearest "
                         "is '%s'. For a library that is not loaded yet, add @LIBRARY",
                         text, hint + (*hint == '!'));
        message_fail("selector '%s' matched no function, and nothing was changed", text);
    }
}

static void tell_of_skipped(const struct new_plan *plan)
{
    ARRAY_EACH (warning, plan->warnings)
        message_print("%s", *warning);
    ARRAY_EACH (transition, plan->transitions) {
        const struct catalog *catalog = transition->catalog;
        for (uint32_t i = 0; catalog && i < catalog->entry_count; i++) {
            const struct catalog_entry *entry = &catalog->entries[i];
            if (entry->named && entry->name && entry->style == STYLE_NONE)
                message_print("%s is skipped: %s", catalog_string(catalog, entry->name),
                              catalog_string(catalog, entry->reason));
        }
    }
}

static char *find_recording(struct resident *resident)
{
    char *problem = steering_take_turn(resident);
    /* After an exec, the loader may not have come to the library yet. */
    if (!problem && !resident->address) {
        problem = host_wait_until_loaded(&resident->remote);
        problem = problem ? problem : steering_find_library(resident);
    }
    if (problem || resident->control.mode != CONTROL_IDLE)
        return problem;
    return xasprintf("process %" PRId32 " is not being profiled; `probe attach %" PRId32
                     "` starts a run",
                     resident->remote.pid, resident->remote.pid);
}

static char *carry_out(void *argument)
{
    struct order *order = argument;
    struct resident *resident = &order->resident;
    char *problem = find_recording(resident);
    if (problem)
        return problem;
    const bool was_paused = resident->control.selection == SELECTION_PAUSED;
    order->is_pause =
        order->action == ACTION_PAUSE || (was_paused && order->action != ACTION_RESUME);
    char *steered = extend_list(resident, &order->selectors);
    struct new_plan plan = {0};
    if (order->action != ACTION_PAUSE &&
        (problem = replanning_make(&plan, resident, steered, false)) == NULL) {
        tell_of_skipped(&plan);
        check_matches(order, resident, plan.outcomes);
    }
    if (!problem && order->is_pause) {
        replanning_free(&plan);
        problem = replanning_make(&plan, resident, steered, true);
    }
    if (!problem && worker_listen(0) == WORKER_NO_NEWS)
        problem = steering_apply(resident, &plan, steered, &order->pause_ns);
    replanning_free(&plan);
    free(steered);
    return problem;
}

static int steer(void *argument)
{
    struct order *order = argument;
    message_fail_if(steering_follow_exec(&order->resident, order->pid, carry_out, order));
    const uint32_t probed = steering_count_probed(&order->resident);
    printf("Process %" PRId32 " ", order->pid);
    if (order->is_pause)
        fputs("is paused", stdout);
    else
        printf("has probes in %" PRIu32 " function%s", probed, probed == 1 ? "" : "s");
    printf(" (stopped for %.2f ms)\n", (double)order->pause_ns / 1e6);
    resident_close(&order->resident);
    return command_close_output(stdout, "the output");
}

int command_ctl(int argc, char **argv)
{
    static const struct option flags[] = {{"help", no_argument, NULL, 'h'}, {0}};
    if (command_next_flag(argc, argv, "+:h", flags) == 'h')
        return print_help();
    if (argc - optind < 2)
        message_fail("ctl needs a process and an action: probe ctl PID "
                     "pause|resume|reset|snapshot|add SELECTORS|remove SELECTORS");
    static struct order order;
    order.pid = live_process_parse_pid(argv[optind]);
    uint32_t action = 0;
    const char *problem =
        options_choose(argv[optind + 1], action_names, COUNT_OF(action_names), &action);
    if (problem)
        message_fail("the action %s", problem);
    order.action = action;
    if (action == ACTION_ADD || action == ACTION_REMOVE)
        read_selectors(&order, argv + optind + 2);
    else if (argv[optind + 2])
        message_fail("%s takes nothing more, but '%s' follows it", action_names[action],
                     argv[optind + 2]);
    if (action == ACTION_RESET)
        live_statistics_reset(order.pid);
    else if (action == ACTION_SNAPSHOT)
        live_statistics_snapshot(order.pid);
    else
        return worker_run(steer, &order, false);
    return command_close_output(stdout, "the output");
}
