/* The layout of a journal: the .probe file that a running program records into.
 *
 * One serves a program image and every process forked from it. It is a header followed by
 * aligned blocks that name each other by file offset. Lists only ever grow at the head, and a
 * block is complete before it is linked, so it is readable at any instant. A killed run leaves its
 * journal behind, so runtime/harvest/journal_layout.c pins all that a reader needs of it. */
#ifndef RUNTIME_INSIDE_JOURNAL_FORMAT_H
#define RUNTIME_INSIDE_JOURNAL_FORMAT_H

#include "runtime/inside/journal/catalog.h"
#include "runtime/inside/journal/fate.h"
#include "runtime/inside/journal/machine.h"
#include "runtime/inside/journal/preamble.h"
#include "runtime/inside/journal/stub_abi.h"
#include "runtime/inside/journal/trace_format.h"
#include "runtime/inside/journal/transaction_format.h"

/* An empty file in a run's folder, on which all who may yet conclude the run share a lock. */
#define PRESENCE_FILE ".presence"

enum {
    /* Every block begins at a multiple of this, whatever the page size of the machine. */
    JOURNAL_BLOCK_BYTES = 4096,
    PROFILE_HEADER_BYTES = JOURNAL_BLOCK_BYTES,
    RING_RECORDS = 512,
    HEAP_FIRST_EXTENT_BYTES = 128 * 1024,
    HEAP_EXTENTS = 15,
};

enum clock_source {
    CLOCK_SOURCE_TSC,
    CLOCK_SOURCE_KERNEL,
};

struct clock_reading {
    uint64_t ticks;
    uint64_t ns; /* CLOCK_MONOTONIC_RAW */
};

/* Measured at start-up, in time units. */
struct probe_costs {
    uint32_t ring_event;   /* between two timestamps in the ring */
    uint32_t direct_event; /* between leaving the slow path and entering it again */
    uint32_t timed_call;   /* all that a call timed through the ring adds, folding included */
    uint32_t counted_call; /* all that an untimed call adds */
    uint32_t point;        /* between the timestamps of two points */
    uint32_t reserved;
};

struct recording_settings {
    uint32_t slowest; /* calls kept for each named function */
    uint32_t trace_mode;
    uint64_t trace_bytes; /* of each thread's flight recorder */
    uint32_t has_points;
    uint32_t has_keys;
    uint32_t reports; /* for snapshots: a bit for each format, as the recording's release counts */
    uint32_t reserved;
    struct counter_list counters;
};

/* What cut the recording short. */
enum recording_fault {
    FAULT_DISK_FULL = 1,
    FAULT_FILE_SIZE = 2,
    FAULT_NO_MEMORY = 4,
    FAULT_SANDBOX = 8,
    FAULT_NO_CLOCK = 16,
};

struct profile_header {
    struct preamble preamble;
    uint32_t clock_source;
    struct probe_costs costs;
    struct clock_reading started;
    struct machine machine;
    struct recording_settings settings;
    uint64_t processes; /* struct process_block */
    uint64_t used;      /* end of the last block */
    uint64_t size;      /* a length that the file is known to have */
    uint64_t lost_events;
    uint32_t faults;
    uint32_t resizing; /* held while the file's length changes */
    /* Only in format 1, once nothing wrote any more: `used`, and the CRC-32 of the file to there.
     */
    uint64_t sealed_size;
    uint32_t sealed_crc;
    uint32_t reserved;
    uint32_t is_trace_cut;
    uint32_t started_programs; /* by exec, each of which is to add a file to the run */
    uint64_t reset_at;         /* ticks: what came before is left out */
    char architecture[16];     /* empty in format 1, which is of x86-64 */
    uint32_t programs_at_risk; /* those of started_programs that may be unable to record */
};

_Static_assert(sizeof(struct profile_header) <= PROFILE_HEADER_BYTES, "the header has one block");

enum process_state {
    PROCESS_RUNNING,
    PROCESS_EXITED,
    PROCESS_REPLACED, /* by exec */
};

struct process_block {
    uint64_t next;
    uint64_t catalogs;  /* struct catalog; a forked child shares its parent's tail of the list */
    uint64_t recorders; /* struct recorder_block */
    uint64_t category_texts; /* struct category_text[CATEGORY_TEXT_SLOTS] */
    struct clock_reading latest;
    uint64_t started_ns;
    int32_t pid;
    int32_t parent_pid;
    uint32_t state;
    uint32_t unplanned_modules; /* loaded later, when the helper could not run */
    char command[64];
    /* From the end of start-up to its own end, if that was seen. They include the probes' counts.
     */
    struct counter_value counters[COUNTER_LIMIT];
    uint32_t has_counters;
    uint32_t fate; /* noted by a reader while `state` is PROCESS_RUNNING */
};

/* A module's place in memory. These lie many to a page. */
struct mapping {
    uint64_t next; /* the one loaded before it */
    uint64_t catalog;
    uint64_t base;
    uint64_t size;
};

/* The thread maps only the slots. */
struct counter_bank {
    struct counter_slot slots[COUNTER_BANK_SLOTS];
    uint64_t calls_at_reset[COUNTER_BANK_SLOTS];
};

/* One thread's recording. A recorder whose thread has ended may be handed to a new one. */
struct recorder_block {
    uint64_t next;
    uint64_t sequence; /* odd during a fold */
    int32_t tid;
    uint32_t threads; /* that have used it; 0 if it serves signal handlers that interrupt a fold */
    char name[16];
    uint64_t seen_at;      /* ticks, if its thread was still there when the process ended */
    uint64_t trace;        /* struct trace_chunk */
    uint64_t point_chunks; /* struct point_chunk, if it is a joiner */
    uint64_t extents[HEAP_EXTENTS]; /* end to end, they are the heap of `fold` */
    uint64_t banks[COUNTER_BANKS];  /* struct counter_bank */
    /* Up to its latest event, without what the probes caused, which is in `probes_counts`. */
    struct counter_value counters[COUNTER_LIMIT];
    uint64_t probes_counts[COUNTER_LIMIT];
    uint64_t open_threads; /* whose end was not seen, so that `counters` are lower bounds */
    struct fold_state fold;
    _Alignas(64) struct record ring[RING_RECORDS]; /* folding a record zeroes its site */
};

/* Extent 0 and 1 have the first size, and each later one doubles the heap. */
static inline uint32_t heap_extent_start(uint32_t extent)
{
    return extent == 0 ? 0 : (uint32_t)HEAP_FIRST_EXTENT_BYTES << (extent - 1);
}

static inline uint32_t heap_extent_size(uint32_t extent)
{
    return heap_extent_start(extent + 1) - heap_extent_start(extent);
}

#endif
