#include "runtime/inside/record/cpu_samples.h"

#include "runtime/inside/fold/call_tree.h"
#include "runtime/inside/record/code_map.h"
#include "runtime/inside/record/store.h"
#include "runtime/inside/record/thread_events.h"
#include "runtime/inside/system/clock.h"
#include "runtime/inside/system/system.h"

#include <time.h>

enum {
    /* An interrupt can cost 15 us in a virtual machine. Not round, so as not to follow a timer. */
    PERIOD_NS = 709000,
    DATA_BYTES = 64 * 1024,
    /* Enough to see past malloc or memcpy to the function that called it. */
    STACK_WORDS = 64,
};

/* The words of a sample, for the fields that are asked for below. */
enum {
    WORD_TIME = 1,
    WORD_ABI,
    WORD_IP,
    WORD_STACK_SIZE,
    WORD_STACK,
    SAMPLE_BYTES = (WORD_STACK + STACK_WORDS + 1) * sizeof(uint64_t),
};

void cpu_samples_start(struct cpu_samples *samples)
{
    struct perf_event_attr event = {.type = PERF_TYPE_SOFTWARE,
                                    .size = PERF_ATTR_SIZE_VER3,
                                    .config = PERF_COUNT_SW_CPU_CLOCK,
                                    .sample_period = PERIOD_NS,
                                    .sample_type = PERF_SAMPLE_TIME | PERF_SAMPLE_REGS_USER |
                                                   PERF_SAMPLE_STACK_USER,
                                    .sample_regs_user = 1 << PERF_REGISTER_PC,
                                    .sample_stack_user = STACK_WORDS * sizeof(uint64_t),
                                    .use_clockid = 1,
                                    .clockid = CLOCK_MONOTONIC_RAW};
    samples->is_tried = true;
    samples->cpu_ns = clock_thread_cpu_ns();
    samples->page = thread_event_map(&event, DATA_BYTES);
}

void cpu_samples_stop(struct cpu_samples *samples)
{
    thread_event_unmap(samples->page, DATA_BYTES);
    *samples = (struct cpu_samples){0};
}

static uint64_t word_at(const struct cpu_samples *samples, uint64_t position, uint64_t index)
{
    const char *data = (const char *)samples->page + PAGE_BYTES;
    return *(const uint64_t *)(const void *)(data +
                                             (position + index * sizeof(uint64_t)) % DATA_BYTES);
}

static uint32_t find_caller(const struct cpu_samples *samples, uint64_t position)
{
    const uint64_t size = word_at(samples, position, WORD_STACK_SIZE) / sizeof(uint64_t);
    const uint64_t filled =
        size ? word_at(samples, position, WORD_STACK + size) / sizeof(uint64_t) : 0;
    for (uint64_t i = 0; i < filled && i < STACK_WORDS; i++) {
        /* A frame's unused words hold the return addresses of earlier calls, mostly to probed code.
         */
        const uint64_t word = word_at(samples, position, WORD_STACK + i);
        const struct call_site site = code_map_call_site(word);
        if (site.caller != FUNCTION_ID_NONE && site.callee == FUNCTION_ID_NONE &&
            !code_map_is_newer(word, word_at(samples, position, WORD_TIME)))
            return site.caller;
    }
    return FUNCTION_ID_NONE;
}

/* Code that is not probed counts as part of the probed function that called it. */
static uint32_t find_function(const struct cpu_samples *samples, uint64_t position,
                              uintptr_t address)
{
    uint32_t offset = 0;
    const struct code_range *range = code_map_find(address, &offset);
    if (range && range->function != FUNCTION_ID_NONE &&
        !code_map_is_newer(address, word_at(samples, position, WORD_TIME)))
        return range->function;
    uint32_t ticket = 0;
    if (!code_map_hold(&ticket))
        return FUNCTION_ID_NONE;
    const uint32_t caller = find_caller(samples, position);
    code_map_release(ticket);
    return caller;
}

static void fold_sample(const struct cpu_samples *samples, uint64_t position, struct fold *fold,
                        int64_t period)
{
    const uintptr_t address = word_at(samples, position, WORD_IP);
    if (system_is_own_code(address))
        return; /* the thread's clock was standing still */
    fold->state->cpu_samples++;
    const uintptr_t origin = code_map_origin(address);
    if (!origin) {
        fold->state->stub_samples++;
        fold_remove_overhead(fold, fold_top(fold), period);
        return;
    }
    const uint32_t function = find_function(samples, position, origin);
    const heap_ref home = function == FUNCTION_ID_NONE || function == fold_top(fold)->function
                              ? 0
                              : call_tree_home(fold, function);
    if (home && fold_stats_of(fold, home)->pace.granted)
        fold_move_self(fold, fold_top(fold)->node,
                       call_tree_child(fold, fold_top(fold)->node, function), period);
}

/* In sixteenths. If the slow path has stayed away until the buffer was full, what it holds stands
 * for the samples that were lost as well. */
static int64_t samples_for_each(struct cpu_samples *samples, uint64_t head)
{
    const uint64_t before = samples->cpu_ns;
    samples->cpu_ns = clock_thread_cpu_ns();
    const uint64_t held = (head - samples->page->data_tail) / SAMPLE_BYTES;
    const uint64_t due = 16 * (samples->cpu_ns - before) / PERIOD_NS;
    return held + 2 >= DATA_BYTES / SAMPLE_BYTES && due > 16 * held ? (int64_t)(due / held) : 16;
}

void cpu_samples_fold(struct cpu_samples *samples, struct fold *fold,
                      struct ring_contents *contents)
{
    /* In a sandbox the clock cannot be read, and the samples are left alone from then on. */
    if (store_is_sandboxed()) {
        samples->page = NULL;
        return;
    }
    const uint64_t head = __atomic_load_n(&samples->page->data_head, __ATOMIC_ACQUIRE);
    const struct clock_reading now = clock_now(store_header()->clock_source);
    const uint64_t ticks_per_1024_ns = clock_ticks_per_1024_ns(store_header()->started, now);
    const int64_t period = (int64_t)(PERIOD_NS * ticks_per_1024_ns >> (10 - TIME_UNIT_SHIFT));
    fold->state->cpu_sample_period = period;
    const int64_t worth = period * samples_for_each(samples, head) / 16;
    for (uint64_t position = samples->page->data_tail; position < head;) {
        const uint64_t header = word_at(samples, position, 0);
        if ((uint32_t)header == PERF_RECORD_SAMPLE && word_at(samples, position, WORD_ABI)) {
            const uint64_t age_ns = now.ns - word_at(samples, position, WORD_TIME);
            const uint64_t ticks = now.ticks - (age_ns * ticks_per_1024_ns >> 10);
            ring_fold_until(contents, fold, ticks);
            if (ticks > fold->state->reset_at)
                fold_sample(samples, position, fold, worth);
        }
        position += header >> 48 ? header >> 48 : head - position;
        __atomic_store_n(&samples->page->data_tail, position, __ATOMIC_RELEASE);
    }
}
