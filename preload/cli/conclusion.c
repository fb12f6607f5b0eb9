#include "preload/cli/conclusion.h"

#include "preload/cli/messages.h"
#include "runtime/profile/reader.h"

#include <unistd.h>

struct report_job {
    const struct report_format *format;
    const struct profile *profile;
    char **failure;
};

static void write_report(FILE *out, const void *context)
{
    const struct report_job *job = context;
    *job->failure = job->format->write(out, job->profile);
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

void conclude_run(const struct run_folder *run, const struct options *options, int32_t exiting_pid)
{
    /* The last of an MPI job's ranks speaks for them all, and is the only one to read every file.
     */
    if (run_folder_leave(run, exiting_pid ? exiting_pid : getpid())) {
        if (!options->is_quiet)
            write_path(run, " (the last of its processes to exit reports on it)");
        fflush(stderr);
        run_folder_seal(run, exiting_pid);
        return;
    }
    struct profile profile;
    profile_begin(&profile);
    for (const struct report_format *format = report_formats; format->name; format++)
        profile.wants_tree |= is_wanted(options, format) && format->needs_tree;
    char *problem = run_folder_read(run, &profile);
    if (problem) {
        message_print("%s", problem);
    } else {
        profile_settle(&profile);
        write_reports(run, options, &profile);
        if (!options->is_quiet) {
            report_write_summary(stderr, &profile);
            write_path(run, "");
        }
        for (uint32_t i = exiting_pid ? profile.start_warning_count : 0; i < profile.warnings.count;
             i++)
            message_print("%s", profile.warnings.items[i]);
        fflush(stderr);
        run_folder_seal(run, exiting_pid);
    }
    free(problem);
    profile_free(&profile);
}

void conclude_alone(int descriptor, const struct options *options)
{
    struct profile profile;
    profile_begin(&profile);
    char *problem = reader_add_file(&profile, descriptor, NO_RANK);
    if (!problem && !options->is_quiet) {
        profile_settle(&profile);
        report_write_summary(stderr, &profile);
    }
    free(problem);
    profile_free(&profile);
}
