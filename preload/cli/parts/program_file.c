#include "preload/cli/parts/program_file.h"

#include "patcher/elf/binary.h"

#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

char *program_file_find(const char *name)
{
    if (strchr(name, '/'))
        return xstrdup(name);
    const char *folders = getenv("PATH");
    for (const char *folder = folders ? folders : "/bin:/usr/bin";; folder++) {
        const int length = (int)strcspn(folder, ":");
        char *path = xasprintf("%.*s/%s", length ? length : 1, length ? folder : ".", name);
        struct stat status;
        if (access(path, X_OK) == 0 && stat(path, &status) == 0 && S_ISREG(status.st_mode))
            return path;
        free(path);
        folder += length;
        if (!*folder)
            return NULL;
    }
}

static const char *privilege_obstacle(const char *path)
{
    struct stat status;
    struct statvfs file_system;
    if (stat(path, &status) != 0 ||
        (statvfs(path, &file_system) == 0 && file_system.f_flag & ST_NOSUID))
        return NULL;
    if (status.st_mode & S_ISUID && status.st_uid != getuid())
        return "it is setuid, so the loader ignores LD_PRELOAD; run it as its owner";
    if (status.st_mode & S_ISGID && status.st_gid != getgid())
        return "it is setgid, so the loader ignores LD_PRELOAD; run it in its group";
    if (getuid() != 0 && getxattr(path, "security.capability", NULL, 0) > 0)
        return "it has file capabilities, so the loader ignores LD_PRELOAD; run it as root";
    return NULL;
}

const char *program_file_obstacle(const char *path)
{
    struct binary binary;
    const char *problem = binary_open(&binary, path);
    const char *obstacle = NULL;
    if (binary.is_foreign)
        obstacle = problem;
    else if (binary.segments.count && !binary.has_interpreter &&
             strncmp(lbasename(path), "ld", 2) != 0)
        obstacle = "it is statically linked, so there is no loader to preload libprobe.so";
    else if (binary.elf)
        obstacle = privilege_obstacle(path);
    binary_close(&binary);
    return obstacle;
}
