#include "runtime/inside/record/thread_events.h"

#include "runtime/inside/record/lane.h"
#include "runtime/inside/record/store.h"
#include "runtime/inside/system/system.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/prctl.h>

enum {
    /* Each takes one of the process's mappings. */
    EVENT_LIMIT = 1024
};

struct request {
    struct perf_event_attr *event;
    size_t data_bytes;
    int32_t thread;
};

static int64_t open_event(const struct request *request)
{
    return SYSTEM_CALL(SYS_perf_event_open, request->event, request->thread, -1, -1, 0);
}

static void try_opening(void *request)
{
    open_event(request);
}

static int64_t map_event(void *argument)
{
    const struct request *request = argument;
    if (SYSTEM_CALL(SYS_prctl, PR_GET_SECCOMP) > 0 && !system_survives(try_opening, argument))
        return -EPERM;
    int64_t event = open_event(request);
    if (event < 0 && !request->event->exclude_kernel) {
        request->event->exclude_kernel = 1;
        event = open_event(request);
    }
    return event < 0 ? event
                     : SYSTEM_CALL(SYS_mmap, 0, PAGE_BYTES + request->data_bytes,
                                   PROT_READ | PROT_WRITE, MAP_SHARED, event, 0);
}

struct perf_event_mmap_page *thread_event_map(struct perf_event_attr *event, size_t data_bytes)
{
    uint32_t *count = &lane_current()->process->thread_event_count;
    if (store_is_sandboxed() || __atomic_load_n(count, __ATOMIC_RELAXED) >= EVENT_LIMIT)
        return NULL;
    const int64_t page =
        system_errand(map_event, &(struct request){event, data_bytes, lane_current()->owner});
    __atomic_fetch_add(count, page > 0, __ATOMIC_RELAXED);
    return page > 0 ? (void *)page : NULL;
}

void thread_event_unmap(const struct perf_event_mmap_page *page, size_t data_bytes)
{
    if (!page)
        return;
    system_unmap(page, PAGE_BYTES + data_bytes);
    __atomic_fetch_sub(&process_get()->thread_event_count, 1, __ATOMIC_RELAXED);
}
