#include "runtime/archive/archiving.h"

#include "runtime/archive/run_files.h"
#include "runtime/archive/writer.h"
#include "runtime/harvest/live_reset.h"
#include "runtime/harvest/wiping.h"
#include "runtime/inside/system/clock.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

/* The folder's lock makes it one writer's, and the next removes what a kill has left. */
#define DRAFT DRAFT_PREFIX "archive"

struct archiving {
    const struct run_folder *into;
    struct code_files code_files;
    bool is_deserted;
    bool must_reach_disk; /* before it replaces a file that may have been there for long */
    uint32_t reports;
    struct recording_summary own; /* of the process that is being reset */
};

/* Root may be reading a user's run. */
static int make_like(int draft, int original)
{
    struct stat old;
    struct stat new;
    const bool is_alike = fstat(original, &old) == 0 && fstat(draft, &new) == 0 &&
                          (old.st_uid == new.st_uid || fchown(draft, old.st_uid, old.st_gid) == 0);
    if (is_alike && fchown(draft, (uid_t)-1, old.st_gid) == 0)
        fchmod(draft, old.st_mode & ACCESSPERMS);
    return is_alike ? 0 : errno;
}

static int open_draft(const struct run_folder *run)
{
    unlinkat(run->descriptor, DRAFT, 0);
    return openat(run->descriptor, DRAFT, OPEN_FILE | O_WRONLY | O_CREAT | O_EXCL, 0600);
}

char *archiving_store(const struct run_folder *run, const char *name,
                      void (*play)(const void *, struct recording_sink *), const void *recording)
{
    const int draft = open_draft(run);
    int error = errno;
    if (draft >= 0)
        play(recording, archive_writer_begin(draft, 0, &error));
    if (draft >= 0 && close(draft) != 0 && !error)
        error = errno;
    return run_folder_publish(run, DRAFT, name, error);
}

static char *write_archive(struct archiving *archiving, struct probe_file *file, const char *name,
                           uint64_t reset_at)
{
    const struct run_folder *into = archiving->into;
    const int draft = open_draft(into);
    int error = draft < 0 ? errno : make_like(draft, file->descriptor);
    char *damage = error ? NULL
                         : probe_file_read(file, &archiving->code_files,
                                           archive_writer_begin(draft, reset_at, &error));
    if (!error && archiving->must_reach_disk && fdatasync(draft) != 0)
        error = errno;
    if (draft >= 0 && close(draft) != 0 && !error)
        error = errno;
    char *problem = run_folder_publish(into, DRAFT, name, damage ? EIO : error);
    if (damage)
        free(problem);
    return damage ? damage : problem;
}

/* A finished run of format 1 stays as it is. */
static char *finish_file(struct probe_file *file, const char *name, void *context)
{
    struct archiving *archiving = context;
    struct journal_file *journal = &file->journal;
    if (file->summary.is_archive || journal_file_is_sealed(journal))
        return NULL;
    const bool is_finished = wiping_is_finished(journal, archiving->is_deserted);
    char *problem = is_finished ? write_archive(archiving, file, name, 0) : NULL;
    if (problem || !is_finished)
        wiping_wipe_stacks(journal, &archiving->code_files);
    free(journal->problem);
    return problem;
}

/* What is wrong with a file is said when it is read. */
static void finish_files(struct archiving archiving)
{
    const sighandler_t on_size_limit = signal(SIGXFSZ, SIG_IGN);
    free(run_files_visit(archiving.into, O_RDWR, finish_file, &archiving));
    signal(SIGXFSZ, on_size_limit);
    code_files_close(&archiving.code_files);
}

void archiving_conclude(const struct run_folder *run, bool is_deserted)
{
    finish_files((struct archiving){.into = run, .is_deserted = is_deserted});
}

void archiving_try(const struct run_folder *run)
{
    /* Whoever has the lock is about to do the same. */
    if (flock(run->descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        return;
    finish_files((struct archiving){.into = run, .must_reach_disk = true});
    flock(run->descriptor, LOCK_UN);
}

static char *copy_file(struct probe_file *file, const char *name, void *context)
{
    struct archiving *archiving = context;
    archiving->reports |= file->summary.reports;
    return write_archive(archiving, file, name, 0);
}

char *archiving_snapshot(const struct run_folder *run, const struct run_folder *snapshot,
                         uint32_t *reports)
{
    struct archiving archiving = {.into = snapshot};
    char *problem = run_files_visit(run, O_RDONLY, copy_file, &archiving);
    code_files_close(&archiving.code_files);
    *reports |= archiving.reports;
    return problem;
}

static char *summarise(struct probe_file *file, const char *name, void *summary)
{
    (void)name;
    *(struct recording_summary *)summary = file->summary;
    return NULL;
}

/* Another machine's clock has nothing to do with this one's. */
static char *reset_file(struct probe_file *file, const char *name, void *context)
{
    struct archiving *archiving = context;
    if (strcmp(file->summary.host, archiving->own.host) != 0)
        return NULL;
    if (file->summary.is_archive)
        return write_archive(
            archiving, file, name,
            clock_ticks(file->summary.has_cycle_clock ? CLOCK_SOURCE_TSC : CLOCK_SOURCE_KERNEL));
    live_reset(&file->journal);
    return file->journal.problem;
}

char *archiving_reset(const struct run_folder *run, const char *name)
{
    struct archiving archiving = {.into = run};
    flock(run->descriptor, LOCK_EX);
    char *problem = run_files_visit_one(run, name, O_RDONLY, summarise, &archiving.own);
    if (!problem)
        problem = run_files_visit(run, O_RDWR, reset_file, &archiving);
    flock(run->descriptor, LOCK_UN);
    return problem;
}
