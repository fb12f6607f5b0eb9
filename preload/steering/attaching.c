#include "preload/steering/attaching.h"

#include "preload/steering/handover.h"
#include "preload/steering/places.h"
#include "preload/steering/steering.h"
#include "runtime/support/paths.h"

#include <inttypes.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    BETWEEN_STOPS_US = 2000,
};

static uintptr_t add_text(byte_array *bytes, uintptr_t base, const char *text)
{
    return base + bytes_append(bytes, text, strlen(text) + 1, 1);
}

/* For a mapping at `base`. */
static byte_array build_request(const struct attaching *attaching, const struct image *calibration,
                                uintptr_t base)
{
    byte_array bytes = {0};
    bytes_append(&bytes, NULL, sizeof(struct attach_request), 1);
    ARRAY_OF(uintptr_t) environment = {0};
    for (char *const *setting = environ; *setting; setting++)
        if (helper_needs_setting(*setting))
            ARRAY_PUSH(environment, add_text(&bytes, base, *setting));
    ARRAY_PUSH(environment, 0);
    char *probe_command = path_resolve("/proc/self/exe");
    struct attach_request request = {.session = *attaching->session,
                                     .program = (const char *)attaching->host.program_name};
    request.selectors = (const char *)add_text(&bytes, base, attaching->selectors);
    request.command = (const char *)add_text(&bytes, base, attaching->command);
    request.probe_command = (const char *)add_text(&bytes, base, probe_command);
    request.environment =
        (char *const *)(base + bytes_append(&bytes, environment.items,
                                            environment.count * sizeof(uintptr_t), sizeof base));
    request.calibration = (const void *)(base + bytes_append(&bytes, calibration, calibration->size,
                                                             MESSAGE_ALIGNMENT));
    request.size = bytes.count;
    memcpy(bytes.items, &request, sizeof request);
    free(probe_command);
    free(environment.items);
    return bytes;
}

static int64_t send_request(const struct attaching *attaching, struct borrowed *borrowed)
{
    struct resident *resident = attaching->resident;
    const struct session *session = attaching->session;
    const int64_t tls_offset =
        borrowing_call(borrowed, (uintptr_t)resident->control.find_tls_offset, 0, 0);
    struct image *calibration = image_for_calibration((struct image_target){
        (int32_t)tls_offset, attaching->has_tsc, session->settings.counters.count > 0});
    byte_array bytes = build_request(attaching, calibration, 0);
    int64_t result = borrowing_map(borrowed, bytes.count);
    const uintptr_t base = (uintptr_t)result;
    free(bytes.items);
    bytes = build_request(attaching, calibration, base);
    struct attach_request *request = (void *)bytes.items;
    if (result >= 0 && remote_write(&resident->remote, base, bytes.items, bytes.count)) {
        result = handover_profile(borrowed, session->profile_path,
                                  base + offsetof(struct attach_request, session.profile_path));
        request->descriptor = (int32_t)result;
        request->has_other_threads = borrowed->threads->all.count > 1;
        remote_write(&resident->remote, base, request, sizeof *request);
        if (result >= 0)
            result = borrowing_call(borrowed, (uintptr_t)resident->control.attach, base, 0);
        else
            BORROWED_SYSTEM_CALL(borrowed, SYS_munmap, base, bytes.count);
    }
    free(bytes.items);
    free(calibration);
    return resident->remote.has_failed ? BORROWING_FAILED : result;
}

static uintptr_t tls_of(const struct attaching *attaching, const struct thread *thread)
{
    return registers_thread_pointer(&thread->registers) +
           (uintptr_t)attaching->host.libc->spare_offset;
}

/* An earlier attach leaves its words behind. Any others are somebody else's. */
static bool has_room_for_tls(const struct attaching *attaching, const struct thread *thread)
{
    static const uint8_t zeros[INJECTED_TLS_BYTES];
    const struct resident *resident = attaching->resident;
    const uintptr_t thread_pointer = registers_thread_pointer(&thread->registers);
    uint64_t block[CONTROL_BLOCK_WORDS] = {0};
    uint8_t spare[INJECTED_TLS_BYTES] = {0};
    remote_peek(&resident->remote, thread_pointer, block, sizeof block);
    remote_peek(&resident->remote, tls_of(attaching, thread), spare, sizeof spare);
    return attaching->host.libc->is_control_block(block, thread_pointer) &&
           (resident->was_injected || memcmp(spare, zeros, sizeof zeros) == 0);
}

static bool runs_program_code(const struct thread *thread)
{
    return thread->state == THREAD_STOPPED && registers_pc(&thread->registers);
}

static void clear_variables(const struct attaching *attaching, const struct threads *threads)
{
    struct resident *resident = attaching->resident;
    const struct address_range *range = &resident->control.zeroed;
    const size_t size = (uint32_t)(range->end - range->start);
    void *zeros = xcalloc(size + INJECTED_TLS_BYTES, 1);
    remote_write(&resident->remote, range->start, zeros, size);
    ARRAY_EACH (thread, threads->all)
        if (runs_program_code(thread))
            remote_write(&resident->remote, tls_of(attaching, thread), zeros, INJECTED_TLS_BYTES);
    free(zeros);
}

static int64_t inject(const struct attaching *attaching, struct threads *threads)
{
    struct borrowed borrowed;
    if (!borrowing_begin(&borrowed, threads, attaching->host.aids))
        return BORROWING_FAILED;
    const int64_t base = injection_load(attaching->library, &borrowed, &attaching->host);
    borrowing_end(&borrowed);
    if (base < 0)
        return base;
    free(resident_find_at(attaching->resident, (uintptr_t)base, true));
    return attaching->resident->address ? 0 : -ELIBBAD;
}

static int64_t begin_in_stopped(const struct attaching *attaching, struct threads *threads)
{
    struct resident *resident = attaching->resident;
    ARRAY_EACH (thread, threads->all)
        if (runs_program_code(thread) &&
            places_is_in_library(&resident->control, registers_pc(&thread->registers)))
            return -EAGAIN;
    int64_t result = resident->address ? 0 : inject(attaching, threads);
    if (result < 0)
        return result;
    clear_variables(attaching, threads);
    struct borrowed borrowed;
    if (!borrowing_begin(&borrowed, threads, borrowing_aids_of(&resident->control)))
        return BORROWING_FAILED;
    result = send_request(attaching, &borrowed);
    borrowing_end(&borrowed);
    return result;
}

static char *stop_and_begin(const struct attaching *attaching, struct threads *threads)
{
    struct resident *resident = attaching->resident;
    for (const int64_t deadline = waits_deadline_ns(STEERING_SECONDS);; usleep(BETWEEN_STOPS_US)) {
        char *problem = threads_stop(threads, deadline);
        if (problem)
            return problem;
        ARRAY_EACH (thread, threads->all)
            if (runs_program_code(thread) && !has_room_for_tls(attaching, thread))
                return xasprintf("cannot attach to process %" PRId32 ": its thread %" PRId32
                                 " has thread-local storage that is not %s's",
                                 resident->remote.pid, thread->id, attaching->host.libc->name);
        const int64_t result = begin_in_stopped(attaching, threads);
        if (result == -EAGAIN && threads_stay_suspended(threads))
            return remote_describe_stop(&resident->remote, "in the loader or in libprobe.so");
        if (result != -EAGAIN || waits_now_ns() > deadline)
            return result < 0 ? borrowing_describe_failure(&resident->remote, result) : NULL;
        threads_release_all(threads);
    }
}

/* Writing the library's file beyond it would get the process a SIGXFSZ. */
static bool has_low_file_size_limit(const struct attaching *attaching)
{
    char *limits = procfs_read(attaching->resident->remote.pid, "limits");
    const char *line = limits ? strstr(limits, "Max file size") : NULL;
    char *end = NULL;
    const char *value = line ? line + strlen("Max file size") : "";
    const bool is_low = strtoull(value, &end, 10) < attaching->library->loaded_size && end != value;
    free(limits);
    return is_low;
}

char *attaching_begin(struct attaching *attaching, int64_t *pause_ns)
{
    struct resident *resident = attaching->resident;
    if (has_low_file_size_limit(attaching))
        return xasprintf("cannot attach to process %" PRId32 ": its file size limit leaves no room "
                         "for a profile; raise it with prlimit --fsize",
                         resident->remote.pid);
    if (resident->address && !injection_is_at(attaching->library, &resident->remote,
                                              (uintptr_t)resident->control.code_start)) {
        resident->address = 0;
        resident->control = (struct control){0};
    }
    char *problem = resident->address ? NULL : host_find_aids(&attaching->host, &resident->remote);
    struct threads threads = {&resident->remote, .control = &resident->control};
    problem = problem ? problem : stop_and_begin(attaching, &threads);
    threads_free(&threads, pause_ns);
    return problem;
}
