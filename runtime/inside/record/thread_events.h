/* Perf events of the calling thread that hold no descriptor: their mapping keeps them alive. */
#ifndef RUNTIME_INSIDE_RECORD_THREAD_EVENTS_H
#define RUNTIME_INSIDE_RECORD_THREAD_EVENTS_H

#include <linux/perf_event.h>
#include <stddef.h>

/* NULL if it is forbidden. Where only the kernel's part is, that is left out. */
struct perf_event_mmap_page *thread_event_map(struct perf_event_attr *event, size_t data_bytes);
/* `page` may be NULL. */
void thread_event_unmap(const struct perf_event_mmap_page *page, size_t data_bytes);

#endif
