#include "runtime/profile/probe_file.h"

#include "runtime/profile/resize_lock.h"
#include "runtime/recording/clock.h"
#include "runtime/support/array.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

int probe_file_initialise(int descriptor, enum clock_source source)
{
    union {
        char page[PROFILE_HEADER_BYTES];
        struct profile_header header;
    } first = {0};
    first.header = (struct profile_header){.version = PROFILE_VERSION,
                                           .clock_source = source,
                                           .started = clock_sample(source),
                                           .machine = machine_describe(),
                                           .used = sizeof first,
                                           .size = sizeof first};
    memcpy(first.header.magic, PROFILE_MAGIC, sizeof first.header.magic);
    for (size_t done = 0; done < sizeof first;) {
        const ssize_t written = write(descriptor, first.page + done, sizeof first - done);
        if (written < 0)
            return errno;
        done += (size_t)written;
    }
    return 0;
}

static bool fail(struct probe_file *file, char *problem)
{
    if (file->problem)
        free(problem);
    else
        file->problem = problem;
    return false;
}

bool probe_file_damaged(struct probe_file *file, const char *part)
{
    return fail(file, xasprintf("the file is damaged: %s", part));
}

bool probe_file_read(struct probe_file *file, uint64_t offset, void *data, size_t size)
{
    for (size_t done = 0; done < size;) {
        const ssize_t got = offset < INT64_MAX / 2 ? pread(file->descriptor, (char *)data + done,
                                                           size - done, (off_t)(offset + done))
                                                   : 0;
        if (got < 0)
            return fail(file, xstrdup(strerror(errno)));
        if (got == 0)
            return probe_file_damaged(file, "it is truncated, or refers to data past its end");
        done += (size_t)got;
    }
    return true;
}

/* Of the header's fixed fields and of every block. Holes, which may be large, are left out. */
static uint32_t checksum(struct probe_file *file, uint64_t size)
{
    static const char zeros[PROFILE_HEADER_BYTES];
    static char pages[16][PROFILE_HEADER_BYTES];
    uLong crc = crc32(0, (const Bytef *)&file->header, offsetof(struct profile_header, size));
    for (uint64_t offset = PROFILE_HEADER_BYTES; offset < size; offset += sizeof pages) {
        const off_t data = lseek(file->descriptor, (off_t)offset, SEEK_DATA);
        if (data < 0 || (uint64_t)data >= size)
            break;
        offset = (uint64_t)data & ~(sizeof zeros - 1);
        const size_t length = size - offset < sizeof pages ? size - offset : sizeof pages;
        if (!probe_file_read(file, offset, pages, length))
            break;
        for (size_t page = 0; page < length / sizeof zeros; page++)
            if (memcmp(pages[page], zeros, sizeof zeros) != 0)
                crc = crc32(crc, (const Bytef *)pages[page], sizeof zeros);
    }
    return (uint32_t)crc;
}

static bool read_header(struct probe_file *file, int descriptor)
{
    *file = (struct probe_file){.descriptor = descriptor};
    struct profile_header *header = &file->header;
    const ssize_t got = pread(descriptor, header, sizeof *header, 0);
    struct stat status;
    if (got < 0 || fstat(descriptor, &status) != 0)
        return fail(file, xstrdup(strerror(errno)));
    file->length = (uint64_t)status.st_size;
    if ((size_t)got >= sizeof header->magic &&
        memcmp(header->magic, PROFILE_MAGIC, sizeof header->magic) != 0)
        return fail(file, xstrdup("it is not a libprobe profile: its magic number is wrong"));
    if (header->version > PROFILE_VERSION)
        return fail(file,
                    xasprintf("it has format version %" PRIu32 ", from a newer libprobe; this "
                              "one reads version %d",
                              header->version, PROFILE_VERSION));
    if ((size_t)got < sizeof *header ||
        file->length < (header->used < header->size ? header->used : header->size))
        return probe_file_damaged(file, "it is truncated");
    if (header->version == 0 || header->clock_source > CLOCK_SOURCE_KERNEL)
        return probe_file_damaged(file, "its header makes no sense");
    return true;
}

/* A process that was forked but had yet to record anything voids the seal when it does. */
static bool is_sealed(const struct profile_header *header)
{
    return header->sealed_size == header->used;
}

bool probe_file_open(struct probe_file *file, int descriptor)
{
    if (!read_header(file, descriptor))
        return false;
    if (is_sealed(&file->header) && checksum(file, file->header.used) != file->header.sealed_crc)
        return probe_file_damaged(file, "its checksum does not match");
    return true;
}

/* Whether the file is the exiting process's, and no other process or thread still records. */
static bool is_quiet(struct probe_file *file, int32_t exiting_pid)
{
    bool is_own = false;
    struct process_block process;
    uint64_t steps_left = file->length / PROFILE_HEADER_BYTES;
    for (uint64_t at = file->header.processes; at; at = process.next) {
        if (!steps_left-- || !probe_file_read(file, at, &process, sizeof process) ||
            process.state == PROCESS_RUNNING)
            return false;
        is_own |= process.pid == exiting_pid && process.state == PROCESS_EXITED;
        struct recorder_block recorder;
        for (uint64_t next = process.recorders; next; next = recorder.next)
            if (!steps_left-- ||
                !probe_file_read(file, next, &recorder, offsetof(struct recorder_block, extents)) ||
                recorder.seen_at)
                return false;
    }
    return is_own;
}

/* A writer adds to `used` and then reads `size`; this clears `size` and then reads `used`. So
 * either its block is kept here, or it sees that it must lengthen the file again. */
static void trim(int descriptor, struct profile_header *header)
{
    if (!resize_lock(header))
        return;
    uint64_t size = __atomic_exchange_n(&header->size, 0, __ATOMIC_SEQ_CST);
    const uint64_t used = __atomic_load_n(&header->used, __ATOMIC_SEQ_CST);
    if (used < size && ftruncate(descriptor, (off_t)used) == 0)
        size = used;
    __atomic_store_n(&header->size, size, __ATOMIC_SEQ_CST);
    resize_unlock(header);
}

void probe_file_seal(int descriptor, int32_t exiting_pid)
{
    struct probe_file file;
    /* A file without a process is one whose program has yet to map it. */
    if (!read_header(&file, descriptor) || is_sealed(&file.header) || !file.header.processes) {
        free(file.problem);
        return;
    }
    const bool is_abandoned = flock(descriptor, LOCK_EX | LOCK_NB) == 0;
    const bool is_final = is_abandoned || is_quiet(&file, exiting_pid);
    struct profile_header *header =
        mmap(NULL, PROFILE_HEADER_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    if (header != MAP_FAILED) {
        if (is_abandoned || (is_final && !header->is_confined))
            trim(descriptor, header);
        if (is_final && file.header.used <= header->size) {
            header->sealed_crc = checksum(&file, file.header.used);
            __atomic_store_n(&header->sealed_size, file.header.used, __ATOMIC_RELEASE);
        }
        munmap(header, PROFILE_HEADER_BYTES);
    }
    free(file.problem);
}
