#include "runtime/harvest/journal_file.h"

#include "runtime/inside/system/clock.h"
#include "runtime/inside/system/syscall.h"
#include "runtime/support/array.h"
#include "runtime/support/progress.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>
#include <zlib.h>

int journal_file_initialise(int descriptor, enum clock_source source)
{
    union {
        char page[PROFILE_HEADER_BYTES];
        struct profile_header header;
    } first = {0};
    first.header = (struct profile_header){.preamble = {.version = PROFILE_VERSION},
                                           .clock_source = source,
                                           .started = clock_read(source),
                                           .machine = machine_describe(),
                                           .used = round_up(sizeof first, PAGE_BYTES),
                                           .size = sizeof first};
    struct stat status;
    if (fstat(descriptor, &status) != 0)
        return errno;
    first.header.machine.origin = machine_origin_of(status.st_ino);
    memcpy(first.header.preamble.magic, JOURNAL_MAGIC, sizeof first.header.preamble.magic);
    struct utsname system = {0};
    uname(&system);
    memcpy(first.header.architecture, system.machine,
           strnlen(system.machine, sizeof first.header.architecture - 1));
    for (size_t done = 0; done < sizeof first;) {
        const ssize_t written = write(descriptor, first.page + done, sizeof first - done);
        if (written < 0)
            return errno;
        done += (size_t)written;
    }
    return 0;
}

static bool fail(struct journal_file *file, char *problem)
{
    if (file->problem)
        free(problem);
    else
        file->problem = problem;
    return false;
}

bool journal_file_fail(struct journal_file *file, int error)
{
    return fail(file, xstrdup(strerror(error)));
}

bool journal_file_damaged(struct journal_file *file, const char *part)
{
    return fail(file, xasprintf("the file is damaged: %s", part));
}

bool journal_file_read(struct journal_file *file, uint64_t offset, void *data, size_t size)
{
    progress_step();
    arch_order_loads(); /* a copy is checked against a sequence that is read after it */
    for (size_t done = 0; done < size;) {
        const ssize_t got = offset < INT64_MAX / 2 ? pread(file->descriptor, (char *)data + done,
                                                           size - done, (off_t)(offset + done))
                                                   : 0;
        if (got < 0)
            return journal_file_fail(file, errno);
        if (got == 0)
            return journal_file_damaged(file, "it is truncated, or refers to data past its end");
        done += (size_t)got;
    }
    return true;
}

bool journal_file_write(struct journal_file *file, uint64_t offset, const void *data, size_t size)
{
    for (size_t done = 0; done < size;) {
        const ssize_t written = pwrite(file->descriptor, (const char *)data + done, size - done,
                                       (off_t)(offset + done));
        if (written < 0)
            return journal_file_fail(file, errno);
        done += (size_t)written;
    }
    return true;
}

/* Of the header's fixed fields, and of every page that is not all zeros. */
static uint32_t format_1_checksum(struct journal_file *file, uint64_t size)
{
    static const char zeros[JOURNAL_BLOCK_BYTES];
    char pages[8][JOURNAL_BLOCK_BYTES];
    uLong crc = crc32(0, (const Bytef *)&file->header, offsetof(struct profile_header, size));
    for (uint64_t offset = PROFILE_HEADER_BYTES; offset < size; offset += sizeof pages) {
        const off_t data = lseek(file->descriptor, (off_t)offset, SEEK_DATA);
        if (data < 0 || (uint64_t)data >= size)
            break;
        offset = (uint64_t)data & ~(sizeof zeros - 1);
        const size_t length = size - offset < sizeof pages ? size - offset : sizeof pages;
        if (!journal_file_read(file, offset, pages, length))
            break;
        for (size_t page = 0; page < length / sizeof zeros; page++)
            if (memcmp(pages[page], zeros, sizeof zeros) != 0)
                crc = crc32(crc, (const Bytef *)pages[page], sizeof zeros);
    }
    return (uint32_t)crc;
}

bool journal_file_read_header(struct journal_file *file, int descriptor)
{
    *file = (struct journal_file){.descriptor = descriptor};
    struct profile_header *header = &file->header;
    const ssize_t got = pread(descriptor, header, sizeof *header, 0);
    struct stat status;
    if (got < 0 || fstat(descriptor, &status) != 0)
        return journal_file_fail(file, errno);
    file->length = (uint64_t)status.st_size;
    if ((size_t)got < sizeof *header ||
        file->length < (header->used < header->size ? header->used : header->size))
        return journal_file_damaged(file, "it is truncated");
    if (header->clock_source > CLOCK_SOURCE_KERNEL)
        return journal_file_damaged(file, "its header makes no sense");
    return true;
}

bool journal_file_open(struct journal_file *file, int descriptor)
{
    if (!journal_file_read_header(file, descriptor))
        return false;
    if (journal_file_is_sealed(file) &&
        format_1_checksum(file, file->header.used) != file->header.sealed_crc)
        return journal_file_damaged(file, "its checksum does not match");
    return true;
}
