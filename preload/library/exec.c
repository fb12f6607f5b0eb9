#include "preload/library/exec.h"

#include "preload/library/confinement.h"
#include "preload/library/control.h"
#include "preload/library/text.h"
#include "preload/protocol.h"
#include "runtime/recording/recording.h"
#include "runtime/system/system.h"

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
    join = join_setting;
    library = library_name;
}

/* The number of settings, if they preload this library and name no run. Otherwise 0. */
static size_t count_if_joining(const char *const *environment)
{
    bool is_preloaded = false;
    size_t count = 0;
    for (; environment && environment[count]; count++) {
        const char *setting = environment[count];
        if (text_starts_with(setting, JOIN_VARIABLE "="))
            return 0;
        is_preloaded |= text_starts_with(setting, "LD_PRELOAD=") && text_contains(setting, library);
    }
    return is_preloaded ? count : 0;
}

static int exec_joined(uint64_t arguments[EXEC_ARGUMENTS], size_t environment_index)
{
    const exec_function exec = hooked;
    const char *const *environment = (const char *const *)arguments[environment_index];
    const size_t count = count_if_joining(environment);
    const size_t size = (count + 2) * sizeof *environment;
    const bool is_mapped = count > SETTINGS_ON_STACK;
    const char **joined = is_mapped ? system_map(size) : __builtin_alloca(size);
    if (count && joined) {
        for (size_t i = 0; i < count; i++)
            joined[i] = environment[i];
        joined[count] = join;
        joined[count + 1] = NULL;
        arguments[environment_index] = (uint64_t)joined;
    }
    struct process *process = confinement_forbids_system_calls() ? NULL : process_own();
    if (process)
        recording_mark_end(process, PROCESS_REPLACED);
    const int result = exec(arguments[0], arguments[1], arguments[2], arguments[3], arguments[4]);
    arguments[environment_index] = (uint64_t)environment; /* `joined` ends with this call */
    if (process && control_is_recording() && process == process_own())
        recording_mark_running(process);
    if (is_mapped && joined)
        system_unmap(joined, size);
    return result;
}

static int replace_execve(uint64_t program, uint64_t argv, uint64_t environment)
{
    return exec_joined((uint64_t[EXEC_ARGUMENTS]){program, argv, environment}, 2);
}

static int replace_execveat(uint64_t folder, uint64_t path, uint64_t argv, uint64_t environment,
                            uint64_t flags)
{
    return exec_joined((uint64_t[EXEC_ARGUMENTS]){folder, path, argv, environment, flags}, 3);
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
