/* The hardware path, against a simulated perf page and a simulated perf_event_open. */
#include "runtime/inside/counting/group.h"
#include "runtime/inside/counting/perf_page.h"
#include "tests/counters/counting.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/seccomp.h>
#include <math.h>
#include <pthread.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    WIDTH = 48,
    COUNTERS_IN_PMU = 3,
};

static struct perf_event_mmap_page page;
static int64_t hardware_count;
static uint64_t ticks;
static uint32_t rdpmc_calls;
static uint32_t preemptions;

static uint64_t simulate_rdpmc(uint32_t counter)
{
    ck_assert_uint_eq(counter, page.index - 1);
    rdpmc_calls++;
    if (preemptions) {
        /* The kernel folds the register into the page, and the thread resumes on another one. */
        preemptions--;
        page.offset += hardware_count + 1000;
        hardware_count = -1000;
        page.index++;
        page.lock += 2;
    }
    return (uint64_t)hardware_count & ((UINT64_C(1) << WIDTH) - 1);
}

static uint64_t simulate_rdtsc(void)
{
    return ticks;
}

static struct counter_value read_page(void)
{
    struct counter_value value = {.source = COUNTER_SOURCE_RDPMC};
    page.cap_user_rdpmc = 1;
    page.pmc_width = WIDTH;
    perf_page_read(&page, (struct perf_page_hardware){simulate_rdpmc, simulate_rdtsc}, &value);
    return value;
}

static struct counter_reading reading_of(struct counter_value value)
{
    static const struct counter_spec spec = {.name = "cycles", .modes = COUNTER_BOTH_MODES};
    return counter_reading_make(&spec, &value, 0);
}

START_TEST(the_count_runs_on_as_the_register_wraps_around)
{
    page = (struct perf_event_mmap_page){.index = 3, .offset = 5000};
    for (hardware_count = -3; hardware_count <= 3; hardware_count++)
        ck_assert_uint_eq(read_page().count, (uint64_t)(5000 + hardware_count));
    page.offset = INT64_C(1) << 47;
    hardware_count = 1 - page.offset;
    ck_assert_uint_eq(read_page().count, 1);
}

START_TEST(a_read_that_the_kernel_interrupts_is_repeated)
{
    page = (struct perf_event_mmap_page){.index = 1, .offset = 900};
    hardware_count = -200;
    preemptions = 2;
    ck_assert_uint_eq(read_page().count, 700);
    ck_assert_uint_eq(rdpmc_calls, 3);
}

START_TEST(a_multiplexed_count_is_scaled_and_marked)
{
    /* Two ticks a nanosecond, so late that ticks times the multiplier overflows 64 bits. */
    ticks = UINT64_C(1) << 60;
    page = (struct perf_event_mmap_page){
        .index = 1, .time_mult = 1 << 30, .time_shift = 31, .time_offset = -(ticks / 2)};
    page.cap_user_time = 1;
    ticks += 2000;
    hardware_count = 300;
    const struct counter_value running = read_page();
    ck_assert(running.enabled_ns == 1000 && running.running_ns == 1000);
    ck_assert(reading_of(running).value == 300 && !reading_of(running).is_scaled);

    page.index = 0;
    page.offset = 300;
    page.time_enabled = page.time_running = 1000;
    page.time_offset = -(ticks / 2);
    ticks += 6000;
    const struct counter_value waiting = read_page();
    const struct counter_reading scaled = reading_of(waiting);
    ck_assert_uint_eq(rdpmc_calls, 1);
    ck_assert(scaled.value == 1200 && scaled.is_scaled && scaled.running_share == 0.25);

    const struct counter_reading idle = reading_of(counter_value_between(&running, &waiting));
    ck_assert(isnan(idle.value) && idle.reason == COUNTER_NOT_SCHEDULED);
}

#ifdef SECCOMP_IOCTL_NOTIF_ADDFD /* Linux 5.9 */

/* Times on a large and a small core, which are read some hundred nanoseconds apart. */
static const struct {
    struct counter_value parts[CORE_KIND_LIMIT];
    uint64_t missed_ns;
} spans[] = {
    {{{.enabled_ns = 900, .running_ns = 900}, {.enabled_ns = 1200}}, 0},
    {{{.enabled_ns = 1200}, {.enabled_ns = 900, .running_ns = 900}}, 0},
    {{{.enabled_ns = 90000, .running_ns = 40000}, {.enabled_ns = 90300, .running_ns = 49000}}, 0},
    {{{.enabled_ns = 900, .running_ns = 400}, {.enabled_ns = 900}}, 500},
    {{{.enabled_ns = 900}, {.enabled_ns = 900}}, 900},
    {{{.enabled_ns = 90000, .running_ns = 10000}, {.enabled_ns = 90000, .running_ns = 10000}},
     70000},
};

START_TEST(only_time_on_no_kind_of_core_is_missed)
{
    struct core_turns turns = {0};
    const struct counter_value sum = core_kinds_sum(&turns, spans[_i].parts);
    ck_assert_uint_eq(counter_value_missed_ns(&sum), spans[_i].missed_ns);
}

/* A kernel with a small PMU that has no bus-cycles, and a user who may not count in the kernel.
 * An event is a file that holds its page. */
static struct {
    pthread_barrier_t listening;
    int listener;
    uint32_t count;
    uint32_t group_size;
    bool is_leader[COUNTER_LIMIT];
    struct perf_event_mmap_page *pages[COUNTER_LIMIT];
} kernel;

static int add_descriptor(const struct seccomp_notif *call, struct perf_event_mmap_page **mapped)
{
    const int file = memfd_create("event", 0);
    if (ftruncate(file, PAGE_BYTES) != 0)
        return -EIO;
    *mapped = mmap(NULL, PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    (*mapped)->cap_user_rdpmc = 1;
    const int descriptor =
        ioctl(kernel.listener, SECCOMP_IOCTL_NOTIF_ADDFD,
              &(struct seccomp_notif_addfd){.id = call->id, .srcfd = (uint32_t)file});
    close(file);
    return descriptor;
}

static int simulate_open(const struct seccomp_notif *call)
{
    struct perf_event_mmap_page *unused = NULL;
    if (call->data.args[1] == 0) /* only asks whether there is a PMU, perhaps from a fork */
        return add_descriptor(call, &unused);
    const struct perf_event_attr *event = (const void *)call->data.args[0];
    const bool is_leader = (int)call->data.args[3] < 0;
    if (!event->exclude_kernel)
        return -EACCES;
    if (event->config == PERF_COUNT_HW_BUS_CYCLES)
        return -ENOENT;
    if (!is_leader && kernel.group_size == COUNTERS_IN_PMU)
        return -EINVAL;
    if (!is_leader && event->config == PERF_COUNT_HW_CPU_CYCLES) /* only asks whether it fits */
        return add_descriptor(call, &unused);
    kernel.group_size = is_leader ? 1 : kernel.group_size + 1;
    kernel.is_leader[kernel.count] = is_leader;
    return add_descriptor(call, &kernel.pages[kernel.count++]);
}

static void *serve(void *unused)
{
    pthread_barrier_wait(&kernel.listening);
    for (;;) {
        struct seccomp_notif call = {0};
        if (ioctl(kernel.listener, SECCOMP_IOCTL_NOTIF_RECV, &call) != 0)
            return unused;
        const int result = simulate_open(&call);
        struct seccomp_notif_resp answer = {
            .id = call.id, .val = result < 0 ? 0 : result, .error = result < 0 ? result : 0};
        ioctl(kernel.listener, SECCOMP_IOCTL_NOTIF_SEND, &answer);
    }
}

START_TEST(hardware_events_form_groups_and_live_on_their_pages_alone)
{
    pthread_t server;
    pthread_barrier_init(&kernel.listening, NULL, 2);
    ck_assert_int_eq(pthread_create(&server, NULL, serve, NULL), 0);
    kernel.listener = counting_filter(SECCOMP_RET_USER_NOTIF, SECCOMP_FILTER_FLAG_NEW_LISTENER);
    pthread_barrier_wait(&kernel.listening);
    const struct counter_list list =
        counting_list("cycles,instructions:u,bus-cycles,branches:u,r1a:k", PROCESSOR_OTHER);
    struct counter_group group;
    struct counter_value values[COUNTER_LIMIT];
    counter_group_open(&group, &list, COUNTER_SCOPE_THREAD);
    /* branches would take the watchdog's counter, and so is opened again, to lead a group. */
    ck_assert_uint_eq(kernel.count, 4);
    ck_assert(kernel.is_leader[0] && !kernel.is_leader[1] && kernel.is_leader[3]);

    counter_group_start(&group);
    for (uint32_t i = 0; i < 2; i++) {
        ck_assert_int_eq(group.events.all[i].descriptor, 0);
        kernel.pages[i]->offset = 1000;
        kernel.pages[i]->time_enabled = 4000000;
        kernel.pages[i]->time_running = 2000000;
    }
    counter_group_read(&group, values);
    const struct counter_reading cycles = counter_reading_make(&list.specs[0], &values[0], 0);
    ck_assert(cycles.value == 2000 && cycles.is_scaled && cycles.is_user_only);
    ck_assert(cycles.source == COUNTER_SOURCE_RDPMC && cycles.modes == COUNTER_USER);
    ck_assert(!reading_of(values[1]).is_user_only);
    ck_assert_int_eq(reading_of(values[2]).reason, COUNTER_NOT_ON_THIS_CPU);
    ck_assert_int_eq(reading_of(values[3]).reason, COUNTER_NOT_SCHEDULED);
    ck_assert_int_eq(reading_of(values[4]).reason, COUNTER_NOT_PERMITTED);
}

#endif

void counter_hardware_add_tests(TCase *tests)
{
    tcase_add_test(tests, the_count_runs_on_as_the_register_wraps_around);
    tcase_add_test(tests, a_read_that_the_kernel_interrupts_is_repeated);
    tcase_add_test(tests, a_multiplexed_count_is_scaled_and_marked);
#ifdef SECCOMP_IOCTL_NOTIF_ADDFD
    ADD_TABLE_TEST(tests, only_time_on_no_kind_of_core_is_missed, spans);
    tcase_add_test(tests, hardware_events_form_groups_and_live_on_their_pages_alone);
#endif
}
