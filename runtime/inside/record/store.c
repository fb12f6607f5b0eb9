#include "runtime/inside/record/store.h"

#include "runtime/inside/record/slabs.h"
#include "runtime/inside/system/resize_lock.h"
#include "runtime/inside/system/system.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/limits.h>
#include <linux/memfd.h>
#include <linux/mman.h>
#include <string.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>

static const uint64_t least_length = UINT64_C(16) << 20;
static const uint64_t confined_headroom = UINT64_C(2) << 30;

enum {
    LARGEST_COPY = 256 << 20
};

static struct {
    struct profile_header *header;
    const char *path;
    uint64_t inode;
    struct slabs slabs;
    bool has_failed;
    bool is_sandboxed;
} store;

struct profile_header *store_header(void)
{
    return store.header;
}

void store_fail(enum recording_fault fault)
{
    store.has_failed = true;
    __atomic_fetch_or(&store.header->faults, fault, __ATOMIC_RELAXED);
}

bool store_has_failed(void)
{
    return store.has_failed;
}

void store_count_lost(uint64_t events)
{
    __atomic_fetch_add(&store.header->lost_events, events, __ATOMIC_RELAXED);
}

/* Only in an errand, whose end closes the descriptor. */
static int64_t open_file_at(int64_t folder, const char *path)
{
    const int64_t file = SYSTEM_CALL(SYS_openat, folder, path, O_RDWR | O_NOFOLLOW);
    struct stat status = {0};
    if (file >= 0 && (SYSTEM_CALL(SYS_fstat, file, &status) < 0 || status.st_ino != store.inode))
        return -ESTALE;
    return file;
}

static int64_t open_file(void)
{
    return open_file_at(AT_FDCWD, store.path);
}

int64_t store_create_beside(const char *name)
{
    char path[PATH_MAX] = "";
    size_t length = strlen(store.path);
    while (length && store.path[length - 1] != '/')
        length--;
    memcpy(path, store.path, length);
    const int64_t folder = SYSTEM_CALL(SYS_openat, AT_FDCWD, path, O_RDONLY | O_DIRECTORY);
    const int64_t profile = folder < 0 ? folder : open_file_at(folder, store.path + length);
    return profile < 0 ? profile
                       : SYSTEM_CALL(SYS_openat, folder, name, O_RDWR | O_CREAT | O_EXCL, 0600);
}

static int64_t lengthen(int64_t file, uint64_t length)
{
    struct rlimit limit = {.rlim_cur = RLIM_INFINITY};
    SYSTEM_CALL(SYS_getrlimit, RLIMIT_FSIZE, &limit);
    if (length > limit.rlim_cur)
        length = limit.rlim_cur & ~(uint64_t)(PAGE_BYTES - 1);
    if (length <= store.header->size)
        return -EFBIG;
    const int64_t result = SYSTEM_CALL(SYS_ftruncate, file, length);
    if (result == 0)
        __atomic_store_n(&store.header->size, length, __ATOMIC_SEQ_CST);
    return result;
}

static int64_t map_header(void *descriptor)
{
    const int64_t file = descriptor ? *(const int *)descriptor : open_file();
    if (file < 0)
        return file;
    /* The lock lasts as long as any mapping does, and so tells readers that writers remain. */
    SYSTEM_CALL(SYS_flock, file, LOCK_SH);
    const int64_t address =
        SYSTEM_CALL(SYS_mmap, 0, PROFILE_HEADER_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (address < 0)
        return address;
    /* Inherited by every block: reading ahead would only fill the page cache with zeros. */
    SYSTEM_CALL(SYS_madvise, address, PROFILE_HEADER_BYTES, MADV_RANDOM);
    store.header = (struct profile_header *)address;
    lengthen(file, least_length);
    return 0;
}

int64_t store_open(const char *path, uint64_t inode)
{
    store.path = path;
    store.inode = inode;
    return system_errand(map_header, NULL);
}

int64_t store_adopt(int descriptor, const char *path, uint64_t inode)
{
    store.path = path;
    store.inode = inode;
    return map_header(&descriptor);
}

static int64_t lengthen_errand(void *length)
{
    const int64_t file = open_file();
    if (file < 0)
        return file;
    if (!resize_lock(store.header))
        return -EBUSY;
    const int64_t result = lengthen(file, *(const uint64_t *)length);
    resize_unlock(store.header);
    return result;
}

static uint64_t known_length(void)
{
    return __atomic_load_n(&store.header->size, __ATOMIC_SEQ_CST);
}

uint64_t store_allocate(size_t size)
{
    if (store.has_failed)
        return 0;
    size = round_up(size, PAGE_BYTES); /* so that the next can be mapped too */
    const uint64_t offset = __atomic_fetch_add(&store.header->used, size, __ATOMIC_SEQ_CST);
    if (offset + size > known_length()) {
        uint64_t length = 4 * (offset + size) + least_length;
        system_errand(lengthen_errand, &length);
    }
    if (offset + size <= known_length())
        return offset;
    store_fail(FAULT_FILE_SIZE);
    return 0;
}

void store_prepare_for_confinement(void)
{
    uint64_t length = store.header->used + confined_headroom;
    if (known_length() < length / 2)
        system_errand(lengthen_errand, &length);
}

void store_enter_sandbox(void)
{
    store.is_sandboxed = true;
    store_fail(FAULT_SANDBOX);
}

bool store_is_sandboxed(void)
{
    return store.is_sandboxed;
}

static void *map_stretch(uint64_t offset, size_t size)
{
    /* With an old size of 0, mremap makes a second mapping of the same file. */
    const int64_t whole = SYSTEM_CALL(SYS_mremap, store.header, 0, offset + size, MREMAP_MAYMOVE);
    if (whole < 0)
        return NULL;
    if (offset)
        system_unmap((void *)whole, offset);
    return (char *)whole + offset;
}

static void *unless_failed(void *block)
{
    if (!block)
        store_fail(FAULT_NO_MEMORY);
    return block;
}

void *store_map(uint64_t offset, size_t size)
{
    return unless_failed(slabs_map(&store.slabs, offset, size, map_stretch));
}

void *store_map_apart(uint64_t offset, size_t size, void *address)
{
    void *block = map_stretch(offset, size);
    if (!block || !address)
        return unless_failed(block);
    if (SYSTEM_CALL(SYS_mremap, block, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, address) >= 0)
        return address;
    system_unmap(block, size);
    return unless_failed(NULL);
}

int64_t store_copy_if_unreachable(void)
{
    const uint64_t size = store.header ? store.header->used : 0;
    if (!size || size > LARGEST_COPY || open_file() >= 0)
        return -ENOENT;
    const int64_t whole = SYSTEM_CALL(SYS_mremap, store.header, 0, size, MREMAP_MAYMOVE);
    if (whole < 0)
        return whole;
    const int64_t copy = SYSTEM_CALL(SYS_memfd_create, "profile", MFD_CLOEXEC);
    const bool is_whole = SYSTEM_CALL(SYS_write, copy, whole, size) == (int64_t)size;
    system_unmap((void *)whole, size);
    return is_whole ? copy : -EIO;
}

bool store_claim(void *address, size_t size)
{
    if (store.has_failed)
        return false;
    int64_t result = SYSTEM_CALL(SYS_madvise, address, size, MADV_POPULATE_WRITE);
    if (result == -EINVAL || result == -EPERM) {
        /* Before Linux 5.14: have the kernel write to each page, where a fault is an error code. */
        result = 0;
        for (size_t at = LEAST_PAGE_BYTES - sizeof(uint64_t); at < size && result == 0;
             at += LEAST_PAGE_BYTES) {
            uint64_t *last_word = (uint64_t *)(void *)((char *)address + at);
            result = SYSTEM_CALL(SYS_rt_sigpending, last_word, sizeof *last_word);
            if (result == 0)
                *last_word = 0;
        }
    }
    if (result < 0)
        store_fail(result == -ENOMEM ? FAULT_NO_MEMORY : FAULT_DISK_FULL);
    return result == 0;
}

void *store_use(uint64_t offset, size_t size)
{
    void *block = offset ? store_map(offset, size) : NULL;
    if (block && !store_claim(block, size)) {
        system_unmap(block, size);
        return NULL;
    }
    return block;
}

void *store_block(size_t size, uint64_t *offset)
{
    *offset = store_allocate(size);
    return store_use(*offset, size);
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the atomic built-in writes through both */
void store_link(uint64_t *head, uint64_t *next, uint64_t offset)
{
    *next = __atomic_load_n(head, __ATOMIC_RELAXED);
    while (
        !__atomic_compare_exchange_n(head, next, offset, false, __ATOMIC_RELEASE, __ATOMIC_RELAXED))
        continue;
}
