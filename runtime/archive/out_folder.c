#include "runtime/archive/out_folder.h"

#include "runtime/support/array.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

static bool make_folders(const char *path)
{
    char *copy = xstrdup(path);
    for (char *slash = copy; (slash = strchr(slash + 1, '/')) != NULL; *slash = '/') {
        *slash = '\0';
        mkdir(copy, 0755);
    }
    free(copy);
    return mkdir(path, 0700) == 0 || errno == EEXIST;
}

static bool owns(uid_t user, const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && status.st_uid == user;
}

/* In a user namespace, root is known only as the owner of "/". Root itself acts for the user who
 * ran sudo, or in whose folder it works. */
static bool is_trusted(uid_t user)
{
    if (user == geteuid() || user == 0 || owns(user, "/"))
        return true;
    const char *sudoer = getenv("SUDO_UID");
    return geteuid() == 0 && ((sudoer && strtoul(sudoer, NULL, 10) == user) || owns(user, "."));
}

/* Where each user has a group of their own, the usual umask lets that group write. With an access
 * control list, the group's bits stand for all who are on it. */
static bool is_group_private(int folder, const struct stat *status)
{
    const struct passwd *owner = getpwuid(status->st_uid);
    const struct group *group = getgrgid(status->st_gid);
    if (!owner || !group || strcmp(owner->pw_name, group->gr_name) != 0)
        return false;
    for (char *const *member = group->gr_mem; *member; member++)
        if (strcmp(*member, owner->pw_name) != 0)
            return false;
    return fgetxattr(folder, "system.posix_acl_access", NULL, 0) < 0;
}

static const char *find_danger(int folder)
{
    struct stat status;
    if (fstat(folder, &status) != 0)
        return strerror(errno);
    if (!is_trusted(status.st_uid))
        return "it belongs to another user, who could replace the run (set PROBE_OUT)";
    const bool is_shared = status.st_mode & S_IWOTH ||
                           (status.st_mode & S_IWGRP && !is_group_private(folder, &status));
    return is_shared && !(status.st_mode & S_ISVTX)
               ? "other users may write to it, and could replace the run (chmod go-w or +t)"
               : NULL;
}

char *out_folder_open(const char *out, int *descriptor)
{
    const char *path = out ? out : DEFAULT_OUT_FOLDER;
    /* With a slash at its end, a link would be followed unseen. */
    char *name = xstrdup(path);
    for (size_t end = strlen(name); end > 1 && name[end - 1] == '/';)
        name[--end] = '\0';
    struct stat status;
    const bool is_link = lstat(name, &status) == 0 && S_ISLNK(status.st_mode);
    /* A link is followed only if the user both named it and owns it. */
    const bool is_refused = is_link && (!out || (status.st_uid != geteuid() && status.st_uid != 0));
    *descriptor = !is_refused && make_folders(name)
                      ? open(name, O_RDONLY | O_DIRECTORY | O_CLOEXEC | (is_link ? 0 : O_NOFOLLOW))
                      : -1;
    const int error = errno;
    free(name);
    if (*descriptor < 0 && !is_refused)
        return xasprintf("cannot create the output folder %s: %s", path, strerror(error));
    const char *danger = is_refused ? "it is a symbolic link" : find_danger(*descriptor);
    if (danger && *descriptor >= 0)
        close(*descriptor);
    return danger ? xasprintf("cannot use the output folder %s: %s", path, danger) : NULL;
}
