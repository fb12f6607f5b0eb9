#include "preload/steering/remote.h"

#include "runtime/support/text_file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/capability.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#define YAMA_SCOPE "/proc/sys/kernel/yama/ptrace_scope"

enum {
    LOCK_ATTEMPTS_PER_SECOND = 500,
    LONGEST_STRING = 64 << 20,
    YAMA_FORBIDS_ALL = 3,
};

static int open_file(int32_t task, const char *name, int flags)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%" PRId32 "/%s", task, name);
    return open(path, flags | O_CLOEXEC);
}

static char *explain_tracer(int32_t pid, int32_t tracer)
{
    char *name = procfs_field(tracer, "status", "Name");
    char *problem = xasprintf("process %" PRId32 " is being traced by process %" PRId32
                              " (%s), and can have only one tracer; detach that one first",
                              pid, tracer, name ? name : "unknown");
    free(name);
    return problem;
}

static long yama_scope(void)
{
    char *line = text_file_first_line(YAMA_SCOPE);
    const long scope = line ? strtol(line, NULL, 10) : 0;
    free(line);
    return scope;
}

char *remote_explain_refusal(int32_t pid, int32_t thread)
{
    const int64_t tracer = procfs_number(thread, "status", "TracerPid", 10);
    if (tracer > 0)
        return explain_tracer(pid, (int32_t)tracer);
    const bool may_trace_all =
        procfs_number(getpid(), "status", "CapEff", 16) >> CAP_SYS_PTRACE & 1;
    const long scope = yama_scope();
    const char *cause = "a security module or a seccomp filter forbids ptrace; in a container, "
                        "allow it with --cap-add SYS_PTRACE";
    if (scope >= YAMA_FORBIDS_ALL)
        cause = "Yama forbids ptrace to everyone until the next boot (kernel.yama.ptrace_scope "
                "is 3); profile it from its start with `probe run`";
    else if (!may_trace_all && geteuid() == 0)
        cause = "root has no CAP_SYS_PTRACE here; in a container, add it with --cap-add SYS_PTRACE";
    else if (!may_trace_all && procfs_number(thread, "status", "Uid", 10) != getuid())
        cause = "it belongs to another user; run this as its owner or as root";
    else if (!may_trace_all && scope > 0)
        cause = "Yama restricts ptrace; run this with sudo, or allow it for all of your processes "
                "with `sudo sysctl kernel.yama.ptrace_scope=0`";
    else if (!may_trace_all)
        cause = "it has changed its user or group, has capabilities or is not dumpable; run this "
                "as root";
    return xasprintf("permission to trace process %" PRId32 " is denied: %s", pid, cause);
}

char *remote_open(struct remote *remote, int32_t pid)
{
    *remote = (struct remote){.pid = pid, .memory = -1, .locks = {-1, -1}};
    const int64_t leader = procfs_number(pid, "status", "Tgid", 10);
    if (leader < 0)
        return xasprintf("there is no process %" PRId32 "; pgrep NAME finds one", pid);
    if (leader != pid)
        return xasprintf("%" PRId32 " is a thread; give its process, %" PRId64, pid, leader);
    const int32_t thread = procfs_live_thread(pid);
    if (procfs_has_ended(thread))
        return xasprintf("process %" PRId32 " has ended; pgrep NAME finds another", pid);
    if (procfs_number(thread, "status", "VmSize", 10) < 0)
        return xasprintf("process %" PRId32 " is part of the kernel, or is ending", pid);
    remote->memory = open_file(thread, "mem", O_RDWR);
    return remote->memory < 0 ? remote_explain_refusal(pid, thread) : NULL;
}

void remote_close(struct remote *remote)
{
    if (remote->memory >= 0)
        close(remote->memory);
    remote->memory = -1;
    remote_unlock(remote, LOCK_STEERING);
    remote_unlock(remote, LOCK_ATTACHMENT);
}

/* Reading where nothing is mapped is an error only as long as the address space exists. */
bool remote_is_gone(const struct remote *remote)
{
    return pread(remote->memory, &(char){0}, 1, 0) == 0;
}

char *remote_describe_failure(const struct remote *remote)
{
    return xasprintf(remote_is_gone(remote) ? "process %" PRId32 " has ended, or has replaced its "
                                              "program by exec"
                                            : "the memory of process %" PRId32
                                              " is not as expected",
                     remote->pid);
}

bool remote_lock(struct remote *remote, enum remote_lock lock, int seconds)
{
    /* Any files would do that are the process's own, and that no other user can open. */
    static const char *const names[] = {[LOCK_STEERING] = "auxv", [LOCK_ATTACHMENT] = "environ"};
    remote->locks[lock] = open_file(procfs_live_thread(remote->pid), names[lock], O_RDONLY);
    for (int attempt = 0; attempt <= seconds * LOCK_ATTEMPTS_PER_SECOND; attempt++) {
        if (flock(remote->locks[lock], LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK)
            return true;
        usleep(1000000 / LOCK_ATTEMPTS_PER_SECOND);
    }
    return false;
}

void remote_unlock(struct remote *remote, enum remote_lock lock)
{
    if (remote->locks[lock] >= 0)
        close(remote->locks[lock]);
    remote->locks[lock] = -1;
}

size_t remote_peek(const struct remote *remote, uintptr_t address, void *data, size_t size)
{
    const ssize_t got = pread(remote->memory, data, size, (off_t)address);
    return got < 0 ? 0 : (size_t)got;
}

bool remote_read(struct remote *remote, uintptr_t address, void *data, size_t size)
{
    const bool is_whole = remote_peek(remote, address, data, size) == size;
    if (!is_whole)
        memset(data, 0, size);
    remote->has_failed |= !is_whole;
    return is_whole;
}

void *remote_copy(struct remote *remote, uintptr_t address, size_t size)
{
    void *copy = xcalloc(size + 1, 1);
    remote->has_failed |= remote_peek(remote, address, copy, size) != size;
    return copy;
}

char *remote_string(struct remote *remote, uintptr_t address)
{
    for (size_t size = 256; size <= LONGEST_STRING; size *= 8) {
        char *text = xmalloc(size);
        const size_t got = remote_peek(remote, address, text, size);
        if (memchr(text, '\0', got))
            return text;
        free(text);
        if (got < size)
            break;
    }
    remote->has_failed = true;
    return xstrdup("");
}

bool remote_write(struct remote *remote, uintptr_t address, const void *data, size_t size)
{
    const bool is_whole = pwrite(remote->memory, data, size, (off_t)address) == (ssize_t)size;
    remote->has_failed |= !is_whole;
    return is_whole;
}
