#include "runtime/inside/record/off_cpu.h"

#include "runtime/inside/record/store.h"
#include "runtime/inside/record/thread_events.h"
#include "runtime/inside/system/clock.h"
#include "runtime/inside/system/system.h"

#include <sys/resource.h>

enum {
    /* Starting the first perf event on a machine takes milliseconds, so short runs do without. */
    CALLS_BEFORE_PERF_EVENT = 256
};

static uint64_t count_switches(const struct off_cpu *off_cpu)
{
    if (off_cpu->page)
        return __atomic_load_n(&off_cpu->page->lock, __ATOMIC_RELAXED);
    struct rusage usage = {0};
    SYSTEM_CALL(SYS_getrusage, RUSAGE_THREAD, &usage);
    return (uint64_t)(usage.ru_nvcsw + usage.ru_nivcsw);
}

static void open_page(struct off_cpu *off_cpu)
{
    struct perf_event_attr event = {.type = PERF_TYPE_SOFTWARE,
                                    .size = PERF_ATTR_SIZE_VER3,
                                    .config = PERF_COUNT_SW_TASK_CLOCK,
                                    .exclude_kernel = 1};
    off_cpu->page = thread_event_map(&event, 0);
}

static int64_t read_total(void)
{
    const uint64_t running = clock_thread_cpu_ns();
    return (int64_t)(clock_kernel_ns() - running);
}

int64_t off_cpu_measure(struct off_cpu *off_cpu, uint64_t gap_ticks, uint64_t skipped_ticks)
{
    const bool has_switched = count_switches(off_cpu) != off_cpu->switches && off_cpu->has_begun;
    if (!has_switched && off_cpu->has_begun) {
        if (off_cpu->page || ++off_cpu->calls_in_vain != CALLS_BEFORE_PERF_EVENT)
            return 0;
        open_page(off_cpu);
    }
    const int64_t before = off_cpu->total_ns;
    /* Reading the CPU clock is itself a chance for the scheduler to switch. */
    off_cpu->switches = count_switches(off_cpu);
    off_cpu->total_ns = read_total();
    off_cpu->has_begun = true;
    const int64_t off_ns = has_switched ? off_cpu->total_ns - before : 0;
    if (off_ns <= 0)
        return 0;
    /* The clocks also part by the time that interrupts and the hypervisor took before the gap. */
    const struct clock_reading started = store_header()->started;
    const struct clock_reading now = clock_now(store_header()->clock_source);
    const uint64_t rate = clock_ticks_per_1024_ns(started, now) | 1;
    const int64_t gap_ns = (int64_t)((gap_ticks << 10) / rate);
    const int64_t rest_ns = off_ns - (int64_t)((skipped_ticks << 10) / rate);
    return rest_ns < 0 ? 0 : rest_ns < gap_ns ? rest_ns : gap_ns;
}

void off_cpu_stop(struct off_cpu *off_cpu)
{
    thread_event_unmap(off_cpu->page, 0);
    *off_cpu = (struct off_cpu){0};
}
