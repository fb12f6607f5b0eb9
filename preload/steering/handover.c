#include "preload/steering/handover.h"

#include "runtime/inside/system/syscall.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    OPEN_FLAGS = O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC
};

/* It is sparse, and is trimmed at the end. */
static const uint64_t longest_profile = UINT64_C(64) << 30;

/* The same on both sides. */
struct parcel {
    struct msghdr message;
    _Alignas(struct cmsghdr) char rights[CMSG_SPACE(sizeof(int))];
    int ends[2];
};

static struct parcel parcel_at(uintptr_t address)
{
    return (struct parcel){
        .message = {.msg_control = (void *)(address + offsetof(struct parcel, rights)),
                    .msg_controllen = CMSG_SPACE(sizeof(int))}};
}

static int64_t open_there(struct borrowed *borrowed, int file, uintptr_t path_address)
{
    const int64_t number =
        BORROWED_SYSTEM_CALL(borrowed, SYS_openat, (uint64_t)AT_FDCWD, path_address, OPEN_FLAGS);
    if (number < 0)
        return number;
    char link[64];
    snprintf(link, sizeof link, "/proc/%" PRId32 "/fd/%" PRId64, borrowed->thread->id, number);
    struct stat theirs;
    struct stat ours;
    if (stat(link, &theirs) == 0 && fstat(file, &ours) == 0 && theirs.st_dev == ours.st_dev &&
        theirs.st_ino == ours.st_ino)
        return number;
    BORROWED_SYSTEM_CALL(borrowed, SYS_close, (uint64_t)number);
    return -ESTALE;
}

static void lengthen(int file)
{
    uint64_t size = longest_profile;
    while (size > PROFILE_HEADER_BYTES && ftruncate(file, (off_t)size) != 0)
        size /= 2;
    if (pwrite(file, &size, sizeof size, offsetof(struct profile_header, size)) < 0)
        return; /* the process will find that it has no room */
}

static int64_t send_through(int32_t pid, int their_end, int file)
{
    const int64_t process = SYSTEM_CALL(SYS_pidfd_open, pid, 0);
    if (process < 0)
        return process;
    const int64_t end = SYSTEM_CALL(SYS_pidfd_getfd, process, their_end, 0);
    close((int)process);
    if (end < 0)
        return end;
    struct parcel parcel;
    parcel = parcel_at((uintptr_t)&parcel);
    struct cmsghdr *rights = (void *)parcel.rights;
    *rights = (struct cmsghdr){CMSG_LEN(sizeof file), SOL_SOCKET, SCM_RIGHTS};
    memcpy(CMSG_DATA(rights), &file, sizeof file);
    const int64_t result = SYSTEM_CALL(SYS_sendmsg, end, &parcel.message, MSG_DONTWAIT);
    close((int)end);
    return result;
}

static int64_t send_there(struct borrowed *borrowed, int file, uintptr_t address)
{
    struct remote *remote = borrowed->threads->remote;
    struct parcel parcel = parcel_at(address);
    remote_write(remote, address, &parcel, sizeof parcel);
    int64_t result =
        BORROWED_SYSTEM_CALL(borrowed, SYS_socketpair, AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0,
                             address + offsetof(struct parcel, ends));
    if (result < 0)
        return result;
    remote_read(remote, address, &parcel, sizeof parcel);
    result = send_through(remote->pid, parcel.ends[0], file);
    BORROWED_SYSTEM_CALL(borrowed, SYS_close, (uint64_t)parcel.ends[0]);
    if (result >= 0)
        result = BORROWED_SYSTEM_CALL(borrowed, SYS_recvmsg, (uint64_t)parcel.ends[1], address,
                                      MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
    BORROWED_SYSTEM_CALL(borrowed, SYS_close, (uint64_t)parcel.ends[1]);
    remote_read(remote, address, &parcel, sizeof parcel);
    int number = 0;
    memcpy(&number, CMSG_DATA((struct cmsghdr *)(void *)parcel.rights), sizeof number);
    return result < 0 ? result : parcel.message.msg_controllen ? number : -EMFILE;
}

int64_t handover_profile(struct borrowed *borrowed, const char *path, uintptr_t path_address)
{
    const int file = open(path, OPEN_FLAGS);
    if (file < 0)
        return -errno;
    int64_t result = open_there(borrowed, file, path_address);
    if (result < 0 && (result = borrowing_map(borrowed, PAGE_BYTES)) >= 0) {
        const uintptr_t page = (uintptr_t)result;
        lengthen(file);
        result = send_there(borrowed, file, page);
        BORROWED_SYSTEM_CALL(borrowed, SYS_munmap, page, PAGE_BYTES);
    }
    close(file);
    return result;
}
