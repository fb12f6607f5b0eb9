/* Counter groups on the real kernel, as root, as nobody and in sandboxes. */
#include "runtime/counters/tsc_rate.h"
#include "runtime/inside/counting/group.h"
#include "tests/counters/counting.h"
#include "tests/programs/counters/causes.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/seccomp.h>
#include <math.h>
#include <pthread.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    NOBODY = 65534,
    /* User time is sampled at the timer tick, so one tick must be far below 10% of this. */
    WORK_NS = 300000000,
    WORK_FAULTS = 500,
    /* McKernel's work is all in user mode, and faults are not. */
    CASE_FAULTS = 60,
    /* The test's own first touches of its stack and code. */
    STRAY_FAULTS = 50,
    HIGHEST_DESCRIPTOR = 4096,
};

enum setting {
    AS_IT_IS,
    AS_NOBODY,
    DENIED,
    KILLED,
    SETTING_COUNT,
};

static void enter(enum setting setting)
{
    if (setting == AS_NOBODY && geteuid() == 0) {
        ck_assert_int_eq(setresuid(NOBODY, NOBODY, NOBODY), 0);
        prctl(PR_SET_DUMPABLE, 1);
    } else if (setting >= DENIED) {
        counting_filter(setting == DENIED ? SECCOMP_RET_ERRNO | EPERM : SECCOMP_RET_KILL_PROCESS,
                        0);
    }
}

struct counted {
    struct counter_list list;
    struct counter_group group;
};

static void start(struct counted *counted, const char *names, enum counter_scope scope)
{
    counted->list = counting_list(names, PROCESSOR_OTHER);
    counter_group_open(&counted->group, &counted->list, scope);
    counter_group_start(&counted->group);
}

static struct counter_reading read_one(struct counted *counted, uint32_t index)
{
    static double tsc_hz;
    struct counter_value values[COUNTER_LIMIT];
    counter_group_read(&counted->group, values);
    if (values[index].source == COUNTER_SOURCE_TSC && tsc_hz == 0)
        tsc_hz = tsc_rate_measure();
    return counter_reading_make(&counted->list.specs[index], &values[index], tsc_hz);
}

static void assert_within(struct counter_reading reading, double least, double most)
{
    ck_assert_msg(reading.value >= least && reading.value <= most,
                  "%s is %.0f (reason %d), not from %.0f to %.0f", reading.name, reading.value,
                  reading.reason, least, most);
}

/* Asked of the kernel directly, so that a counter cannot excuse itself. */
static bool may_open_events(void)
{
    const pid_t child = fork();
    struct perf_event_attr event = {
        .type = PERF_TYPE_SOFTWARE, .size = sizeof event, .exclude_kernel = 1};
    if (child == 0)
        _exit(syscall(SYS_perf_event_open, &event, 0, -1, -1, 0) < 0);
    int status = -1;
    waitpid(child, &status, 0);
    return status == 0;
}

static void assert_user_faults(struct counted *counted, uint32_t index, double faults)
{
    const struct counter_reading reading = read_one(counted, index);
    if (may_open_events())
        assert_within(reading, faults, faults + 3 * STRAY_FAULTS);
    else
        ck_assert(isnan(reading.value) && reading.reason);
}

/* After a reset and a start: Work, Disable, Enable, Reset, or read and expect that much work. */
static const char *const mckernel_cases[] = {"WD1", "WDW1", "WDR0", "W1W2D", "WDWEWD2", "WEW2"};

static const char *const exclusions[] = {"", ":u", ":k"};
static const struct {
    const char *before;
    const char *after;
    uint32_t index;
} places[] = {{"", "", 0}, {"", ",cycles,page-faults", 0}, {"cycles,", ",page-faults", 1}};

static void assert_work(struct counted *counted, size_t place, size_t exclusion, int works)
{
    const double ticks = works * tsc_rate_measure() * WORK_NS / 1e9;
    const bool is_kernel = strcmp(exclusions[exclusion], ":k") == 0;
    assert_within(read_one(counted, places[place].index), is_kernel ? 0 : 0.9 * ticks,
                  (is_kernel ? 0.1 : 1.1) * ticks);
    if (*places[place].after)
        assert_within(read_one(counted, 2), works * CASE_FAULTS,
                      works * CASE_FAULTS + (works ? STRAY_FAULTS : 0));
}

/* Nine groups watch the same work: alone, as leader and as member, with each exclusion. */
START_TEST(ref_cycles_passes_mckernels_cases)
{
    static struct counted all[COUNT_OF(places) * COUNT_OF(exclusions)];
    enter((enum setting)(_i / (int)COUNT_OF(mckernel_cases)));
    for (size_t i = 0; i < COUNT_OF(all); i++) {
        char *names = concat(places[i / 3].before, "ref-cycles", exclusions[i % 3],
                             places[i / 3].after, NULL);
        start(&all[i], names, COUNTER_SCOPE_THREAD);
        counter_group_stop(&all[i].group);
        free(names);
    }
    char *steps = concat("RE", mckernel_cases[(size_t)_i % COUNT_OF(mckernel_cases)], NULL);
    for (const char *step = steps; *step; step++) {
        if (*step == 'W') {
            cause_faults(CASE_FAULTS);
            cause_user_time(WORK_NS);
            continue;
        }
        for (size_t i = 0; i < COUNT_OF(all); i++) {
            if (*step == 'D')
                counter_group_stop(&all[i].group);
            else if (*step == 'E')
                counter_group_start(&all[i].group);
            else if (*step == 'R')
                counter_group_reset(&all[i].group);
            else
                assert_work(&all[i], i / 3, i % 3, *step - '0');
        }
    }
    free(steps);
}

START_TEST(time_in_the_kernel_is_told_apart_and_sleep_is_left_out)
{
    static char buffer[1 << 20];
    struct counted counted;
    enter(DENIED);
    const int zeros = open("/dev/zero", O_RDONLY);
    start(&counted, "task-clock,task-clock:u,task-clock:k,ref-cycles:k", COUNTER_SCOPE_THREAD);
    usleep(WORK_NS / 1000);
    for (const uint64_t end = thread_cpu_ns() + WORK_NS; thread_cpu_ns() < end;)
        if (read(zeros, buffer, sizeof buffer) < 0)
            break;
    counter_group_stop(&counted.group);
    assert_within(read_one(&counted, 0), WORK_NS, 1.1 * WORK_NS);
    assert_within(read_one(&counted, 1), 0, 0.3 * WORK_NS);
    assert_within(read_one(&counted, 2), 0.7 * WORK_NS, 1.1 * WORK_NS);
    ck_assert(read_one(&counted, 3).is_by_ticks && !read_one(&counted, 0).is_by_ticks);
    ck_assert_int_eq(read_one(&counted, 3).source, COUNTER_SOURCE_TSC);
}

START_TEST(a_counter_has_a_true_value_or_a_reason)
{
    struct counted counted;
    enter((enum setting)_i);
    const long switches = switches_of(RUSAGE_SELF);
    start(&counted, "faults,minor-faults,cs,cs:u,faults:u,instructions", COUNTER_SCOPE_THREAD);
    cause_faults(WORK_FAULTS);
    cause_switches(100);
    counter_group_stop(&counted.group);
    assert_within(read_one(&counted, 0), WORK_FAULTS, WORK_FAULTS + STRAY_FAULTS);
    assert_within(read_one(&counted, 1), WORK_FAULTS, WORK_FAULTS + STRAY_FAULTS);
    assert_within(read_one(&counted, 2), 100, (double)(switches_of(RUSAGE_SELF) - switches));
    ck_assert_int_eq(read_one(&counted, 2).source, COUNTER_SOURCE_RUSAGE);
    ck_assert_int_eq(read_one(&counted, 3).reason, COUNTER_KERNEL_EVENT);
    assert_user_faults(&counted, 4, WORK_FAULTS);
    const struct counter_reading instructions = read_one(&counted, 5);
    ck_assert(instructions.reason ? isnan(instructions.value) : instructions.value > WORK_FAULTS);
    ck_assert(_i < DENIED || instructions.reason == COUNTER_BLOCKED);
}

static int count_descriptors(int from, int to)
{
    int count = 0;
    for (int descriptor = from; descriptor < to; descriptor++)
        count += fcntl(descriptor, F_GETFD) >= 0;
    return count;
}

START_TEST(a_group_holds_no_low_descriptor_and_leaves_none)
{
    struct counted counted;
    const int low = count_descriptors(0, 512);
    const int all = count_descriptors(0, HIGHEST_DESCRIPTOR);
    start(&counted, "faults:u,minor-faults:u,cycles,cs", (enum counter_scope)_i);
    ck_assert_int_eq(count_descriptors(0, 512), low);
    counter_group_close(&counted.group);
    ck_assert_int_eq(count_descriptors(0, HIGHEST_DESCRIPTOR), all);
}

/* The program closes the counters' descriptors, and then has a pipe under the same numbers. */
START_TEST(a_closed_descriptor_loses_nothing_and_its_successor_is_not_touched)
{
    struct counted counted;
    int ends[2];
    char kept[32];
    ck_assert_int_eq(pipe2(ends, O_NONBLOCK), 0);
    ck_assert_int_eq(write(ends[1], "twenty-four bytes of data", 24), 24);
    start(&counted, "faults:u,minor-faults:u", COUNTER_SCOPE_THREAD);
    int taken = ends[0];
    for (int round = 0; round < 3; round++) {
        cause_faults(WORK_FAULTS);
        const int descriptor = counted.group.events.all[round % 2].descriptor;
        if (descriptor && round == 0)
            for (int each = descriptor; each < descriptor + COUNTER_LIMIT; each++)
                close(each);
        else if (descriptor)
            taken = dup2(ends[0], descriptor);
        cause_faults(WORK_FAULTS);
        counter_group_stop(&counted.group);
        counter_group_start(&counted.group);
    }
    counter_group_stop(&counted.group);
    assert_user_faults(&counted, 0, 6 * WORK_FAULTS);
    assert_user_faults(&counted, 1, 6 * WORK_FAULTS);
    counter_group_close(&counted.group);
    ck_assert_int_eq(read(taken, kept, sizeof kept), 24);
}

static void *fault_in_thread(void *unused)
{
    cause_faults(WORK_FAULTS);
    return unused;
}

START_TEST(a_process_counts_its_threads_and_a_forked_child_only_itself)
{
    struct counted process;
    struct counted thread;
    pthread_t other;
    enter((enum setting)_i);
    cause_faults(WORK_FAULTS); /* as if before an exec */
    start(&process, "faults,faults:u", COUNTER_SCOPE_PROCESS);
    start(&thread, "faults,faults:u", COUNTER_SCOPE_THREAD);
    for (int i = 0; i < 2; i++) {
        ck_assert_int_eq(pthread_create(&other, NULL, fault_in_thread, NULL), 0);
        pthread_join(other, NULL);
    }
    const pid_t child = fork();
    if (child == 0) {
        counter_group_close_copy(&process.group);
        counter_group_close_copy(&thread.group);
        start(&process, "faults", COUNTER_SCOPE_PROCESS);
        cause_faults(WORK_FAULTS);
        const double faults = read_one(&process, 0).value;
        _exit(!(faults >= WORK_FAULTS && faults < WORK_FAULTS + STRAY_FAULTS) ||
              count_descriptors(512, HIGHEST_DESCRIPTOR));
    }
    int status = -1;
    waitpid(child, &status, 0);
    counter_group_stop(&process.group);
    counter_group_stop(&thread.group);
    ck_assert_int_eq(status, 0);
    assert_within(read_one(&process, 0), 2 * WORK_FAULTS, 2 * WORK_FAULTS + 3 * STRAY_FAULTS);
    assert_within(read_one(&thread, 0), 0, 3 * STRAY_FAULTS);
    assert_user_faults(&process, 1, 2 * WORK_FAULTS);
    assert_user_faults(&thread, 1, 0);
}

START_TEST(a_process_total_that_lost_its_descriptor_says_so)
{
    struct counted counted;
    start(&counted, "faults:u,faults", COUNTER_SCOPE_PROCESS);
    const int descriptor = counted.group.events.all[0].descriptor;
    if (descriptor)
        close(descriptor);
    cause_faults(WORK_FAULTS);
    ck_assert(isnan(read_one(&counted, 0).value));
    ck_assert(!descriptor || read_one(&counted, 0).reason == COUNTER_DESCRIPTOR_CLOSED);
    assert_within(read_one(&counted, 1), WORK_FAULTS, WORK_FAULTS + STRAY_FAULTS);
}

static struct counted interrupted;
static volatile sig_atomic_t interruptions;

static void close_and_read(int signal)
{
    struct counter_value values[COUNTER_LIMIT];
    if (interrupted.group.events.all[0].descriptor)
        close(interrupted.group.events.all[0].descriptor);
    counter_group_read_raw(&interrupted.group, values);
    interruptions += signal == SIGALRM;
}

START_TEST(a_signal_handler_may_read_in_the_middle_of_a_reading)
{
    struct counter_value earlier[COUNTER_LIMIT] = {0};
    struct counter_value later[COUNTER_LIMIT];
    const bool is_counted = may_open_events();
    start(&interrupted, "faults:u,task-clock", COUNTER_SCOPE_THREAD);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = close_and_read, .sa_flags = SA_RESTART},
              NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 2000}, {0, 2000}}, NULL);
    bool is_sound = true;
    while (is_sound && interruptions < 100) {
        cause_faults(1);
        counter_group_read_raw(&interrupted.group, later);
        is_sound = later[1].count >= earlier[1].count &&
                   (!is_counted || (!later[0].reason && later[0].count > earlier[0].count));
        memcpy(earlier, later, sizeof later);
    }
    signal(SIGALRM, SIG_IGN);
    ck_assert(is_sound);
}

void counter_group_add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, ref_cycles_passes_mckernels_cases, 0,
                        KILLED * COUNT_OF(mckernel_cases));
    tcase_add_test(tests, time_in_the_kernel_is_told_apart_and_sleep_is_left_out);
    tcase_add_loop_test(tests, a_counter_has_a_true_value_or_a_reason, 0, SETTING_COUNT);
    tcase_add_loop_test(tests, a_group_holds_no_low_descriptor_and_leaves_none, 0,
                        COUNTER_SCOPE_CHILDREN + 1);
    tcase_add_test(tests, a_closed_descriptor_loses_nothing_and_its_successor_is_not_touched);
    tcase_add_loop_test(tests, a_process_counts_its_threads_and_a_forked_child_only_itself, 0,
                        SETTING_COUNT);
    tcase_add_test(tests, a_process_total_that_lost_its_descriptor_says_so);
    tcase_add_test(tests, a_signal_handler_may_read_in_the_middle_of_a_reading);
}
