#include "runtime/archive/run_folder.h"

#include "runtime/archive/probe_file.h"
#include "runtime/harvest/journal_file.h"
#include "runtime/support/paths.h"
#include "runtime/support/procfs.h"
#include "runtime/support/progress.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libiberty/safe-ctype.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define MEMBER_PREFIX ".member-"

enum {
    OPEN_FOLDER = O_RDONLY | O_DIRECTORY | O_CLOEXEC,
    LONGEST_PROGRAM_NAME = 64,
    LOCK_PAUSE_US = 2000,
    START_TIME_FIELD = 22, /* of /proc/PID/stat */
};

static char *new_run_name(const char *program, int32_t pid, int attempt)
{
    char *name = xstrndup(*program ? program : "run", LONGEST_PROGRAM_NAME);
    for (char *letter = name; *letter; letter++)
        if (!ISALNUM(*letter) && (letter == name || !strchr("._+-", *letter)))
            *letter = '_';
    char date[32];
    struct tm fields;
    strftime(date, sizeof date, "%Y%m%d-%H%M%S", localtime_r(&(time_t){time(NULL)}, &fields));
    char *whole =
        xasprintf(attempt ? "%s-%s-%" PRId32 "-%d" : "%s-%s-%" PRId32, name, date, pid, attempt);
    free(name);
    return whole;
}

static const char *enter_own_folder(struct run_folder *run, int out, const char *name)
{
    struct stat status;
    if (fstatat(out, name, &status, AT_SYMLINK_NOFOLLOW) == 0 && S_ISLNK(status.st_mode))
        return "it is a symbolic link";
    run->descriptor = openat(out, name, OPEN_FOLDER | O_NOFOLLOW);
    if (run->descriptor < 0 || fstat(run->descriptor, &status) != 0)
        return strerror(errno);
    if (status.st_uid != geteuid())
        return "it belongs to another user";
    fchmod(run->descriptor, 0700);
    return NULL;
}

/* The name of the empty file that stands for a process while it has yet to conclude a shared run.
 * Its start time tells it from a later process with the same id. NULL if it has ended. */
static char *member_name(int32_t pid)
{
    const int64_t started = procfs_stat_field(pid, START_TIME_FIELD);
    return started < 0 || procfs_has_ended(pid)
               ? NULL
               : xasprintf(MEMBER_PREFIX "%" PRId32 "-%" PRId64, pid, started);
}

static void add_empty_file(const struct run_folder *run, const char *name)
{
    const int file = openat(run->descriptor, name, OPEN_FILE | O_WRONLY | O_CREAT, 0600);
    if (file >= 0)
        close(file);
}

static char *create_in(struct run_folder *run, const struct run_folder *out, const char *name,
                       const char *program, int32_t pid)
{
    *run = (struct run_folder){.descriptor = -1};
    char *chosen = NULL;
    int error = EEXIST;
    for (int attempt = 0; error == EEXIST && (attempt == 0 || !name); attempt++) {
        free(chosen);
        chosen = name ? xstrdup(name) : new_run_name(program, pid, attempt);
        error = mkdirat(out->descriptor, chosen, 0700) == 0 ? 0 : errno;
    }
    const char *cause =
        error && error != EEXIST ? strerror(error) : enter_own_folder(run, out->descriptor, chosen);
    run->path = concat(out->path, "/", chosen, NULL);
    free(chosen);
    return cause ? xasprintf("cannot create the run folder %s: %s", run->path, cause) : NULL;
}

char *run_folder_create(struct run_folder *run, const char *out, const char *name,
                        const char *program, int32_t pid)
{
    *run = (struct run_folder){.descriptor = -1};
    struct run_folder outer;
    char *problem = out_folder_open(out, &outer.descriptor);
    if (problem)
        return problem;
    outer.path = path_resolve(out ? out : DEFAULT_OUT_FOLDER);
    problem = create_in(run, &outer, name, program, pid);
    run_folder_close(&outer);
    if (problem)
        return problem;
    add_empty_file(run, PRESENCE_FILE);
    char *member = name ? member_name(pid) : NULL;
    if (member)
        add_empty_file(run, member);
    free(member);
    return NULL;
}

char *run_folder_create_inside(struct run_folder *run, const struct run_folder *outer,
                               const char *program, int32_t pid)
{
    return create_in(run, outer, NULL, program, pid);
}

void run_folder_remove(const struct run_folder *run)
{
    if (run_folder_has_profiles(run) || run_folder_count_members(run))
        return;
    unlinkat(run->descriptor, PRESENCE_FILE, 0);
    char *name = concat("../", lbasename(run->path), NULL);
    unlinkat(run->descriptor, name, AT_REMOVEDIR);
    free(name);
}

static char *open_path(struct run_folder *run, const char *path)
{
    *run = (struct run_folder){.path = path_resolve(path)};
    run->descriptor = open(path, OPEN_FOLDER);
    return run->descriptor < 0 ? xasprintf("cannot open %s: %s", path, strerror(errno)) : NULL;
}

static char *refuse_substitute(struct run_folder *run, const char *path)
{
    close(run->descriptor);
    run->descriptor = -1;
    return xasprintf("%s is no longer the folder that the run created", path);
}

char *run_folder_address(const struct run_folder *run)
{
    struct stat status = {0};
    fstat(run->descriptor, &status);
    return xasprintf("%" PRIx32 "-%" PRIx64 "-%" PRIx64 ":%s", machine_boot(), status.st_dev,
                     status.st_ino, run->path);
}

char *run_folder_reach(struct run_folder *run, const char *address)
{
    char *rest = NULL;
    const uint64_t boot = strtoull(address, &rest, 16);
    const uint64_t device = strtoull(rest + (*rest == '-'), &rest, 16);
    const uint64_t inode = strtoull(rest + (*rest == '-'), &rest, 16);
    const char *path = rest + (*rest == ':');
    char *problem = open_path(run, path);
    struct stat status = {0};
    if (problem)
        return problem;
    fstat(run->descriptor, &status);
    /* Each machine gives a shared file system a number of its own. */
    const bool is_same =
        status.st_ino == inode &&
        (status.st_dev == device || (boot != machine_boot() && strcmp(run->path, path) == 0));
    return is_same ? NULL : refuse_substitute(run, path);
}

char *run_folder_open_around(struct run_folder *run, const char *profile)
{
    char *path = xstrndup(profile, (size_t)(lbasename(profile) - profile - 1));
    char *problem = open_path(run, path);
    char *opened = path_of_descriptor(run->descriptor);
    if (!problem &&
        (strcmp(opened, path) != 0 || faccessat(run->descriptor, lbasename(profile), F_OK, 0) != 0))
        problem = refuse_substitute(run, path);
    free(opened);
    free(path);
    return problem;
}

int run_folder_attend(const struct run_folder *run)
{
    const int file = openat(run->descriptor, PRESENCE_FILE, OPEN_FILE | O_RDONLY);
    if (file >= 0)
        fcntl(file, F_OFD_SETLK, &(struct flock){.l_type = F_RDLCK});
    return file;
}

void run_folder_close(struct run_folder *run)
{
    if (run->descriptor >= 0)
        close(run->descriptor);
    free(run->path);
}

static int is_profile(const struct dirent *entry)
{
    const char *suffix = strrchr(entry->d_name, '.');
    return suffix && strcmp(suffix, PROFILE_SUFFIX) == 0 && entry->d_type != DT_DIR;
}

static int is_visible(const struct dirent *entry)
{
    return strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
}

/* Sorted, which for profiles is by the time of their start. */
static string_array list_folder(int parent, const char *folder,
                                int (*filter)(const struct dirent *))
{
    string_array names = {0};
    struct dirent **entries = NULL;
    const int count = scandirat(parent, folder, &entries, filter, alphasort);
    for (int i = 0; i < count; i++) {
        ARRAY_PUSH(names, xstrdup(entries[i]->d_name));
        free(entries[i]);
    }
    free(entries);
    return names;
}

static int is_member(const struct dirent *entry)
{
    return strncmp(entry->d_name, MEMBER_PREFIX, strlen(MEMBER_PREFIX)) == 0;
}

uint32_t run_folder_count_members(const struct run_folder *run)
{
    string_array names = list_folder(run->descriptor, ".", is_member);
    uint32_t count = 0;
    ARRAY_EACH (name, names) {
        char *alive = member_name((int32_t)strtol(*name + strlen(MEMBER_PREFIX), NULL, 10));
        count += alive && strcmp(alive, *name) == 0;
        free(alive);
    }
    strings_free(&names);
    return count;
}

static int is_draft(const struct dirent *entry)
{
    return strncmp(entry->d_name, DRAFT_PREFIX, strlen(DRAFT_PREFIX)) == 0;
}

static off_t size_of_drafts(const struct run_folder *run)
{
    string_array names = list_folder(run->descriptor, ".", is_draft);
    off_t size = 0;
    struct stat status;
    ARRAY_EACH (name, names)
        if (fstatat(run->descriptor, *name, &status, AT_SYMLINK_NOFOLLOW) == 0)
            size += status.st_size;
    strings_free(&names);
    return size;
}

void run_folder_leave(const struct run_folder *run, int32_t pid)
{
    /* To wait for another's long export is not to be stuck. */
    for (off_t before = 0; flock(run->descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
         usleep(LOCK_PAUSE_US)) {
        const off_t size = size_of_drafts(run);
        if (size != before)
            progress_step();
        before = size;
    }
    char *member = member_name(pid);
    if (member)
        unlinkat(run->descriptor, member, 0);
    free(member);
}

bool run_folder_has_profiles(const struct run_folder *run)
{
    string_array names = list_folder(run->descriptor, ".", is_profile);
    const bool has_any = names.count > 0;
    strings_free(&names);
    return has_any;
}

char *run_folder_find(struct run_folder *run, const char *path)
{
    char *problem = open_path(run, path);
    if (problem || run_folder_has_profiles(run))
        return problem;
    string_array runs = list_folder(run->descriptor, ".", is_visible);
    const char *latest = NULL;
    char *latest_profile = NULL;
    ARRAY_EACH (name, runs) {
        string_array profiles = list_folder(run->descriptor, *name, is_profile);
        const char *last = profiles.count ? profiles.items[profiles.count - 1] : NULL;
        if (last && (!latest_profile || strcmp(last, latest_profile) > 0)) {
            free(latest_profile);
            latest_profile = xstrdup(last);
            latest = *name;
        }
        strings_free(&profiles);
    }
    if (latest) {
        char *latest_path = concat(path, "/", latest, NULL);
        run_folder_close(run);
        problem = open_path(run, latest_path);
        free(latest_path);
    } else {
        problem = xasprintf("%s holds no run: it has no readable " PROFILE_SUFFIX " file", path);
    }
    free(latest_profile);
    strings_free(&runs);
    return problem;
}

/* Under a temporary name, so that no reader meets a file that is half written. */
static int create_draft(const struct run_folder *run, char **name)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    *name = xasprintf(DRAFT_PREFIX "%d-%ld", getpid(), now.tv_nsec);
    return openat(run->descriptor, *name, OPEN_FILE | O_WRONLY | O_CREAT | O_EXCL, 0600);
}

char *run_folder_publish(const struct run_folder *run, const char *draft, const char *name,
                         int error)
{
    if (!error && renameat(run->descriptor, draft, run->descriptor, name) != 0)
        error = errno;
    if (error)
        unlinkat(run->descriptor, draft, 0);
    return error ? xasprintf("cannot write %s/%s: %s", run->path, name, strerror(error)) : NULL;
}

/* As the launchers of Open MPI, MPICH and Slurm give it, the most specific first. The program's
 * environment is read, since the probe command is passed only a part of it. */
static int32_t rank_of_process(int32_t pid)
{
    static const char *const prefixes[] = {
        "OMPI_COMM_WORLD_RANK=", "PMIX_RANK=", "PMI_RANK=", "SLURM_PROCID="};
    char path[32];
    snprintf(path, sizeof path, "/proc/%" PRId32 "/environ", pid);
    FILE *file = fopen(path, "re");
    if (!file)
        return NO_RANK;
    int32_t rank = NO_RANK;
    size_t best = COUNT_OF(prefixes);
    char *setting = NULL;
    for (size_t size = 0; getdelim(&setting, &size, '\0', file) > 0;) {
        for (size_t i = 0; i < best; i++) {
            const size_t length = strlen(prefixes[i]);
            if (strncmp(setting, prefixes[i], length) == 0 && ISDIGIT(setting[length])) {
                rank = (int32_t)strtol(setting + length, NULL, 10);
                best = i;
            }
        }
    }
    free(setting);
    fclose(file);
    return rank;
}

char *run_folder_profile_name(struct timespec start, int32_t pid, int32_t rank)
{
    char tag[24] = "";
    if (rank >= 0)
        snprintf(tag, sizeof tag, RANK_TAG "%" PRId32, rank);
    return xasprintf("%011ld.%09ld-%" PRId32 "%s" PROFILE_SUFFIX, start.tv_sec, start.tv_nsec, pid,
                     tag);
}

char *run_folder_add_profile(const struct run_folder *run, int32_t pid, enum clock_source source,
                             char **path, uint64_t *inode)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    char *name = run_folder_profile_name(now, pid, rank_of_process(pid));
    char *draft = NULL;
    const int file = create_draft(run, &draft);
    struct stat status = {0};
    const int error =
        file < 0 || fstat(file, &status) != 0 ? errno : journal_file_initialise(file, source);
    if (file >= 0) {
        fchmod(file, 0600); /* whatever the umask, the program must be able to open it again */
        close(file);
    }
    char *problem = run_folder_publish(run, draft, name, error);
    free(draft);
    *path = concat(run->path, "/", name, NULL);
    *inode = status.st_ino;
    free(name);
    return problem;
}

char *run_folder_write(const struct run_folder *run, const char *name,
                       void (*write_contents)(FILE *, const void *), const void *context)
{
    char *draft = NULL;
    const int descriptor = create_draft(run, &draft);
    FILE *file = descriptor < 0 ? NULL : fdopen(descriptor, "w");
    int error = errno;
    if (file) {
        write_contents(file, context);
        error = fflush(file) != 0 || ferror(file) ? errno : 0;
        fclose(file);
    }
    char *problem = run_folder_publish(run, draft, name, error);
    free(draft);
    return problem;
}

string_array run_folder_list_profiles(const struct run_folder *run)
{
    return list_folder(run->descriptor, ".", is_profile);
}

bool run_folder_is_deserted(const struct run_folder *run)
{
    const int file = openat(run->descriptor, PRESENCE_FILE, OPEN_FILE | O_RDONLY);
    struct flock other = {.l_type = F_WRLCK};
    const bool is_deserted =
        file >= 0 && fcntl(file, F_OFD_GETLK, &other) == 0 && other.l_type == F_UNLCK;
    if (file >= 0)
        close(file);
    return is_deserted;
}
