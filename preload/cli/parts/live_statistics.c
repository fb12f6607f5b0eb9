#include "preload/cli/parts/live_statistics.h"

#include "preload/cli/parts/live_process.h"
#include "preload/helper/conclusion.h"
#include "runtime/archive/archiving.h"
#include "runtime/support/messages.h"
#include "runtime/support/names.h"

static struct run_folder run_of_profile(const char *profile)
{
    struct run_folder run;
    message_fail_if(run_folder_open_around(&run, profile));
    return run;
}

static void print_path(const char *label, const struct run_folder *run)
{
    char *path = name_printable(run->path);
    printf("%s: %s\n", label, path);
    free(path);
}

void live_statistics_reset(int32_t pid)
{
    char *profile = live_process_profile(pid);
    struct run_folder run = run_of_profile(profile);
    message_fail_if(archiving_reset(&run, lbasename(profile)));
    print_path("Reset", &run);
    free(profile);
    run_folder_close(&run);
}

void live_statistics_snapshot(int32_t pid)
{
    char *profile = live_process_profile(pid);
    struct run_folder run = run_of_profile(profile);
    free(profile);
    struct run_folder snapshot;
    struct options options = {.is_quiet = true};
    message_fail_if(run_folder_create_inside(&snapshot, &run, "snapshot", pid));
    message_fail_if(archiving_snapshot(&run, &snapshot, &options.reports));
    archiving_try(&run);
    conclude_run(&snapshot, &options, 0);
    print_path("Snapshot", &snapshot);
    run_folder_close(&snapshot);
    run_folder_close(&run);
}
