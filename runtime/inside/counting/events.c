#include "runtime/inside/counting/events.h"

#include "runtime/inside/counting/perf_page.h"
#include "runtime/inside/system/system.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <time.h>

enum {
    /* Higher numbers would only make the descriptor table, and so each fork, larger. */
    DESCRIPTOR_CEILING = 4096,
    DESCRIPTOR_LIMIT = DESCRIPTOR_CEILING / 4,
    /* Of the descriptors that the program may have, one in so many is taken at most. */
    DESCRIPTOR_SHARE = 16,
    /* Each takes one of the process's mappings, of which 30,000 threads leave about 5,000. */
    PAGE_LIMIT = 2048,
    NAP_NS = 20000,
    NAP_ATTEMPTS = 16,
};

static const struct counter_event user_cycles = {
    .type = PERF_TYPE_HARDWARE, .config = PERF_COUNT_HW_CPU_CYCLES, .modes = COUNTER_USER};

static const struct perf_page_hardware processor = {arch_read_counter, arch_read_clock};

static uint32_t page_count;

static bool is_hardware(const struct counter_event *event)
{
    return counter_type_is_hardware(event->type);
}

/* An event that any PMU has, for the one that `event` is on. */
static struct counter_event cycles_beside(const struct counter_event *event)
{
    struct counter_event cycles = user_cycles;
    const uint64_t type = event->type >= PERF_TYPE_MAX   ? event->type
                          : event->type == PERF_TYPE_RAW ? 0
                                                         : event->config >> CORE_KIND_TYPE_SHIFT;
    cycles.config |= type << CORE_KIND_TYPE_SHIFT;
    return cycles;
}

static int64_t open_once(const struct counter_event *event, enum counter_scope scope,
                         int32_t thread, int64_t leader)
{
    const bool drops_kernel = event->carried.marks & COUNTER_MARK_USER_ONLY;
    struct perf_event_attr attributes = {
        .type = event->type,
        .size = PERF_ATTR_SIZE_VER3,
        .config = event->config,
        .config1 = event->config1,
        .read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
        .exclude_user = !(event->modes & COUNTER_USER),
        .exclude_kernel = !(event->modes & COUNTER_KERNEL) || drops_kernel,
        .exclude_hv = event->modes != COUNTER_BOTH_MODES || drops_kernel,
        .pinned = event->takes_over,
        .exclusive = event->takes_over,
        .inherit = scope != COUNTER_SCOPE_THREAD,
        .disabled = scope == COUNTER_SCOPE_CHILDREN,
        .enable_on_exec = scope == COUNTER_SCOPE_CHILDREN};
    kernel_set_perf_flag(&attributes, KERNEL_PERF_INHERIT_THREAD, scope == COUNTER_SCOPE_PROCESS);
    return SYSTEM_CALL(SYS_perf_event_open, &attributes, thread, -1, leader, PERF_FLAG_FD_CLOEXEC);
}

/* The kernel accepts a group that needs every counter, and then never runs it while the NMI
 * watchdog holds one for cycles. */
static int64_t join_group(const struct counter_events *events, const struct counter_event *event,
                          int64_t leader)
{
    const int64_t member = open_once(event, events->scope, events->thread, leader);
    if (member < 0 || leader < 0)
        return member;
    const struct counter_event cycles = cycles_beside(event);
    const int64_t spare = open_once(&cycles, events->scope, events->thread, leader);
    if (spare >= 0)
        SYSTEM_CALL(SYS_close, spare);
    if (spare != -EINVAL)
        return member;
    SYSTEM_CALL(SYS_close, member);
    return spare;
}

/* Returns a descriptor. A hardware event joins `leader`, or leads a new group if it does not fit;
 * the kernel then lets the groups take turns. */
static int64_t open_event(const struct counter_events *events, struct counter_event *event,
                          int64_t leader, bool *is_leader)
{
    const bool is_grouped = is_hardware(event) && events->scope == COUNTER_SCOPE_THREAD;
    int64_t result = join_group(events, event, is_grouped ? leader : -1);
    if (result == -EACCES && event->may_drop_kernel) {
        event->carried.marks |= COUNTER_MARK_USER_ONLY;
        result = join_group(events, event, is_grouped ? leader : -1);
        /* An errand may not watch a thread that is not dumpable, in either mode. */
        if (result == -EACCES)
            event->carried.marks &= (uint8_t)~COUNTER_MARK_USER_ONLY;
    }
    *is_leader = is_grouped && (leader < 0 || result < 0);
    return *is_leader && leader >= 0 ? open_once(event, events->scope, events->thread, -1) : result;
}

static bool opens_for_thread(const struct counter_event *event)
{
    const int64_t descriptor = open_once(event, COUNTER_SCOPE_THREAD, 0, -1);
    if (descriptor >= 0)
        SYSTEM_CALL(SYS_close, descriptor);
    return descriptor >= 0;
}

enum counter_reason counter_event_explain(const struct counter_event *event, int64_t error)
{
    switch (-error) {
    case EACCES:
        return COUNTER_NOT_PERMITTED;
    case EPERM:
    case ENOSYS:
        return COUNTER_BLOCKED;
    case EMFILE:
    case ENFILE:
    case ENOMEM:
    case ENOSPC:
    case EBUSY:
        return COUNTER_NO_RESOURCES;
    default:
        if (!is_hardware(event) || (error == -EINVAL && opens_for_thread(event)))
            return COUNTER_OLD_KERNEL;
        return opens_for_thread(&user_cycles) ? COUNTER_NOT_ON_THIS_CPU : COUNTER_NO_PMU;
    }
}

static const struct perf_event_mmap_page *map_page(int64_t descriptor)
{
    const int64_t page =
        __atomic_fetch_add(&page_count, 1, __ATOMIC_RELAXED) < PAGE_LIMIT
            ? SYSTEM_CALL(SYS_mmap, 0, PAGE_BYTES, PROT_READ, MAP_SHARED, descriptor, 0)
            : -ENOMEM;
    if (page >= 0)
        return (const void *)page;
    __atomic_fetch_sub(&page_count, 1, __ATOMIC_RELAXED);
    return NULL;
}

static void unmap_page(const struct perf_event_mmap_page *page)
{
    system_unmap(page, PAGE_BYTES);
    __atomic_fetch_sub(&page_count, 1, __ATOMIC_RELAXED);
}

static bool is_waiting(const struct counter_event *event)
{
    return event->modes && !event->page && !event->descriptor && !event->carried.reason;
}

/* An errand, whose descriptors go with it. */
static int64_t open_for_rdpmc(void *argument)
{
    struct counter_events *events = argument;
    int64_t leader = -1;
    for (struct counter_event *event = events->all; event < events->all + COUNTER_EVENT_LIMIT;
         event++) {
        if (!is_waiting(event) || !is_hardware(event))
            continue;
        bool is_leader = false;
        const int64_t descriptor = open_event(events, event, leader, &is_leader);
        if (descriptor < 0)
            continue;
        const struct perf_event_mmap_page *page = map_page(descriptor);
        if (!page || !page->cap_user_rdpmc) {
            if (page)
                unmap_page(page);
            break;
        }
        event->page = page;
        event->carried.source = COUNTER_SOURCE_RDPMC;
        leader = is_leader ? descriptor : leader;
    }
    return 0;
}

struct move {
    int64_t descriptor;
    struct rlimit limit;
};

/* An errand. A descriptor beyond the limit works, and is none that the program could have had. */
static int64_t copy_beyond_limit(void *argument)
{
    const struct move *move = argument;
    const struct rlimit raised = {move->limit.rlim_cur + DESCRIPTOR_LIMIT, move->limit.rlim_max};
    const int64_t result = SYSTEM_CALL(SYS_prlimit64, 0, RLIMIT_NOFILE, &raised, NULL);
    return result < 0
               ? result
               : SYSTEM_CALL(SYS_fcntl, move->descriptor, F_DUPFD_CLOEXEC, move->limit.rlim_cur);
}

static int64_t copy_within_limit(const struct move *move, uint64_t share)
{
    const uint64_t limit = move->limit.rlim_cur;
    const uint64_t end = limit < DESCRIPTOR_CEILING ? limit : DESCRIPTOR_CEILING;
    const uint64_t first = end - end / 4;
    const int64_t copy = SYSTEM_CALL(SYS_fcntl, move->descriptor, F_DUPFD_CLOEXEC, first);
    if (copy < 0 ||
        ((uint64_t)copy - first < limit / share && (uint64_t)copy - first < DESCRIPTOR_LIMIT))
        return copy;
    SYSTEM_CALL(SYS_close, copy);
    return -EMFILE;
}

static int64_t move_high(int64_t descriptor, enum counter_scope scope)
{
    struct move move = {.descriptor = descriptor};
    SYSTEM_CALL(SYS_prlimit64, 0, RLIMIT_NOFILE, NULL, &move.limit);
    const bool is_in_program = scope != COUNTER_SCOPE_CHILDREN;
    /* A seccomp filter has not been tried with this kind of task. */
    const bool may_go_beyond = is_in_program && move.limit.rlim_cur <= DESCRIPTOR_CEILING &&
                               move.limit.rlim_cur + DESCRIPTOR_LIMIT <= move.limit.rlim_max &&
                               SYSTEM_CALL(SYS_prctl, PR_GET_SECCOMP) <= 0;
    int64_t high = may_go_beyond ? system_errand_on_descriptors(copy_beyond_limit, &move) : -EPERM;
    if (high < 0 && high != -EMFILE)
        high = copy_within_limit(&move, is_in_program ? DESCRIPTOR_SHARE : 1);
    SYSTEM_CALL(SYS_close, descriptor);
    return high > 0 ? high : -EMFILE;
}

static void open_for_read(struct counter_events *events)
{
    int64_t leader = -1;
    for (struct counter_event *event = events->all; event < events->all + COUNTER_EVENT_LIMIT;
         event++) {
        if (!is_waiting(event))
            continue;
        bool is_leader = false;
        int64_t descriptor = open_event(events, event, leader, &is_leader);
        if (descriptor >= 0)
            descriptor = move_high(descriptor, events->scope);
        if (descriptor < 0) {
            event->carried.reason = (uint8_t)counter_event_explain(event, descriptor);
            continue;
        }
        event->descriptor = (int32_t)descriptor;
        SYSTEM_CALL(SYS_ioctl, descriptor, PERF_EVENT_IOC_ID, &event->id);
        event->page = events->scope == COUNTER_SCOPE_THREAD ? map_page(descriptor) : NULL;
        event->carried.source = COUNTER_SOURCE_PERF_EVENT;
        leader = is_leader ? descriptor : leader;
    }
}

static void try_opening(void *unused)
{
    (void)unused;
    opens_for_thread(&user_cycles);
}

static int64_t check_opening(void *unused)
{
    return system_survives(try_opening, unused);
}

/* A seccomp filter may answer perf_event_open by killing the caller. */
static bool is_safe_to_open(void)
{
    return SYSTEM_CALL(SYS_prctl, PR_GET_SECCOMP) <= 0 || system_errand(check_opening, NULL) == 1;
}

static void spread_over_kinds(struct counter_events *events)
{
    for (uint32_t kind = 1; kind < CORE_KIND_LIMIT; kind++) {
        if (!core_kinds_types()[kind])
            continue;
        events->is_hybrid = true;
        for (uint32_t i = 0; i < COUNTER_LIMIT; i++) {
            struct counter_event twin = events->all[i];
            if (!is_waiting(&twin) || !is_hardware(&twin))
                continue;
            if (core_kinds_aim(twin.type, &twin.config, kind))
                events->all[kind * COUNTER_LIMIT + i] = twin;
            else
                events->all[i].carried.marks |= COUNTER_MARK_SOME_CORES;
        }
    }
}

static void open_waiting(struct counter_events *events)
{
    bool has_any = false;
    bool has_hardware = false;
    for (struct counter_event *event = events->all; event < events->all + COUNTER_EVENT_LIMIT;
         event++) {
        has_any |= is_waiting(event);
        has_hardware |= is_waiting(event) && is_hardware(event);
    }
    if (has_any && !is_safe_to_open()) {
        for (uint32_t i = 0; i < COUNTER_EVENT_LIMIT; i++)
            if (is_waiting(&events->all[i]))
                events->all[i].carried.reason = COUNTER_BLOCKED;
        return;
    }
    if (has_hardware && !events->is_hybrid)
        spread_over_kinds(events);
    if (has_hardware && events->scope == COUNTER_SCOPE_THREAD && !events->is_hybrid)
        system_errand(open_for_rdpmc, events);
    open_for_read(events);
}

void counter_events_open(struct counter_events *events, enum counter_scope scope)
{
    if (scope == COUNTER_SCOPE_PROCESS)
        page_count = 0; /* a forked child has none of its parent's */
    events->scope = scope;
    events->thread = system_thread_id();
    const uint64_t mask = system_block_signals();
    open_waiting(events);
    system_restore_signals(mask);
}

static bool is_still_ours(int32_t descriptor, uint64_t id)
{
    uint64_t found = 0;
    return SYSTEM_CALL(SYS_ioctl, descriptor, PERF_EVENT_IOC_ID, &found) == 0 && found == id;
}

static bool read_descriptor(const struct counter_event *event, struct counter_value *value)
{
    const int32_t descriptor = event->descriptor;
    uint64_t words[3] = {0};
    if (!is_still_ours(descriptor, event->id) ||
        SYSTEM_CALL(SYS_read, descriptor, words, sizeof words) != sizeof words)
        return false;
    *value =
        (struct counter_value){.count = words[0], .enabled_ns = words[1], .running_ns = words[2]};
    return true;
}

static void release(struct counter_event *event, bool is_mapped)
{
    if (event->descriptor && is_still_ours(event->descriptor, event->id))
        SYSTEM_CALL(SYS_close, event->descriptor);
    if (event->page && is_mapped)
        unmap_page(event->page);
    event->descriptor = 0;
    event->page = NULL;
}

/* The kernel brings the page up to date when it switches the thread back in. */
static bool read_after_nap(const volatile struct perf_event_mmap_page *page,
                           struct counter_value *value)
{
    const uint32_t sequence = page->lock;
    for (uint32_t i = 0; i < NAP_ATTEMPTS && page->lock == sequence; i++)
        SYSTEM_CALL(SYS_nanosleep, &(struct timespec){.tv_nsec = NAP_NS}, NULL);
    return page->lock != sequence && perf_page_read_at_rest(page, value);
}

struct eviction {
    const struct counter_event *event;
    int32_t thread;
    struct counter_value *value;
};

/* An errand. While a thread has a pinned and exclusive event, its others are off their counters. */
static int64_t evict_and_read(void *argument)
{
    const struct eviction *eviction = argument;
    struct counter_event intruder = cycles_beside(eviction->event);
    intruder.takes_over = true;
    open_once(&intruder, COUNTER_SCOPE_THREAD, eviction->thread, -1);
    return perf_page_read_at_rest(eviction->event->page, eviction->value);
}

/* Without rdpmc or a descriptor. Only a page that is open to rdpmc tells whether it is current. */
static bool read_page_alone(const struct counter_event *event, int32_t thread,
                            struct counter_value *value)
{
    if (!event->page)
        return false;
    if (!event->page->cap_user_rdpmc)
        return thread == system_thread_id() && read_after_nap(event->page, value);
    return perf_page_read_at_rest(event->page, value) ||
           (is_safe_to_open() &&
            system_errand(evict_and_read, &(struct eviction){event, thread, value}) == 1);
}

static struct counter_value read_by_any_means(const struct counter_event *event, int32_t thread)
{
    struct counter_value value = {0};
    const bool is_read = (event->descriptor && read_descriptor(event, &value)) ||
                         read_page_alone(event, thread, &value);
    if (!is_read && (event->descriptor || event->page))
        value = (struct counter_value){.reason = COUNTER_DESCRIPTOR_CLOSED};
    counter_value_add(&value, &event->carried);
    return value;
}

/* All of them together, so that the new ones form groups as the old ones did. */
static void replace_descriptors(struct counter_events *events)
{
    for (struct counter_event *event = events->all; event < events->all + COUNTER_EVENT_LIMIT;
         event++) {
        if (!event->descriptor)
            continue;
        event->carried = read_by_any_means(event, events->thread);
        release(event, true);
    }
    open_waiting(events);
    events->replacements++;
}

static struct counter_value read_mapping(struct counter_event *event)
{
    struct counter_value value = {0};
    /* Without the kernel's clock in the page, time stands still for an event that is waiting for
     * its turn. A nanosecond for each such read keeps its span from passing for a true zero. */
    if (!perf_page_read(event->page, processor, &value) && !event->page->cap_user_time)
        event->carried.enabled_ns++;
    counter_value_add(&value, &event->carried);
    return value;
}

static struct counter_value read_event(struct counter_events *events, struct counter_event *event)
{
    for (bool is_replaced = false;;) {
        const uint32_t replacements = events->replacements;
        signal_fence();
        if (!event->descriptor)
            return event->page ? read_mapping(event) : event->carried;
        struct counter_value value = {0};
        const bool is_read = read_descriptor(event, &value);
        counter_value_add(&value, &event->carried);
        signal_fence();
        if (replacements != events->replacements)
            continue; /* a signal handler replaced the event meanwhile */
        if (is_read)
            return value;
        /* A vfork child runs in this memory, but the descriptors that it closed were its own. */
        if (is_replaced || events->scope != COUNTER_SCOPE_THREAD ||
            system_thread_id() != events->thread)
            return (struct counter_value){.reason = COUNTER_DESCRIPTOR_CLOSED};
        const uint64_t mask = system_block_signals();
        replace_descriptors(events);
        system_restore_signals(mask);
        is_replaced = true;
    }
}

static bool is_spread(const struct counter_events *events, uint32_t index)
{
    return events->is_hybrid && events->all[index].modes && is_hardware(&events->all[index]);
}

/* A kind of core on which the event could not be opened is left out, unless all are. */
static struct counter_value sum_kinds(const struct counter_events *events, uint32_t index,
                                      struct core_turns *turns, struct counter_value *parts)
{
    const struct counter_value first = parts[0];
    for (uint32_t kind = 0; kind < CORE_KIND_LIMIT; kind++) {
        const struct counter_event *event = &events->all[kind * COUNTER_LIMIT + index];
        if (event->modes && !event->carried.source)
            parts[kind] = (struct counter_value){.marks = COUNTER_MARK_SOME_CORES};
    }
    const struct counter_value sum = core_kinds_sum(turns, parts);
    return sum.source ? sum : first;
}

struct counter_value counter_events_read(struct counter_events *events, uint32_t index)
{
    if (!is_spread(events, index))
        return read_event(events, &events->all[index]);
    struct counter_value parts[CORE_KIND_LIMIT];
    const uint64_t mask = system_block_signals();
    for (uint32_t kind = 0; kind < CORE_KIND_LIMIT; kind++)
        parts[kind] = read_event(events, &events->all[kind * COUNTER_LIMIT + index]);
    const struct counter_value sum = sum_kinds(events, index, &events->turns[index], parts);
    system_restore_signals(mask);
    return sum;
}

struct counter_value counter_events_peek(const struct counter_events *events, uint32_t index)
{
    if (!is_spread(events, index))
        return read_by_any_means(&events->all[index], events->thread);
    struct core_turns turns = events->turns[index];
    struct counter_value parts[CORE_KIND_LIMIT];
    for (uint32_t kind = 0; kind < CORE_KIND_LIMIT; kind++)
        parts[kind] = read_by_any_means(&events->all[kind * COUNTER_LIMIT + index], events->thread);
    return sum_kinds(events, index, &turns, parts);
}

void counter_events_close(struct counter_events *events, bool is_forked_copy)
{
    for (uint32_t i = 0; i < COUNTER_EVENT_LIMIT; i++)
        release(&events->all[i], !is_forked_copy);
}
