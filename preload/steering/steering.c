#include "preload/steering/steering.h"

#include "preload/steering/borrowing.h"
#include "preload/steering/libc/libc.h"
#include "preload/steering/survey.h"
#include "runtime/inside/system/syscall.h"
#include "runtime/support/messages.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

enum {
    /* Threads that are in a probe run on by themselves, while the others stay stopped. */
    ROUNDS_IN_ONE_STOP = 64,
    FIRST_NAP_US = 10,
    LONGEST_NAP_US = 2000,
    BETWEEN_STOPS_US = 2000,
    PLAN_LIMIT = 8,
    IMAGE_ALIGNMENT = 16,
};

enum outcome {
    OUTCOME_DONE,
    OUTCOME_HALF_DONE,
    OUTCOME_TRY_AGAIN,
    OUTCOME_PLAN_AGAIN,
    OUTCOME_FAILED,
};

struct steering {
    struct resident *resident;
    struct new_plan *plan;
    const char *steered;
    bool is_detach;
    bool cuts_calls;
    bool is_half_done; /* the code has changed, and the calls are yet to be cut */
    struct threads threads;
    struct survey survey;
    int64_t deadline_ns;
    uint32_t attempts;
    char *problem;
};

char *steering_follow_exec(struct resident *resident, int32_t pid, char *(*job)(void *),
                           void *argument)
{
    for (const int64_t deadline = waits_deadline_ns(STEERING_SECONDS); waits_now_ns() < deadline;) {
        *resident = (struct resident){0};
        char *problem = remote_open(&resident->remote, pid);
        if (problem)
            return problem;
        problem = job(argument);
        if (!problem || !remote_goes_soon(&resident->remote))
            return problem;
        free(problem);
        resident_close(resident);
    }
    return xasprintf("process %" PRId32 " keeps replacing its program by exec", pid);
}

char *steering_take_turn(struct resident *resident)
{
    const int32_t pid = resident->remote.pid;
    if (!remote_lock(&resident->remote, LOCK_STEERING, 3 * STEERING_SECONDS))
        return xasprintf("another probe command is still changing process %" PRId32, pid);
    return steering_find_library(resident);
}

char *steering_find_library(struct resident *resident)
{
    const int32_t pid = resident->remote.pid;
    for (const int64_t deadline = waits_deadline_ns(STEERING_SECONDS); waits_now_ns() < deadline;
         usleep(BETWEEN_STOPS_US)) {
        const bool is_suspended = procfs_is_suspended(pid);
        char *problem = resident_find(resident);
        if (problem || resident->control.mode != CONTROL_STARTING)
            return problem;
        if (is_suspended)
            return remote_describe_stop(&resident->remote, "in the start of libprobe.so");
    }
    return xasprintf("libprobe.so is still starting in process %" PRId32 "; try again", pid);
}

static enum outcome fail(struct steering *steering, char *problem)
{
    steering->problem = problem;
    return OUTCOME_FAILED;
}

static void mark_functions(const struct layout *layout, bool *marks, bool value)
{
    for (uint32_t i = 0; layout && i < layout->header.ranges.count; i++)
        marks[layout->ranges[i].function % FUNCTION_ID_LIMIT] = value;
}

static const struct layout *applied_layout(struct resident *resident,
                                           const struct resident_module *module)
{
    return resident_layout(resident, resident_variant_at(module, module->record.applied));
}

/* Those that are probed now, and will not be under the plan if there is one. This also reads the
 * layouts, so that no thread is stopped for that. */
static uint32_t count_functions(struct resident *resident, const struct new_plan *plan)
{
    bool *marks = xcalloc(FUNCTION_ID_LIMIT, sizeof *marks);
    ARRAY_EACH (module, resident->modules)
        mark_functions(applied_layout(resident, module), marks, true);
    ARRAY_EACH (module, resident->modules)
        mark_functions(plan ? replanning_layout(plan, resident, module) : NULL, marks, false);
    uint32_t count = 0;
    const uint32_t end = resident->control.next_function_id;
    for (uint32_t id = FUNCTION_ID_NONE + 1; id < end && id < FUNCTION_ID_LIMIT; id++)
        count += marks[id];
    free(marks);
    return count;
}

uint32_t steering_count_probed(struct resident *resident)
{
    return count_functions(resident, NULL);
}

static void begin_survey(struct steering *steering)
{
    static const struct new_plan no_change;
    struct resident *resident = steering->resident;
    if (steering->is_detach) {
        replanning_free(steering->plan);
        replanning_make_empty(steering->plan, resident);
    }
    const struct new_plan *plan =
        steering->is_half_done && !steering->is_detach ? &no_change : steering->plan;
    if (!steering->is_half_done)
        steering->cuts_calls =
            count_functions(resident, plan) > 0 || plan->selection == SELECTION_PAUSED;
    steering->survey.rules = (struct place_rules){resident, plan};
    steering->survey.moves.count = 0;
    steering->survey.waits_for_stragglers = steering->is_half_done;
    steering->survey.has_stragglers = false;
    ARRAY_EACH (thread, steering->threads.all)
        thread->is_cleared = false;
}

/* Returns whether every thread is stopped where it may be. The others are let go. */
static bool survey_threads(struct steering *steering)
{
    struct resident *resident = steering->resident;
    const uint32_t loader_events = resident->control.loader_events;
    resident_read_control(resident);
    if (resident->control.loader_events != loader_events) {
        resident_read_modules(resident);
        begin_survey(steering);
    }
    bool is_clear = true;
    ARRAY_EACH (thread, steering->threads.all) {
        if (thread->state != THREAD_STOPPED || thread->is_cleared)
            continue;
        /* The step that plans a new library changes the list of modules. */
        if (thread->is_suspended && resident->control.loader_events % 2 == 0)
            threads_finish_step(&steering->threads, thread);
        thread->is_cleared = survey_thread(&steering->survey, thread);
        is_clear &= thread->is_cleared;
        if (!thread->is_cleared)
            threads_release(&steering->threads, thread);
    }
    return is_clear;
}

static uintptr_t add_part(byte_array *bytes, uintptr_t base, const void *part, size_t size)
{
    return part ? base + bytes_append(bytes, part, size, IMAGE_ALIGNMENT) : 0;
}

static const struct catalog *add_catalog(byte_array *bytes, uintptr_t base,
                                         const struct catalog *catalog)
{
    return (const void *)add_part(bytes, base, catalog, catalog ? catalog->size : 0);
}

/* Waiting for stragglers is quick once the probes are gone, since none enters them again. */
static uint32_t choose_flags(const struct steering *steering)
{
    const bool has_stragglers = steering->survey.has_stragglers;
    if (!steering->cuts_calls || (has_stragglers && !steering->is_half_done))
        return 0;
    if (!steering->is_detach)
        return STEERING_CUTS_CALLS;
    return STEERING_CUTS_CALLS | STEERING_ENDS_RECORDING |
           (has_stragglers ? 0 : STEERING_FREES_MEMORY);
}

/* For a mapping at `base`, but without the images, which may be large. */
static byte_array build_request(const struct steering *steering, uintptr_t base)
{
    const struct new_plan *plan = steering->survey.rules.plan;
    const uint32_t count = plan->transitions.count;
    const size_t size = sizeof(struct steering_request) + count * sizeof(struct module_change);
    struct steering_request *request = xcalloc(1, size);
    byte_array bytes = {0};
    bytes_append(&bytes, NULL, size, 1);
    request->flags = choose_flags(steering);
    request->selection = steering->plan->selection;
    request->next_function_id = plan->next_id > plan->first_id
                                    ? plan->next_id
                                    : steering->resident->control.next_function_id;
    request->change_count = count;
    request->steered =
        (const char *)add_part(&bytes, base, steering->steered, strlen(steering->steered) + 1);
    for (size_t i = 0; i < COUNT_OF(plan->notes); i++)
        request->notes[i] = add_catalog(&bytes, base, plan->notes[i]);
    for (uint32_t i = 0; i < count; i++) {
        const struct transition *transition = &plan->transitions.items[i];
        request->changes[i] =
            (struct module_change){.module = (void *)transition->module,
                                   .variant = (void *)transition->variant,
                                   .catalog = add_catalog(&bytes, base, transition->catalog),
                                   .is_file_gone = transition->file.is_deleted};
    }
    request->size = request->spent_bytes = round_up(bytes.count, PAGE_BYTES);
    for (uint32_t i = 0; i < count; i++) {
        const struct image *image = plan->transitions.items[i].image;
        request->changes[i].image = image ? (const void *)(base + request->size) : NULL;
        request->size += image ? round_up(image->size, IMAGE_ALIGNMENT) : 0;
    }
    memcpy(bytes.items, request, size);
    free(request);
    return bytes;
}

/* The library does not know all that it has mapped of the profile, but the kernel does. */
static void unmap_profile(struct borrowed *borrowed, const struct control *control)
{
    struct remote *remote = borrowed->threads->remote;
    mapping_array mappings = {0};
    procfs_read_maps(remote->pid, &mappings);
    const struct memory_mapping *header = procfs_mapping_at(&mappings, (uintptr_t)control->header);
    ARRAY_OF(struct address_range) ranges = {0};
    ARRAY_EACH (mapping, mappings)
        if (header && mapping->permissions[3] == 's' && strcmp(mapping->path, header->path) == 0)
            ARRAY_PUSH(ranges, (struct address_range){mapping->start, mapping->end});
    /* The list is a range too, and the last to go. */
    const size_t size = (ranges.count + 1) * sizeof *ranges.items;
    const int64_t list = borrowing_map(borrowed, size);
    ARRAY_PUSH(ranges, (struct address_range){(uintptr_t)list, (uintptr_t)list + size});
    if (list > 0 && remote_write(remote, (uintptr_t)list, ranges.items, size))
        borrowing_call(borrowed, (uintptr_t)control->unmap, (uint64_t)list, ranges.count);
    free(ranges.items);
    procfs_free_maps(&mappings);
}

/* Returns its address in the process. */
static int64_t write_request(const struct steering *steering, struct borrowed *borrowed)
{
    struct remote *remote = &steering->resident->remote;
    byte_array bytes = build_request(steering, 0);
    const int64_t base =
        borrowing_map(borrowed, ((const struct steering_request *)(void *)bytes.items)->size);
    free(bytes.items);
    if (base < 0)
        return base;
    bytes = build_request(steering, (uintptr_t)base);
    remote_write(remote, (uintptr_t)base, bytes.items, bytes.count);
    const struct steering_request *request = (const void *)bytes.items;
    for (uint32_t i = 0; i < request->change_count; i++) {
        const struct image *image = steering->survey.rules.plan->transitions.items[i].image;
        if (image)
            remote_write(remote, (uintptr_t)request->changes[i].image, image, image->size);
    }
    free(bytes.items);
    return remote->has_failed ? BORROWING_FAILED : base;
}

static int64_t send_request(struct steering *steering, struct borrowed *borrowed)
{
    struct resident *resident = steering->resident;
    const int64_t request = write_request(steering, borrowed);
    if (request < 0)
        return request;
    const int64_t result =
        borrowing_call(borrowed, (uintptr_t)resident->control.steer, (uint64_t)request, 0);
    if (result == 0)
        survey_make_moves(&steering->survey, &steering->threads);
    uint32_t mode = CONTROL_ATTACHED;
    remote_peek(&resident->remote, resident->address + offsetof(struct control, mode), &mode,
                sizeof mode);
    if (result == 0 && mode == CONTROL_IDLE)
        unmap_profile(borrowed, &resident->control);
    return result;
}

static enum outcome change(struct steering *steering)
{
    struct resident *resident = steering->resident;
    const struct new_plan *plan = steering->survey.rules.plan;
    if (plan->next_id > plan->first_id && plan->first_id != resident->control.next_function_id)
        return OUTCOME_PLAN_AGAIN;
    struct borrowed borrowed;
    if (resident->remote.has_failed ||
        !borrowing_begin(&borrowed, &steering->threads, borrowing_aids_of(&resident->control)))
        return fail(steering, remote_describe_failure(&resident->remote));
    const int64_t result = send_request(steering, &borrowed);
    borrowing_end(&borrowed);
    if (result == -EAGAIN)
        return OUTCOME_TRY_AGAIN;
    if (result == 0)
        return steering->cuts_calls && !choose_flags(steering) ? OUTCOME_HALF_DONE : OUTCOME_DONE;
    return fail(steering, borrowing_describe_failure(&resident->remote, result));
}

static enum outcome stop_and_change(struct steering *steering)
{
    begin_survey(steering);
    for (uint32_t round = 0; round < ROUNDS_IN_ONE_STOP; round++) {
        char *problem = threads_stop(&steering->threads, steering->deadline_ns);
        if (problem)
            return fail(steering, problem);
        if (survey_threads(steering)) {
            if (!steering->is_detach && !steering->is_half_done &&
                replanning_drop_stale(steering->plan, steering->resident)) {
                begin_survey(steering);
                continue;
            }
            const enum outcome outcome = change(steering);
            if (outcome != OUTCOME_HALF_DONE)
                return outcome;
            steering->is_half_done = true;
            resident_read_modules(steering->resident);
            begin_survey(steering);
            continue;
        }
        if (steering->threads.suspended_at_ns)
            break;
        /* On a busy machine, a thread may not get a processor during a short nap. */
        const uint32_t nap = (FIRST_NAP_US + round) * (1 + steering->attempts);
        usleep(nap < LONGEST_NAP_US ? nap : LONGEST_NAP_US);
    }
    return OUTCOME_TRY_AGAIN;
}

static enum outcome put_in_force(struct steering *steering)
{
    for (steering->is_half_done = false;; steering->attempts++) {
        const enum outcome outcome = stop_and_change(steering);
        threads_release_all(&steering->threads);
        if (outcome != OUTCOME_TRY_AGAIN)
            return outcome;
        if (threads_stay_suspended(&steering->threads))
            return fail(steering, remote_describe_stop(&steering->resident->remote,
                                                       "in the loader or in a probe"));
        if (waits_now_ns() > steering->deadline_ns)
            return fail(steering,
                        xasprintf("for %d seconds process %" PRId32 " had a thread in the loader "
                                  "or in a probe, and the change is not complete; try again",
                                  STEERING_SECONDS, steering->resident->remote.pid));
        usleep(BETWEEN_STOPS_US);
    }
}

/* Without the hooks of libc and the loader, no other module's probes are safe. */
static char *judge_fault(const struct steering *steering, const struct loaded_module *module,
                         const char *path)
{
    const int32_t pid = steering->resident->remote.pid;
    const bool is_vital = steering->is_detach || libc_of_file(path) || libc_is_loader(path);
    if (module->fault == COMMIT_FORBIDDEN && (is_vital || module->is_program))
        return xasprintf("process %" PRId32 " is forbidden to write to its code (W^X, from "
                         "PR_SET_MDWE, seccomp or SELinux); start it without that",
                         pid);
    const char *cause =
        module->fault == COMMIT_FORBIDDEN
            ? "its code may not be written to"
            : "there is no memory for stubs within 2 GB of it, or the profile has no room";
    if (is_vital && !module->applied)
        return xasprintf("process %" PRId32 " cannot have probes without hooks in %s: %s", pid,
                         path, cause);
    message_print("%s %s: %s", path, module->applied ? "keeps its earlier probes" : "is skipped",
                  cause);
    return NULL;
}

/* Tells of the modules that are left as they were, unless that makes the change fail. */
static char *find_fault(const struct steering *steering)
{
    struct resident *resident = steering->resident;
    char *problem = NULL;
    ARRAY_EACH (module, resident->modules) {
        if (problem || !module->record.fault)
            continue;
        char *path = remote_string(&resident->remote, (uintptr_t)module->record.path);
        problem = judge_fault(steering, &module->record, path);
        free(path);
    }
    return problem;
}

static bool is_in_line(const struct resident *resident)
{
    ARRAY_EACH (module, resident->modules)
        if (module->record.selection != resident->control.selection)
            return false;
    return true;
}

static char *steer(struct steering *steering, int64_t *pause_ns)
{
    struct resident *resident = steering->resident;
    steering->threads = (struct threads){&resident->remote, .control = &resident->control};
    steering->deadline_ns = waits_deadline_ns(STEERING_SECONDS);
    bool is_in_force = false;
    for (int plans = 1; !steering->problem; plans++) {
        const enum outcome outcome = put_in_force(steering);
        if (outcome == OUTCOME_FAILED)
            break;
        is_in_force |= outcome == OUTCOME_DONE;
        resident_read_modules(resident);
        if (is_in_force && (steering->is_detach || is_in_line(resident) || plans >= PLAN_LIMIT)) {
            steering->problem = find_fault(steering);
            break;
        }
        const bool is_pause = steering->plan->selection == SELECTION_PAUSED;
        replanning_free(steering->plan);
        steering->problem =
            plans < PLAN_LIMIT
                ? replanning_make(steering->plan, resident, steering->steered, is_pause)
                : xasprintf("process %" PRId32 " keeps loading libraries; try again",
                            resident->remote.pid);
    }
    threads_free(&steering->threads, pause_ns);
    free(steering->survey.moves.items);
    return steering->problem;
}

char *steering_apply(struct resident *resident, struct new_plan *plan, const char *steered,
                     int64_t *pause_ns)
{
    return steer(&(struct steering){resident, plan, .steered = steered}, pause_ns);
}

char *steering_detach(struct resident *resident, int64_t *pause_ns)
{
    struct new_plan plan = {0};
    resident_read_modules(resident);
    char *problem = steer(&(struct steering){resident, &plan, "", .is_detach = true}, pause_ns);
    replanning_free(&plan);
    return problem;
}
