#include "runtime/inside/record/lane.h"

#include "runtime/inside/fold/reset.h"
#include "runtime/inside/record/fold_thread.h"
#include "runtime/inside/record/lane_heap.h"
#include "runtime/inside/record/slabs.h"
#include "runtime/inside/record/store.h"
#include "runtime/inside/system/system.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/prctl.h>

enum {
    /* Up to here, each thread's statistics stay apart even after it has ended. */
    LANES_BEFORE_REUSE = 64,
    REUSE_ATTEMPTS = 8,
    LANES_BEFORE_CROWD = 128,
    STOCK_BYTES = 1024 * 1024,
};

static struct lane no_lane; /* threads start here, on zeros */
_Thread_local struct stub_tls stub_tls = {.lane = &no_lane.front};
static _Thread_local bool is_attaching;

static void *map_private(uint64_t offset, size_t size)
{
    (void)offset;
    void *memory = system_map_unforked(size);
    /* Most pages of a lane are never touched. */
    if (memory)
        SYSTEM_CALL(SYS_madvise, memory, size, MADV_NOHUGEPAGE);
    return memory;
}

void *lane_map_private(size_t size)
{
    static struct slabs slabs;
    static uint64_t used;
    size = round_up(size, PAGE_BYTES);
    return slabs_map(&slabs, __atomic_fetch_add(&used, size, __ATOMIC_RELAXED), size, map_private);
}

struct lane *lane_create(struct process *process)
{
    const size_t recorder_size = round_up(sizeof(struct recorder_block), JOURNAL_BLOCK_BYTES);
    uint64_t offset = 0;
    struct recorder_block *recorder = store_block(recorder_size, &offset);
    if (!recorder)
        return NULL;
    struct lane *lane = lane_map_private(sizeof *lane);
    if (!lane) {
        store_fail(FAULT_NO_MEMORY);
        system_unmap(recorder, recorder_size);
        return NULL;
    }
    /* A stub that had reserved address 0 would write there if a handler opened the ring meanwhile.
     */
    lane->front.cursor = RING_CLOSED;
    lane->recorder = recorder;
    lane->process = process;
    lane->is_in_crowd =
        __atomic_load_n(&process->lane_count, __ATOMIC_RELAXED) >= LANES_BEFORE_CROWD;
    lane->owner = recorder->tid = system_thread_id();
    lane->fold = (struct fold){.state = &recorder->fold,
                               .ring_event_cost = store_header()->costs.ring_event,
                               .grow = lane_heap_grow,
                               .thread = &fold_thread,
                               .trace = trace_chunks_begin(lane),
                               .slowest = store_header()->settings.slowest,
                               .tid = lane->owner};
    if (!fold_begin(&lane->fold)) {
        system_unmap(lane, sizeof *lane);
        system_unmap(recorder, recorder_size);
        return NULL;
    }
    ring_begin(&lane->ring, recorder->ring);
    pacer_begin(&lane->pacer, offset);
    store_link(&process->block->recorders, &recorder->next, offset);
    return lane;
}

bool lane_has_thread(const struct lane *lane)
{
    return SYSTEM_CALL(SYS_tgkill, lane->process->block->pid, lane->owner, 0) != -ESRCH;
}

void lane_drain(struct lane *lane)
{
    struct ring_contents contents = ring_close(&lane->ring, &lane->front, &lane->fold);
    const uint64_t reset_at = __atomic_load_n(&store_header()->reset_at, __ATOMIC_RELAXED);
    if (reset_at != lane->fold.state->reset_at) {
        ring_fold_until(&contents, &lane->fold, reset_at);
        reset_fold(&lane->fold, reset_at);
    }
    if (cpu_samples_are_waiting(&lane->cpu_samples))
        cpu_samples_fold(&lane->cpu_samples, &lane->fold, &contents);
    ring_fold_rest(&lane->ring, &lane->front, &lane->fold, contents);
}

static void finish_previous_thread(struct lane *lane)
{
    point_queue_close(lane);
    lane->awaited.count = 0;
    lane->has_ended = false;
    counting_close(lane);
    for (struct lane *level = lane; level; level = level->nested) {
        fold_recover(&level->fold);
        level->busy = NULL;
        lane_drain(level);
        cpu_samples_stop(&level->cpu_samples);
        pacer_begin(&level->pacer, level->pacer.random);
        ring_begin(&level->ring, level->recorder->ring);
        fold_finish(&level->fold);
        level->fold.state->signal_stack_size = 0;
        off_cpu_stop(&level->off_cpu);
        level->front.quiet_until = 0;
        level->long_calls.count = 0;
        level->fold.tid = lane->owner;
        level->trace.writer.room = 0; /* a chunk holds one thread's calls */
    }
}

static struct lane *take_over(struct process *process)
{
    if (__atomic_load_n(&process->lane_count, __ATOMIC_ACQUIRE) < LANES_BEFORE_REUSE)
        return NULL;
    const int32_t self = system_thread_id();
    for (int attempt = 0; attempt < REUSE_ATTEMPTS; attempt++) {
        struct lane *lane = __atomic_load_n(&process->next_to_try, __ATOMIC_ACQUIRE);
        if (!lane)
            lane = __atomic_load_n(&process->lanes, __ATOMIC_ACQUIRE);
        __atomic_store_n(&process->next_to_try, lane->next, __ATOMIC_RELEASE);
        int32_t owner = __atomic_load_n(&lane->owner, __ATOMIC_ACQUIRE);
        /* A thread that is taking a lane over holds it as 0, until owner_tls is its own. */
        if (owner && (lane->owner_tls == &stub_tls || !lane_has_thread(lane)) &&
            __atomic_compare_exchange_n(&lane->owner, &owner, 0, false, __ATOMIC_ACQUIRE,
                                        __ATOMIC_RELAXED)) {
            lane->owner_tls = &stub_tls;
            __atomic_store_n(&lane->owner, self, __ATOMIC_RELEASE);
            finish_previous_thread(lane);
            return lane;
        }
    }
    return NULL;
}

static struct lane *obtain(struct process *process)
{
    struct lane *lane = take_over(process);
    if (lane)
        return lane;
    lane = lane_create(process);
    if (!lane)
        return NULL;
    lane->owner_tls = &stub_tls;
    lane->next = __atomic_load_n(&process->lanes, __ATOMIC_RELAXED);
    while (!__atomic_compare_exchange_n(&process->lanes, &lane->next, lane, false, __ATOMIC_RELEASE,
                                        __ATOMIC_RELAXED))
        continue;
    __atomic_fetch_add(&process->lane_count, 1, __ATOMIC_RELEASE);
    return lane;
}

struct lane *lane_attach(void)
{
    if (is_attaching || store_has_failed())
        return NULL;
    const uint64_t mask = system_block_signals();
    is_attaching = true;
    struct lane *lane = lane_current(); /* a handler may have got here first */
    struct process *process = lane ? NULL : process_get();
    if (process && (lane = obtain(process)) != NULL) {
        lane->recorder->threads++;
        SYSTEM_CALL(SYS_prctl, PR_GET_NAME, lane->recorder->name);
        stub_tls.lane = &lane->front;
    }
    is_attaching = false;
    system_restore_signals(mask);
    return lane;
}

struct lane *lane_add_nested(struct lane *outer)
{
    if (store_has_failed())
        return NULL;
    const uint64_t mask = system_block_signals();
    if (!outer->nested)
        outer->nested = lane_create(outer->process);
    system_restore_signals(mask);
    return outer->nested;
}

static void add_bank(struct lane *lane, uint32_t bank)
{
    intptr_t *distance = &lane->front.bank_distances[bank];
    const uint64_t mask = system_block_signals();
    const uint64_t offset = *distance ? 0 : store_allocate(sizeof(struct counter_bank));
    const struct counter_slot *counters = store_use(offset, sizeof lane->front.no_bank);
    intptr_t none = 0;
    if (counters && __atomic_compare_exchange_n(distance, &none,
                                                (intptr_t)counters - (intptr_t)lane->front.no_bank,
                                                false, __ATOMIC_RELAXED, __ATOMIC_RELAXED))
        lane->recorder->banks[bank] = offset;
    system_restore_signals(mask);
}

struct counter_slot *lane_counter(struct lane *lane, uint32_t function)
{
    const uint32_t bank = function / COUNTER_BANK_SLOTS;
    if (!lane->front.bank_distances[bank] && !store_has_failed())
        add_bank(lane, bank);
    const intptr_t distance = lane->front.bank_distances[bank];
    const intptr_t slot = (intptr_t)&lane->front.no_bank[function % COUNTER_BANK_SLOTS];
    return distance ? (struct counter_slot *)(slot + distance) : NULL;
}

void lane_stock_up(void)
{
    struct lane *lane = lane_attach();
    if (!lane || lane->busy)
        return;
    for (uint32_t id = 0; id < process_function_count(); id += COUNTER_BANK_SLOTS)
        lane_counter(lane, id);
    if (store_header()->settings.has_points)
        point_queue_stock_up(lane);
    const uint64_t mask = system_block_signals();
    lane_heap_grow(&lane->fold, lane->fold.heap_size + STOCK_BYTES);
    system_restore_signals(mask);
}
