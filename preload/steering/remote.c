#include "preload/steering/remote.h"

#include "runtime/support/text_file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/capability.h>
#include <linux/kcmp.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/syscall.h>
#include <unistd.h>

#define YAMA_SCOPE "/proc/sys/kernel/yama/ptrace_scope"

enum {
    LOCK_ATTEMPTS_PER_SECOND = 500,
    LONGEST_STRING = 64 << 20,
    YAMA_FORBIDS_ALL = 3,
    NAP_US = 1000,
    NAPS_FOR_EXEC = 5000,
    NAPS_AFTER_FAILURE = 50,
    FLAGS_FIELD = 9, /* of /proc/PID/stat */
    FLAG_KERNEL_THREAD = 0x200000,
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

/* As the child of vfork or posix_spawn does until its exec. */
static bool shares_memory_with_parent(int32_t pid)
{
    return syscall(SYS_kcmp, pid, procfs_number(pid, "status", "PPid", 10), KCMP_VM, 0, 0) == 0;
}

/* An exec ends all other threads, and gives its own the first one's id. So what /proc says of a
 * thread may not hold of the process, and then `may_pass` is set. */
static char *try_opening(struct remote *remote, bool *may_pass)
{
    const int32_t pid = remote->pid;
    *may_pass = false;
    if (kill(pid, 0) != 0 && errno == ESRCH)
        return xasprintf("there is no process %" PRId32 "; pgrep NAME finds one", pid);
    const int64_t leader = procfs_number(pid, "status", "Tgid", 10);
    if (leader > 0 && leader != pid)
        return xasprintf("%" PRId32 " is a thread; give its process, %" PRId64, pid, leader);
    const int64_t flags = procfs_stat_field(pid, FLAGS_FIELD);
    if (flags > 0 && flags & FLAG_KERNEL_THREAD)
        return xasprintf("process %" PRId32 " is part of the kernel", pid);
    if (procfs_number(pid, "status", "Threads", 10) == 1 && procfs_has_ended(pid))
        return xasprintf("process %" PRId32 " has ended; pgrep NAME finds another", pid);
    *may_pass = true;
    if (shares_memory_with_parent(pid))
        return xasprintf("process %" PRId32 " shares its memory with its parent, and has not "
                         "called exec yet",
                         pid);
    const int32_t thread = procfs_live_thread(pid);
    const bool had_memory = procfs_number(thread, "status", "VmSize", 10) >= 0;
    remote->memory = open_file(thread, "mem", O_RDWR);
    if (remote->memory >= 0)
        return NULL;
    const bool is_refused = errno == EACCES || errno == EPERM;
    if (!is_refused || !had_memory || procfs_number(thread, "status", "VmSize", 10) < 0)
        return xasprintf("process %" PRId32 " is ending, or /proc hides it", pid);
    *may_pass = false;
    return remote_explain_refusal(pid, thread);
}

char *remote_open(struct remote *remote, int32_t pid)
{
    *remote = (struct remote){.pid = pid, .memory = -1, .locks = {-1, -1}};
    for (int naps = 0;; naps++) {
        bool may_pass = false;
        char *problem = try_opening(remote, &may_pass);
        if (!problem || !may_pass || naps == NAPS_FOR_EXEC || procfs_is_suspended(pid))
            return problem;
        free(problem);
        usleep(NAP_US);
    }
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

bool remote_goes_soon(const struct remote *remote)
{
    for (int naps = 0; naps < NAPS_AFTER_FAILURE && !remote_is_gone(remote); naps++)
        usleep(NAP_US);
    return remote_is_gone(remote);
}

char *remote_describe_stop(const struct remote *remote, const char *where)
{
    return xasprintf("process %" PRId32 " is stopped %s, where its code cannot be changed; "
                     "continue it with `kill -CONT %" PRId32 "` and try again",
                     remote->pid, where, remote->pid);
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
