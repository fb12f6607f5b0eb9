#include "runtime/sampling/sampler.h"

#include "runtime/inside/counting/group.h"
#include "runtime/inside/system/clock.h"
#include "runtime/inside/system/syscall.h"
#include "runtime/sampling/records.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum {
    /* What any user may lock for each CPU. */
    LARGEST_BUFFER = 512 * 1024,
    WAKE_BYTES = 32 * 1024,
    WAKE_MS = 100,
    /* A record may reach its buffer this long after it was stamped. */
    ORDER_MARGIN_NS = 50000000,
};

static struct perf_event_attr attributes_for(const struct sampling *sampling)
{
    const struct counter_spec *event = &sampling->event;
    struct perf_event_attr attributes = {
        .type = event->type,
        .size = PERF_ATTR_SIZE_VER5,
        .config = event->config,
        .config1 = event->config1,
        .sample_period = sampling->period ? sampling->period : sampling->frequency,
        .freq = !sampling->period,
        /* Asked for a fixed period too, the kernel would sample every software event. */
        .sample_type = RECORD_SAMPLE_TYPE | (sampling->period ? 0 : PERF_SAMPLE_PERIOD),
        .sample_regs_user = 1 << PERF_REGISTER_PC,
        .read_format = KERNEL_PERF_FORMAT_LOST,
        .exclude_user = !(event->modes & COUNTER_USER),
        .exclude_kernel = !(event->modes & COUNTER_KERNEL),
        .exclude_hv = event->modes != COUNTER_BOTH_MODES,
        .inherit = true,
        .disabled = true,
        .enable_on_exec = true,
        .mmap = true,
        .mmap2 = true,
        .comm = true,
        .comm_exec = true,
        .task = true,
        .sample_id_all = true,
        .use_clockid = true,
        .clockid = CLOCK_MONOTONIC_RAW,
        .watermark = true,
        .wakeup_watermark = WAKE_BYTES};
    kernel_set_perf_flag(&attributes, KERNEL_PERF_BUILD_ID, true);
    return attributes;
}

/* Gives up what this user or an older kernel cannot have. Returns a descriptor, or -errno. */
static int open_event(struct counter_spec *event, struct perf_event_attr *attributes, int cpu)
{
    for (;;) {
        const int result =
            (int)SYSTEM_CALL(SYS_perf_event_open, attributes, 0, cpu, -1, PERF_FLAG_FD_CLOEXEC);
        if (result == -EACCES && event->modes == COUNTER_BOTH_MODES &&
            !counter_spec_happens_in_kernel(event)) {
            event->modes = COUNTER_USER;
            attributes->exclude_kernel = attributes->exclude_hv = true;
        } else if (result == -EINVAL && attributes->read_format) {
            attributes->read_format = 0;
        } else if (result != -EINVAL ||
                   !kernel_set_perf_flag(attributes, KERNEL_PERF_BUILD_ID, false)) {
            return result;
        }
    }
}

static void unmap_buffers(struct sampler *sampler)
{
    ARRAY_EACH (buffer, sampler->buffers) {
        if (buffer->page)
            munmap(buffer->page, PAGE_BYTES + buffer->page->data_size);
        buffer->page = NULL;
    }
}

static void close_buffers(struct sampler *sampler)
{
    unmap_buffers(sampler);
    ARRAY_EACH (buffer, sampler->buffers)
        close(buffer->descriptor);
    free(sampler->buffers.items);
}

static bool map_buffers(struct sampler *sampler, size_t size)
{
    ARRAY_EACH (buffer, sampler->buffers) {
        void *page = mmap(NULL, PAGE_BYTES + size, PROT_READ | PROT_WRITE, MAP_SHARED,
                          buffer->descriptor, 0);
        if (page == MAP_FAILED) {
            unmap_buffers(sampler);
            return false;
        }
        buffer->page = page;
    }
    return true;
}

/* A CPU of a hybrid processor refuses the events of the other kinds of core. */
static int open_for_core(struct counter_spec *event, struct perf_event_attr *attributes, int cpu)
{
    int result = open_event(event, attributes, cpu);
    for (uint32_t kind = 1; result == -ENOENT && kind < CORE_KIND_LIMIT; kind++) {
        uint64_t config = event->config;
        if (!core_kinds_aim(event->type, &config, kind))
            continue;
        attributes->config = config;
        result = open_event(event, attributes, cpu);
        attributes->config = event->config;
    }
    return result;
}

/* The kernel maps an inherited event only if it is tied to one CPU. */
static enum counter_reason open_buffers(struct sampler *sampler)
{
    struct counter_spec *spec = &sampler->sampling.event;
    struct perf_event_attr attributes = attributes_for(&sampler->sampling);
    int error = 0;
    for (int cpu = 0, cpus = (int)sysconf(_SC_NPROCESSORS_CONF); cpu < cpus; cpu++) {
        const int result = open_for_core(spec, &attributes, cpu);
        if (result >= 0)
            ARRAY_PUSH(sampler->buffers, (struct sampler_buffer){.descriptor = result});
        else if (!error || result != -ENODEV) /* which an offline CPU gives */
            error = result;
        sampler->missing_cpus += result < 0 && result != -ENODEV;
    }
    if (!sampler->buffers.count || error == -EMFILE)
        return counter_event_explain(&(struct counter_event){.type = spec->type,
                                                             .config = spec->config,
                                                             .config1 = spec->config1,
                                                             .modes = spec->modes},
                                     error);
    for (size_t size = LARGEST_BUFFER; size > WAKE_BYTES; size /= 2)
        if (map_buffers(sampler, size))
            return COUNTER_COUNTED;
    return COUNTER_NO_RESOURCES;
}

static void empty_buffer(struct sampler *sampler, struct perf_event_mmap_page *page)
{
    const char *data = (const char *)page + page->data_offset;
    /* Acquire: the records before the head are complete. */
    const uint64_t head = __atomic_load_n(&page->data_head, __ATOMIC_ACQUIRE);
    for (uint64_t tail = page->data_tail; tail < head;) {
        const size_t start = tail % page->data_size;
        const size_t size = ((const struct perf_event_header *)(data + start))->size;
        const size_t before_end = size < page->data_size - start ? size : page->data_size - start;
        void *record = xmalloc(size);
        memcpy(mempcpy(record, data + start, before_end), data, size - before_end);
        ARRAY_PUSH(sampler->pending, record);
        tail += size;
    }
    /* Release: they have been copied before the kernel may overwrite them. */
    __atomic_store_n(&page->data_tail, head, __ATOMIC_RELEASE);
}

static int compare_times(const void *left, const void *right)
{
    return COMPARE(record_time(*(struct perf_event_header *const *)left),
                   record_time(*(struct perf_event_header *const *)right));
}

/* A sample on one CPU may lie in a library that was loaded on another. */
static void take_records_before(struct sampler *sampler, uint64_t time)
{
    ARRAY_SORT(sampler->pending, compare_times);
    uint32_t kept = 0;
    ARRAY_EACH (record, sampler->pending) {
        if (record_time(*record) >= time) {
            sampler->pending.items[kept++] = *record;
            continue;
        }
        record_take(sampler, *record);
        free(*record);
    }
    sampler->pending.count = kept;
}

static void *collect(void *context)
{
    struct sampler *sampler = context;
    const uint32_t count = sampler->buffers.count;
    struct pollfd *sources = xcalloc(count + 1, sizeof *sources);
    for (uint32_t i = 0; i <= count; i++)
        sources[i] =
            (struct pollfd){.fd = i < count ? sampler->buffers.items[i].descriptor : sampler->stop,
                            .events = POLLIN};
    for (uint64_t sorted_at = 0; !sources[count].revents;) {
        poll(sources, count + 1, WAKE_MS);
        const uint64_t now = clock_kernel_ns();
        ARRAY_EACH (buffer, sampler->buffers)
            empty_buffer(sampler, buffer->page);
        if (now - sorted_at > ORDER_MARGIN_NS) {
            take_records_before(sampler, now - ORDER_MARGIN_NS);
            sorted_at = now;
        }
    }
    free(sources);
    return NULL;
}

/* The thread takes no signals, which the caller may be waiting for. */
static bool start_thread(struct sampler *sampler)
{
    sigset_t all;
    sigset_t mask;
    sigfillset(&all);
    sampler->stop = eventfd(0, EFD_CLOEXEC);
    pthread_sigmask(SIG_SETMASK, &all, &mask);
    const bool is_started =
        sampler->stop >= 0 && pthread_create(&sampler->thread, NULL, collect, sampler) == 0;
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    return is_started;
}

enum counter_reason sampler_start(struct sampler *sampler, const struct sampling *sampling)
{
    *sampler = (struct sampler){.sampling = *sampling};
    const struct counter_spec *event = &sampling->event;
    if (event->refusal)
        return event->refusal;
    if (counter_spec_happens_in_kernel(event) && event->modes == COUNTER_USER)
        return COUNTER_KERNEL_EVENT;
    enum counter_reason reason = open_buffers(sampler);
    if (!reason && !start_thread(sampler))
        reason = COUNTER_NO_RESOURCES;
    if (reason)
        close_buffers(sampler);
    return reason;
}

void sampler_stop(struct sampler *sampler)
{
    eventfd_write(sampler->stop, 1);
    pthread_join(sampler->thread, NULL);
    close(sampler->stop);
    take_records_before(sampler, UINT64_MAX);
    free(sampler->pending.items);
    /* A buffer tells of a loss only before its next record, and none may have come. */
    uint64_t lost = 0;
    ARRAY_EACH (buffer, sampler->buffers) {
        uint64_t count_and_lost[2];
        if (read(buffer->descriptor, count_and_lost, sizeof count_and_lost) ==
            sizeof count_and_lost)
            lost += count_and_lost[1];
    }
    sampler->lost = lost > sampler->lost ? lost : sampler->lost;
    close_buffers(sampler);
}
