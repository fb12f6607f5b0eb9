#include "preload/steering/host.h"

#include "patcher/elf/binary.h"
#include "runtime/inside/system/system.h"

#include <inttypes.h>
#include <linux/seccomp.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum {
    LOADING_SECONDS = 10,
    LOADING_NAP_US = 2000,
    /* The loader's state reads as settled for a moment before it loads anything. */
    NAPS_WITHOUT_LIBC = 500,
    ENTRY_LIMIT = 1024,
};

static char *refuse(const struct remote *remote, const char *cause)
{
    return xasprintf("cannot attach to process %" PRId32 ": %s", remote->pid, cause);
}

static uint64_t auxiliary_value(int32_t thread, uint64_t type)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%" PRId32 "/auxv", thread);
    FILE *file = fopen(path, "re");
    Elf64_auxv_t entry = {0};
    while (file && fread(&entry, sizeof entry, 1, file) == 1 && entry.a_type != type)
        continue;
    if (file)
        fclose(file);
    return entry.a_type == type ? entry.a_un.a_val : 0;
}

/* 0 until the loader has filled DT_DEBUG in. */
static uintptr_t find_loader_state(const struct remote *remote, int32_t thread)
{
    const uintptr_t headers = auxiliary_value(thread, AT_PHDR);
    const uint64_t count = auxiliary_value(thread, AT_PHNUM);
    uintptr_t bias = 0;
    uintptr_t dynamic = 0;
    for (uint64_t i = 0; i < count && i < ENTRY_LIMIT; i++) {
        Elf64_Phdr header = {0};
        remote_peek(remote, headers + i * sizeof header, &header, sizeof header);
        bias = header.p_type == PT_PHDR ? headers - header.p_vaddr : bias;
        dynamic = header.p_type == PT_DYNAMIC ? header.p_vaddr : dynamic;
    }
    Elf64_Dyn entry = {.d_tag = DT_NEEDED};
    for (size_t i = 0; i < ENTRY_LIMIT && entry.d_tag != DT_NULL && entry.d_tag != DT_DEBUG; i++)
        remote_peek(remote, bias + dynamic + i * sizeof entry, &entry, sizeof entry);
    return entry.d_tag == DT_DEBUG ? entry.d_un.d_ptr : 0;
}

/* Returns its code, whose size is 0 if there is none. */
static struct address_range find_libc(int32_t pid, const struct host_libc **libc)
{
    struct address_range code = {0};
    mapping_array mappings;
    procfs_read_maps(pid, &mappings);
    ARRAY_EACH (mapping, mappings) {
        const struct host_libc *found =
            mapping->permissions[2] == 'x' ? libc_of_file(mapping->path) : NULL;
        if (found && mapping->end - mapping->start > code.end - code.start) {
            code = (struct address_range){mapping->start, mapping->end};
            *libc = found;
        }
    }
    procfs_free_maps(&mappings);
    return code;
}

static const char *program_obstacle(int32_t thread)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%" PRId32 "/exe", thread);
    struct binary binary;
    const char *problem = binary_open(&binary, path);
    const char *obstacle = binary.is_foreign ? problem : NULL;
    if (!obstacle && binary.segments.count && !binary.has_interpreter)
        obstacle = "it is statically linked, or its loader was run by hand; link it dynamically "
                   "with glibc and start it directly";
    binary_close(&binary);
    return obstacle;
}

/* Returns NULL, or a message to free. `loader_state` stays 0 unless the C library is known. */
static char *wait_for_loader(struct host *host, const struct remote *remote)
{
    const int64_t deadline = waits_deadline_ns(LOADING_SECONDS);
    for (int naps = 0; naps < NAPS_WITHOUT_LIBC; usleep(LOADING_NAP_US)) {
        const int32_t thread = procfs_live_thread(remote->pid);
        const bool was_suspended = procfs_is_suspended(remote->pid);
        *host = (struct host){.loader_state = find_loader_state(remote, thread),
                              .program_name = auxiliary_value(thread, AT_EXECFN)};
        const bool has_libc = find_libc(remote->pid, &host->libc).end != 0;
        struct r_debug state = {.r_state = RT_ADD};
        remote_peek(remote, host->loader_state, &state, sizeof state);
        if (remote_is_gone(remote))
            return remote_describe_failure(remote);
        if (has_libc && state.r_state == RT_CONSISTENT)
            return NULL;
        if (was_suspended && procfs_is_suspended(remote->pid))
            return remote_describe_stop(remote, "in the loader");
        if (waits_now_ns() > deadline)
            return xasprintf("the loader of process %" PRId32 " has not finished in %d seconds",
                             remote->pid, LOADING_SECONDS);
        naps += state.r_state == RT_CONSISTENT;
    }
    host->loader_state = 0;
    return NULL;
}

char *host_wait_until_loaded(const struct remote *remote)
{
    return program_obstacle(procfs_live_thread(remote->pid))
               ? NULL
               : wait_for_loader(&(struct host){0}, remote);
}

char *host_examine(struct host *host, struct remote *remote)
{
    const char *obstacle = program_obstacle(procfs_live_thread(remote->pid));
    char *problem = obstacle ? refuse(remote, obstacle) : wait_for_loader(host, remote);
    return problem || host->loader_state
               ? problem
               : refuse(remote, "it does not use glibc; link it dynamically with that");
}

char *host_find_obstacle(const struct remote *remote)
{
    const int32_t thread = procfs_live_thread(remote->pid);
    if (procfs_number(thread, "status", "TracerPid", 10) > 0)
        return remote_explain_refusal(remote->pid, thread);
    const char *kernel_problem = system_kernel_problem();
    if (kernel_problem)
        return refuse(remote, kernel_problem);
    /* A container's filter is one that this command lives under too. */
    const int64_t mode = procfs_number(thread, "status", "Seccomp", 10);
    const int64_t filters = procfs_number(thread, "status", "Seccomp_filters", 10);
    if (mode > SECCOMP_MODE_DISABLED && filters < 0)
        return refuse(remote, "it has a seccomp filter, and before Linux 5.9 nothing tells whether "
                              "`probe` shares that; profile it from its start with `probe run`");
    if (mode > SECCOMP_MODE_DISABLED &&
        (mode != procfs_number(getpid(), "status", "Seccomp", 10) ||
         filters > procfs_number(getpid(), "status", "Seccomp_filters", 10)))
        return refuse(remote, "it has a seccomp filter that might kill it for the system calls of "
                              "libprobe.so; attach from inside its container, or profile it from "
                              "its start with `probe run`");
    const char *obstacle = arch_find_obstacle(thread);
    return obstacle ? refuse(remote, obstacle) : NULL;
}

char *host_find_aids(struct host *host, struct remote *remote)
{
    const struct address_range range = find_libc(remote->pid, &host->libc);
    const size_t size = range.end - range.start;
    uint8_t *code = remote_copy(remote, range.start, size);
    const uint8_t *call = arch_find_system_call(code, size);
    const uint8_t *back = arch_find_signal_return(code, size);
    if (call && back)
        host->aids = (struct borrowing_aids){.system_call = range.start + (size_t)(call - code),
                                             .signal_return = range.start + (size_t)(back - code)};
    free(code);
    return host->aids.system_call ? NULL : refuse(remote, "its libc is not one that is known");
}
