#include "runtime/model/profile.h"

#include "runtime/model/call_values.h"
#include "runtime/model/trace_sources.h"
#include "runtime/support/hash.h"

const char *profile_command_of(const struct profile *profile, int32_t pid)
{
    const char *command = NULL;
    ARRAY_EACH (process, profile->processes)
        command = process->pid == pid ? process->command : command;
    return command;
}

void profile_module_free(struct profile_module *module)
{
    HASH_EACH (function, module->functions) {
        free(function->name);
        free(function->symbol);
        free(function->reason);
        free(function->durations.bins.items);
        slow_calls_free(&function->slowest);
        ARRAY_EACH (calls, function->counts_per_call)
            free(calls->bins.items);
        free(function->counts_per_call.items);
        free(function->counters.items);
    }
    HASH_FREE_ALL(module->functions);
    free(module->entries.items);
    free(module->name);
    free(module->path);
    free(module->build_id);
    free(module);
}

static void part_free(struct profile_part *part)
{
    HASH_EACH (share, part->shares)
        free(share->durations.bins.items);
    HASH_FREE_ALL(part->shares);
    free(part->called.items);
    free(part->name);
    free(part);
}

void profile_free(struct profile *profile)
{
    HASH_FREE_ALL(profile->contexts);
    ARRAY_EACH (module, profile->modules)
        profile_module_free(*module);
    ARRAY_EACH (process, profile->processes) {
        free(process->command);
        free(process->host);
    }
    ARRAY_EACH (part, profile->parts)
        part_free(*part);
    free(profile->parts.items);
    free(profile->modules.items);
    free(profile->processes.items);
    free(profile->called.items);
    free(profile->skipped.items);
    trace_sources_free(profile->traces);
    transaction_array_free(&profile->transactions);
    counts_free(profile->counts);
    sampling_free(profile->sampling);
    strings_free(&profile->warnings);
    call_values_free_names(&profile->value_names);
}
