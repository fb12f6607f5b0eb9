#include "preload/cli/parts/live_statistics.h"

#include "preload/cli/parts/live_process.h"
#include "preload/helper/conclusion.h"
#include "runtime/harvest/live_file.h"
#include "runtime/support/messages.h"
#include "runtime/support/names.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

struct snapshot {
    struct run_folder folder;
    uint32_t reports;
};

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

static void reset_file(struct probe_file *file, const char *name, void *machine)
{
    (void)name;
    /* Another machine's clock has nothing to do with this one's. */
    if (strncmp(file->header.machine.host, ((const struct machine *)machine)->host,
                sizeof file->header.machine.host) == 0)
        live_file_reset(file);
}

static void find_machine(struct probe_file *file, const char *name, void *machine)
{
    (void)name;
    *(struct machine *)machine = file->header.machine;
}

void live_statistics_reset(int32_t pid)
{
    char *profile = live_process_profile(pid);
    struct run_folder run = run_of_profile(profile);
    struct machine machine = {0};
    message_fail_if(
        run_folder_visit_file(&run, lbasename(profile), O_RDONLY, find_machine, &machine));
    message_fail_if(run_folder_visit(&run, O_RDWR, reset_file, &machine));
    print_path("Reset", &run);
    free(profile);
    run_folder_close(&run);
}

static void copy_file(struct probe_file *file, const char *name, void *context)
{
    struct snapshot *snapshot = context;
    snapshot->reports |= file->header.settings.reports;
    const int copy =
        openat(snapshot->folder.descriptor, name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (copy < 0) {
        probe_file_fail(file, errno);
        return;
    }
    live_file_copy(file, copy);
    close(copy);
    if (file->problem)
        unlinkat(snapshot->folder.descriptor, name, 0);
}

void live_statistics_snapshot(int32_t pid)
{
    char *profile = live_process_profile(pid);
    struct run_folder run = run_of_profile(profile);
    free(profile);
    struct snapshot snapshot = {0};
    message_fail_if(run_folder_create_inside(&snapshot.folder, &run, "snapshot", pid));
    const char *problem = run_folder_visit(&run, O_RDONLY, copy_file, &snapshot);
    if (problem)
        run_folder_seal(&snapshot.folder, 0);
    message_fail_if(problem);
    run_folder_seal_as_reader(&run);
    conclude_run(&snapshot.folder, &(struct options){.reports = snapshot.reports, .is_quiet = true},
                 0);
    print_path("Snapshot", &snapshot.folder);
    run_folder_close(&snapshot.folder);
    run_folder_close(&run);
}
