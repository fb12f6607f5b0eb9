/* simulated_pmu uniform|hybrid COMMAND...: runs a command on a kernel whose hardware events count
 * what the program says it does. An event is a file that holds its page. The small cores of the
 * hybrid processor have no branch-misses. */
#include "simulated_pmu.h"

#include <err.h>
#include <errno.h>
#include <limits.h>
#include <linux/filter.h>
#include <linux/perf_event.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#define PASS_ON LONG_MIN

enum {
    EVENT_LIMIT = 8192,
    PAGE_BYTES = 4096,
    READ_BYTES = 24,
    SMALL_CORE_TYPE = 10,
    NS_PER_COUNT = 100,
};

static struct event {
    ino_t inode;
    pid_t thread; /* 0 if it is inherited */
    uint64_t core;
    struct {
        uint64_t count;
        uint64_t enabled_ns;
        uint64_t running_ns;
    } state;
    struct perf_event_mmap_page *page;
} events[EVENT_LIMIT], *events_end = events;

static pthread_barrier_t listening;
static int listener;
static bool is_hybrid;
static bool is_waiting;
static uint64_t core;

static bool fetch(const struct seccomp_notif *call, int argument, void *to, size_t size)
{
    const struct iovec remote = {(void *)call->data.args[argument], size};
    return process_vm_readv((pid_t)call->pid, &(struct iovec){to, size}, 1, &remote, 1, 0) > 0;
}

static long deliver(const struct seccomp_notif *call, int argument, void *from, size_t size)
{
    const struct iovec remote = {(void *)call->data.args[argument], size};
    return process_vm_writev((pid_t)call->pid, &(struct iovec){from, size}, 1, &remote, 1, 0);
}

static long hand_over(const struct seccomp_notif *call, int file)
{
    const long descriptor =
        ioctl(listener, SECCOMP_IOCTL_NOTIF_ADDFD,
              &(struct seccomp_notif_addfd){.id = call->id, .srcfd = (uint32_t)file});
    close(file);
    return descriptor;
}

static void publish(const struct event *event, bool is_in_register)
{
    event->page->lock += 2;
    event->page->index = is_in_register;
    event->page->offset = is_in_register ? INT64_C(1) << 47 : (int64_t)event->state.count;
    event->page->time_enabled = event->state.enabled_ns;
    event->page->time_running = event->state.running_ns;
}

static long obey(pid_t thread, enum pmu_request request, uint64_t amount)
{
    is_waiting = request == PMU_SET_WAITING ? amount : is_waiting;
    core = request == PMU_MOVE_TO_CORE ? amount : core;
    const uint64_t executed = request == PMU_EXECUTE ? amount : 0;
    for (struct event *event = events; event < events_end; event++) {
        if (event->thread && event->thread != thread)
            continue;
        const uint64_t counted = !is_waiting && event->core == core ? executed : 0;
        event->state.count += counted;
        event->state.running_ns += counted * NS_PER_COUNT;
        event->state.enabled_ns += executed * NS_PER_COUNT;
        publish(event, request == PMU_KEEP_RUNNING);
    }
    return 0;
}

static long open_event(const struct seccomp_notif *call)
{
    struct perf_event_attr asked = {0};
    if (!fetch(call, 0, &asked, PERF_ATTR_SIZE_VER3) || asked.type == PERF_TYPE_SOFTWARE)
        return PASS_ON;
    const pid_t thread = (pid_t)(call->data.args[1] ? call->data.args[1] : call->pid);
    const bool is_small = asked.config >> 32 == SMALL_CORE_TYPE;
    if (is_small && (!is_hybrid || (uint32_t)asked.config == PERF_COUNT_HW_BRANCH_MISSES))
        return -ENOENT;
    if (asked.inherit_thread)
        warnx("an event of the process takes a second counter");
    for (const struct event *event = events; event < events_end; event++)
        if (asked.pinned && asked.exclusive && event->thread == thread)
            publish(event, false);
    struct stat status;
    const int file = memfd_create("event", MFD_CLOEXEC);
    if (events_end == events + EVENT_LIMIT || ftruncate(file, PAGE_BYTES) || fstat(file, &status))
        errx(1, "cannot make an event");
    *events_end =
        (struct event){.inode = status.st_ino,
                       .thread = asked.inherit ? 0 : thread,
                       .core = is_small,
                       .page = mmap(NULL, PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0)};
    events_end->page->cap_user_rdpmc = events_end->page->cap_user_time = 1;
    events_end++;
    return hand_over(call, file);
}

static long open_file(const struct seccomp_notif *call)
{
    static const char type[] = "/sys/bus/event_source/devices/cpu_atom/type";
    char path[sizeof type] = "";
    if (!fetch(call, 1, path, sizeof path) || memcmp(path, type, sizeof type) != 0)
        return PASS_ON;
    if (!is_hybrid)
        return -ENOENT;
    const int file = memfd_create("type", MFD_CLOEXEC);
    dprintf(file, "%d\n", SMALL_CORE_TYPE);
    lseek(file, 0, SEEK_SET);
    return hand_over(call, file);
}

static long use_descriptor(const struct seccomp_notif *call)
{
    char path[64];
    struct stat status = {0};
    snprintf(path, sizeof path, "/proc/%u/fd/%d", call->pid, (int)call->data.args[0]);
    stat(path, &status);
    for (struct event *event = events; event < events_end; event++) {
        if (event->inode == status.st_ino && call->data.nr == SYS_read)
            return deliver(call, 1, &event->state, READ_BYTES);
        if (event->inode == status.st_ino)
            return deliver(call, 2, &event->inode, sizeof event->inode) < 0 ? -EFAULT : 0;
    }
    return PASS_ON;
}

static long answer(const struct seccomp_notif *call)
{
    if (call->data.nr == SYS_openat)
        return open_file(call);
    if (call->data.nr != SYS_perf_event_open)
        return use_descriptor(call);
    return call->data.args[0]
               ? open_event(call)
               : obey((pid_t)call->pid, (enum pmu_request)call->data.args[1], call->data.args[2]);
}

static void *serve(void *unused)
{
    pthread_barrier_wait(&listening);
    while (listener >= 0) {
        struct seccomp_notif call = {0};
        if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &call) != 0)
            continue;
        const long result = answer(&call);
        struct seccomp_notif_resp response = {.id = call.id};
        if (result == PASS_ON)
            response.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
        else if (result < 0)
            response.error = (int32_t)result;
        else
            response.val = result;
        ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &response);
    }
    return unused;
}

static int listen_to_this_thread(void)
{
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_perf_event_open, 7, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_openat, 6, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_read, 0, 2),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[2])),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, READ_BYTES, 3, 4),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_ioctl, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[1])),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, PERF_EVENT_IOC_ID, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    const struct sock_fprog program = {sizeof steps / sizeof *steps, steps};
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    return (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER,
                        &program);
}

int main(int argc, char **argv)
{
    pthread_t server;
    if (argc < 3)
        errx(1, "usage: simulated_pmu uniform|hybrid COMMAND...");
    is_hybrid = strcmp(argv[1], "hybrid") == 0;
    pthread_barrier_init(&listening, NULL, 2);
    if (pthread_create(&server, NULL, serve, NULL) || (listener = listen_to_this_thread()) < 0)
        err(1, "cannot serve system calls");
    pthread_barrier_wait(&listening);
    const pid_t child = fork();
    if (child == 0) {
        execvp(argv[2], argv + 2);
        err(1, "%s", argv[2]);
    }
    int status = -1;
    waitpid(child, &status, 0);
    return status != 0;
}
