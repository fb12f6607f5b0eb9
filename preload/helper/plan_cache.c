#include "preload/helper/plan_cache.h"

#include "patcher/inside/format/image.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
    CACHE_LIMIT_BYTES = 256 << 20,
    /* Each entry counts as at least this much, which also limits their number. */
    LEAST_ENTRY_BYTES = 256 << 10,
    PARTS = 3,
    PAYLOAD = 2,
    /* Of the key and of each file, so that the payload can be read in place. */
    ALIGNMENT = 8,
};

/* The key, the files and the payload follow. */
struct entry_header {
    uint32_t sizes[PARTS];
    uint32_t hashes[PARTS];
};

struct file_state {
    uint64_t device;
    uint64_t inode;
    int64_t size;
    struct timespec modified;
    struct timespec changed;
};

struct listed_entry {
    char *name;
    struct timespec used;
    int64_t size;
};

static struct file_state state_of(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return (struct file_state){0};
    return (struct file_state){status.st_dev, status.st_ino, status.st_size, status.st_mtim,
                               status.st_ctim};
}

void plan_cache_add_state(byte_array *key, const char *path)
{
    const struct file_state state = state_of(path);
    bytes_append(key, &state, sizeof state, 1);
}

void plan_cache_add_file(byte_array *files, const char *path)
{
    plan_cache_add_state(files, path);
    bytes_append(files, path, strlen(path) + 1, 1);
    bytes_append(files, NULL, 0, ALIGNMENT);
}

void plan_cache_end_key(byte_array *key)
{
    bytes_append(key, NULL, 0, ALIGNMENT);
}

static bool are_files_unchanged(const char *files, size_t size)
{
    for (const char *end = files + size; files < end;) {
        const char *path = files + sizeof(struct file_state);
        if (path >= end || !memchr(path, '\0', (size_t)(end - path)))
            return false;
        const struct file_state state = state_of(path);
        if (memcmp(&state, files, sizeof state) != 0)
            return false;
        files = path + (strlen(path) / ALIGNMENT + 1) * ALIGNMENT;
    }
    return true;
}

static bool is_private(int descriptor, struct stat *status)
{
    return fstat(descriptor, status) == 0 && status->st_uid == geteuid() &&
           !(status->st_mode & (S_IWGRP | S_IWOTH));
}

/* Root, with another user's HOME, must not leave folders of its own there. */
static void make_own_folder(const char *parent, const char *path)
{
    struct stat status;
    if (stat(parent, &status) == 0 && (status.st_uid == geteuid() || status.st_mode & S_IWOTH))
        mkdir(path, 0700);
}

static int open_folder(bool may_create)
{
    const char *cache_home = getenv("XDG_CACHE_HOME");
    const char *home = getenv("HOME");
    const bool has_cache_home = cache_home && cache_home[0] == '/';
    if (!has_cache_home && !(home && home[0] == '/'))
        return -1;
    char *parent = has_cache_home ? xstrdup(cache_home) : concat(home, "/.cache", NULL);
    char *path = concat(parent, "/libprobe", NULL);
    if (may_create) {
        char *grandparent = xstrndup(parent, (size_t)(lbasename(parent) - parent));
        make_own_folder(grandparent, parent);
        make_own_folder(parent, path);
        free(grandparent);
    }
    int folder = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    struct stat status;
    if (folder >= 0 && !is_private(folder, &status)) {
        close(folder);
        folder = -1;
    }
    free(path);
    free(parent);
    return folder;
}

static char *entry_name(const byte_array *key)
{
    return xasprintf("%08" PRIx32 ".plan", image_hash(key->items, key->count));
}

static const void *check_entry(const uint8_t *entry, size_t entry_size, const byte_array *key,
                               size_t *size, uint32_t *checksum)
{
    const struct entry_header *header = (const void *)entry;
    const uint8_t *parts[PARTS];
    size_t offset = sizeof *header;
    for (int i = 0; i < PARTS; offset += header->sizes[i++]) {
        parts[i] = entry + offset;
        if (header->sizes[i] > entry_size - offset ||
            (i != PAYLOAD && image_hash(parts[i], header->sizes[i]) != header->hashes[i]))
            return NULL;
    }
    *size = header->sizes[PAYLOAD];
    *checksum = header->hashes[PAYLOAD];
    return header->sizes[0] == key->count && memcmp(parts[0], key->items, key->count) == 0 &&
                   are_files_unchanged((const char *)parts[1], header->sizes[1])
               ? parts[PAYLOAD]
               : NULL;
}

const void *plan_cache_find(const byte_array *key, size_t *size, uint32_t *checksum)
{
    const int folder = open_folder(false);
    if (folder < 0)
        return NULL;
    char *name = entry_name(key);
    const int file = openat(folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    free(name);
    close(folder);
    if (file < 0)
        return NULL;
    struct stat status;
    const void *entry =
        is_private(file, &status) && (size_t)status.st_size > sizeof(struct entry_header)
            ? mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE | MAP_POPULATE, file, 0)
            : MAP_FAILED;
    const void *payload = entry != MAP_FAILED
                              ? check_entry(entry, (size_t)status.st_size, key, size, checksum)
                              : NULL;
    if (payload)
        futimens(file, (struct timespec[]){{.tv_nsec = UTIME_NOW}, {.tv_nsec = UTIME_OMIT}});
    close(file);
    return payload;
}

static int compare_newest_first(const void *left_item, const void *right_item)
{
    const struct timespec *left = &((const struct listed_entry *)left_item)->used;
    const struct timespec *right = &((const struct listed_entry *)right_item)->used;
    const int order = COMPARE(right->tv_sec, left->tv_sec);
    return order ? order : COMPARE(right->tv_nsec, left->tv_nsec);
}

/* Closes the folder. */
static void evict(int folder)
{
    DIR *listing = fdopendir(folder);
    if (!listing)
        return;
    ARRAY_OF(struct listed_entry) entries = {0};
    struct stat status;
    for (const struct dirent *entry = NULL; (entry = readdir(listing)) != NULL;)
        if (fstatat(folder, entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
            S_ISREG(status.st_mode))
            ARRAY_PUSH(entries, (struct listed_entry){xstrdup(entry->d_name), status.st_atim,
                                                      status.st_size});
    ARRAY_SORT(entries, compare_newest_first);
    int64_t total = 0;
    ARRAY_EACH (entry, entries) {
        total += entry->size > LEAST_ENTRY_BYTES ? entry->size : LEAST_ENTRY_BYTES;
        if (total > CACHE_LIMIT_BYTES)
            unlinkat(folder, entry->name, 0);
        free(entry->name);
    }
    free(entries.items);
    closedir(listing);
}

void plan_cache_store(const byte_array *key, const byte_array *files, const byte_array *payload,
                      uint32_t checksum)
{
    const int folder = payload->count < CACHE_LIMIT_BYTES / 2 ? open_folder(true) : -1;
    if (folder < 0)
        return;
    const byte_array *parts[PARTS] = {key, files, payload};
    struct entry_header header;
    struct iovec pieces[1 + PARTS] = {{&header, sizeof header}};
    size_t size = sizeof header;
    for (int i = 0; i < PARTS; i++) {
        header.sizes[i] = parts[i]->count;
        header.hashes[i] = i == PAYLOAD ? checksum : image_hash(parts[i]->items, parts[i]->count);
        pieces[1 + i] = (struct iovec){parts[i]->items, parts[i]->count};
        size += parts[i]->count;
    }
    char *name = entry_name(key);
    char *draft = xasprintf("%s.%d", name, getpid());
    const int file = openat(folder, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (file >= 0) {
        if (writev(file, pieces, 1 + PARTS) != (ssize_t)size ||
            renameat(folder, draft, folder, name) != 0)
            unlinkat(folder, draft, 0);
        close(file);
    }
    free(draft);
    free(name);
    evict(folder);
}
