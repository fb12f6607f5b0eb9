#include "preload/library/exec.h"

#include "preload/library/confinement.h"
#include "preload/library/control.h"
#include "preload/library/interface/protocol.h"
#include "preload/library/successor.h"
#include "preload/library/text.h"
#include "runtime/inside/record/recording.h"
#include "runtime/inside/record/store.h"
#include "runtime/inside/system/system.h"

#include <string.h>

enum {
    /* posix_spawn's child has a small stack, and memory that a vfork child maps is never freed. */
    SETTINGS_ON_STACK = 512,
    EXEC_ARGUMENTS = 5,
};

typedef int (*exec_function)(uint64_t, uint64_t, uint64_t, uint64_t, uint64_t);

static const char *join;
static const char *library;
static _Thread_local exec_function hooked;

void exec_begin(const char *join_setting, const char *library_name)
{
    /* A thread may be on its way into exec with it when a detach frees the original. */
    const char *copy = text_copy(join_setting);
    join = copy ? copy : join_setting;
    library = library_name;
    successor_begin();
}

struct survey {
    size_t count;
    bool is_preloaded;
    const char *join; /* the setting that names a run, or NULL */
};

static struct survey survey_settings(const char *const *environment)
{
    struct survey survey = {0};
    for (; environment && environment[survey.count]; survey.count++) {
        const char *setting = environment[survey.count];
        survey.join = text_starts_with(setting, JOIN_VARIABLE "=") ? setting : survey.join;
        survey.is_preloaded |=
            text_starts_with(setting, "LD_PRELOAD=") && text_contains(setting, library);
    }
    return survey;
}

/* NULL if the environment can stay as it is. */
static const char *setting_to_add(struct survey survey)
{
    if (!survey.is_preloaded)
        return NULL;
    if (confinement_forbids_system_calls())
        return HELPER_VARIABLE "=1";
    return survey.join ? NULL : join;
}

/* A program that cannot record cannot say so either, so the report misses its file by this count.
 */
static void expect_programs(int32_t count, bool is_at_risk)
{
    if (!count || !control_is_recording())
        return;
    __atomic_fetch_add(&store_header()->started_programs, (uint32_t)count, __ATOMIC_RELAXED);
    if (is_at_risk)
        __atomic_fetch_add(&store_header()->programs_at_risk, (uint32_t)count, __ATOMIC_RELAXED);
}

static int exec_joined(const char *path, uint64_t arguments[EXEC_ARGUMENTS],
                       size_t environment_index)
{
    const exec_function exec = hooked;
    const char *const *environment = (const char *const *)arguments[environment_index];
    const struct survey survey = survey_settings(environment);
    const char *added = setting_to_add(survey);
    const size_t count = added ? survey.count : 0;
    const size_t size = (count + 2) * sizeof *environment;
    const bool is_mapped = count > SETTINGS_ON_STACK;
    const char **joined = is_mapped ? system_map(size) : __builtin_alloca(size);
    if (count && joined) {
        for (size_t i = 0; i < count; i++)
            joined[i] = environment[i];
        joined[count] = added;
        joined[count + 1] = NULL;
        arguments[environment_index] = (uint64_t)joined;
    }
    const int32_t is_expected =
        survey.is_preloaded && (!survey.join || strcmp(survey.join, join) == 0);
    const bool is_at_risk = is_expected && successor_is_at_risk(path);
    expect_programs(is_expected, is_at_risk);
    struct process *process = confinement_forbids_system_calls() ? NULL : process_own();
    if (process)
        recording_mark_end(process, PROCESS_REPLACED);
    const int result = exec(arguments[0], arguments[1], arguments[2], arguments[3], arguments[4]);
    arguments[environment_index] = (uint64_t)environment; /* `joined` ends with this call */
    expect_programs(-is_expected, is_at_risk);
    if (process && control_is_recording() && process == process_own())
        recording_mark_running(process);
    if (is_mapped && joined)
        system_unmap(joined, size);
    return result;
}

static int replace_execve(uint64_t program, uint64_t argv, uint64_t environment)
{
    /* For fexecve it is a descriptor, at which no path can be read. */
    return exec_joined((const char *)program,
                       (uint64_t[EXEC_ARGUMENTS]){program, argv, environment}, 2);
}

static int replace_execveat(uint64_t folder, uint64_t path, uint64_t argv, uint64_t environment,
                            uint64_t flags)
{
    return exec_joined(NULL, (uint64_t[EXEC_ARGUMENTS]){folder, path, argv, environment, flags}, 3);
}

uintptr_t exec_on_execve(const struct hook_call *call)
{
    hooked = (exec_function)call->function;
    return (uintptr_t)replace_execve;
}

uintptr_t exec_on_execveat(const struct hook_call *call)
{
    hooked = (exec_function)call->function;
    return (uintptr_t)replace_execveat;
}
