#include "preload/helper/conclusion.h"

#include "preload/helper/watchdog.h"
#include "runtime/archive/archiving.h"
#include "runtime/archive/run_files.h"
#include "runtime/model/merge/merge.h"
#include "runtime/support/messages.h"

#include <unistd.h>

struct report_job {
    const struct report_format *format;
    const struct profile *profile;
    char **failure;
};

static void write_report(FILE *out, const void *context)
{
    const struct report_job *job = context;
    watchdog_watch_output(fileno(out));
    *job->failure = job->format->write(out, job->profile);
    watchdog_watch_output(-1);
}

static bool is_wanted(const struct options *options, const struct report_format *format)
{
    return options->reports >> (format - report_formats) & 1;
}

static void write_reports(const struct run_folder *run, const struct options *options,
                          const struct profile *profile)
{
    for (const struct report_format *format = report_formats; format->name; format++) {
        if (!is_wanted(options, format))
            continue;
        char *failure = NULL;
        char *problem = run_folder_write(run, format->file_name, write_report,
                                         &(struct report_job){format, profile, &failure});
        if (problem)
            message_print("%s", problem);
        if (failure) {
            message_print("cannot write %s/%s: %s", run->path, format->file_name, failure);
            unlinkat(run->descriptor, format->file_name, 0);
        }
        free(problem);
        free(failure);
    }
}

static void write_path(const struct run_folder *run, const char *remark)
{
    char *path = name_printable(run->path);
    fprintf(stderr, "Run: %s%s\n", path, remark);
    free(path);
}

static void show(const struct run_folder *run, const struct options *options,
                 const struct profile *profile, uint32_t first_warning, const char *remark)
{
    if (!options->is_quiet) {
        report_write_summary(stderr, profile);
        write_path(run, remark);
    }
    for (uint32_t i = first_warning; i < profile->warnings.count; i++)
        message_print("%s", profile->warnings.items[i]);
    fflush(stderr);
}

static bool read_run(const struct run_folder *run, struct profile_query query,
                     struct profile *profile)
{
    struct profile_builder builder = builder_begin(profile, query);
    char *problem = run_files_read(run, &builder);
    builder_settle(&builder);
    if (!problem)
        return true;
    message_print("%s", problem);
    free(problem);
    return false;
}

static void defer_to_others(const struct run_folder *run, const struct options *options)
{
    if (!options->is_quiet)
        write_path(run, " (the last of its processes to exit reports on it)");
    fflush(stderr);
}

static void conclude(const struct run_folder *run, const struct options *options,
                     int32_t exiting_pid, bool is_preloaded)
{
    run_folder_leave(run, exiting_pid ? exiting_pid : getpid());
    /* Before the table, which may meet a full pipe. */
    archiving_conclude(run, is_preloaded && run_folder_is_deserted(run));
    /* The last of an MPI job's ranks speaks for them all, and is the only one to read every file.
     */
    if (run_folder_count_members(run)) {
        defer_to_others(run, options);
        return;
    }
    struct profile_query query = {0};
    for (const struct report_format *format = report_formats; format->name; format++)
        query.wants_tree |= is_wanted(options, format) && format->needs_tree;
    struct profile profile;
    if (read_run(run, query, &profile)) {
        write_reports(run, options, &profile);
        show(run, options, &profile, exiting_pid ? profile.start_warning_count : 0, "");
    }
    profile_free(&profile);
}

void conclude_run(const struct run_folder *run, const struct options *options, int32_t exiting_pid)
{
    conclude(run, options, exiting_pid, false);
}

void conclude_at_exit(const struct run_folder *run, const struct options *options, int32_t pid)
{
    conclude(run, options, pid, true);
}

void conclude_early(const struct run_folder *run, const struct options *options)
{
    if (run_folder_count_members(run) > 1) {
        defer_to_others(run, options);
        return;
    }
    struct profile profile;
    if (read_run(run, (struct profile_query){0}, &profile))
        show(run, options, &profile, profile.start_warning_count,
             " (the table ends where the program closed its stderr)");
    profile_free(&profile);
}

void conclude_alone(int descriptor, const struct options *options)
{
    struct profile profile;
    struct profile_builder builder = builder_begin(&profile, (struct profile_query){0});
    struct code_files code_files = {0};
    struct probe_file file;
    char *problem = probe_file_open(&file, descriptor, NULL);
    if (!problem)
        problem = probe_file_read(&file, &code_files, merge_begin(&builder, NULL));
    builder_settle(&builder);
    if (!problem && !options->is_quiet)
        report_write_summary(stderr, &profile);
    code_files_close(&code_files);
    free(problem);
    profile_free(&profile);
}
