#include "preload/library/successor.h"

#include "preload/library/confinement.h"
#include "runtime/inside/system/system.h"

#include <fcntl.h>
#include <link.h>
#include <sys/resource.h>
#include <sys/stat.h>

enum {
    /* As much as the kernel reads of a script. */
    SCRIPT_LINE_BYTES = 256,
    INTERPRETER_LIMIT = 4,
};

static const int resources[] = {RLIMIT_AS, RLIMIT_DATA, RLIMIT_FSIZE, RLIMIT_NOFILE, RLIMIT_NPROC};
#define RESOURCE_COUNT (sizeof resources / sizeof *resources)

static rlim_t first_limits[RESOURCE_COUNT];

static rlim_t read_limit(int resource)
{
    struct rlimit limit = {0};
    SYSTEM_CALL(SYS_getrlimit, resource, &limit);
    return limit.rlim_cur;
}

void successor_begin(void)
{
    for (size_t i = 0; i < RESOURCE_COUNT; i++)
        first_limits[i] = read_limit(resources[i]);
}

static bool has_lowered_limit(void)
{
    for (size_t i = 0; i < RESOURCE_COUNT; i++)
        if (read_limit(resources[i]) < first_limits[i])
            return true;
    return false;
}

static bool has_our_loader(int64_t file, const ElfW(Ehdr) * header)
{
    extern const ElfW(Ehdr) __ehdr_start __attribute__((visibility("hidden")));
    if (header->e_machine != __ehdr_start.e_machine ||
        header->e_ident[EI_CLASS] != __ehdr_start.e_ident[EI_CLASS])
        return false;
    ElfW(Phdr) segment = {0};
    for (size_t i = 0; i < header->e_phnum && segment.p_type != PT_INTERP; i++)
        if (SYSTEM_CALL(SYS_pread64, file, &segment, sizeof segment,
                        header->e_phoff + i * sizeof segment) != sizeof segment)
            return false;
    return segment.p_type == PT_INTERP;
}

/* Cuts it out of the line. */
static const char *find_interpreter(char *line)
{
    while (*line == ' ' || *line == '\t')
        line++;
    char *end = line;
    while (*end && *end != ' ' && *end != '\t' && *end != '\n')
        end++;
    *end = '\0';
    return line;
}

/* An errand, because closing a file would drop the program's locks on it. */
static int64_t takes_preload(void *first_path)
{
    union {
        ElfW(Ehdr) header;
        char line[SCRIPT_LINE_BYTES + 1];
    } start = {.line = ""};
    const char *path = *(const char **)first_path;
    for (int depth = 0; depth <= INTERPRETER_LIMIT; depth++) {
        struct stat status = {0};
        if (arch_stat(path, &status) < 0 || !S_ISREG(status.st_mode) ||
            status.st_mode & (S_ISUID | S_ISGID) ||
            SYSTEM_CALL(SYS_getxattr, path, "security.capability", NULL, 0) > 0)
            return false;
        const int64_t file = SYSTEM_CALL(SYS_openat, AT_FDCWD, path, O_RDONLY | O_NONBLOCK);
        const int64_t size = SYSTEM_CALL(SYS_read, file, start.line, SCRIPT_LINE_BYTES);
        if (size < 2)
            return false;
        if (start.line[0] != '#' || start.line[1] != '!')
            return has_our_loader(file, &start.header);
        start.line[size] = '\0';
        path = find_interpreter(start.line + 2);
    }
    return false;
}

bool successor_is_at_risk(const char *path)
{
    /* Most tries along a PATH find no file, and are spared the errand. */
    return !path || confinement_has_changed() || has_lowered_limit() ||
           arch_access(path, F_OK) < 0 || system_errand(takes_preload, (void *)&path) != true;
}
