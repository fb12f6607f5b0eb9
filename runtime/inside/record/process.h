/* This process's place in the store. A forked child finds all of it zeroed, and starts its own. */
#ifndef RUNTIME_INSIDE_RECORD_PROCESS_H
#define RUNTIME_INSIDE_RECORD_PROCESS_H

#include "runtime/inside/journal/format.h"

#include <stdbool.h>

struct joiner;
struct lane;

struct process {
    struct process_block *block;
    struct lane *lanes;           /* every lane that a thread has had, newest first */
    struct lane *next_to_try;     /* where the search for the lane of an ended thread goes on */
    struct mapping *next_mapping; /* in a page of the store */
    uint64_t next_mapping_offset;
    struct joiner *joiner; /* that all threads share, if transactions have keys */
    struct category_text *category_texts;
    uint32_t lane_count;
    uint32_t thread_event_count; /* a forked child has none of their mappings */
    bool is_counting;
    bool is_stopped; /* the process is exiting, and its statistics are being read */
};

/* `command` must stay valid. */
bool process_begin(const char *command);

/* Registers a forked child at its first call. NULL if the store has no room for that. */
struct process *process_get(void);

/* NULL in a child that has recorded nothing yet, and in a vfork child. */
struct process *process_own(void);

/* Those of a vfork child's parent too. */
struct lane *process_lanes(void);

/* True in a vfork child, whose memory is that of a process that goes on. */
bool process_is_borrowed(void);

/* Copies a catalog into the store. The copy stays mapped, so that commit faults can be noted. */
struct catalog *process_add_catalog(const struct catalog *catalog, uint64_t *offset);

void process_add_mapping(uint64_t catalog, uintptr_t base, uintptr_t size);
uint64_t process_latest_mapping(void);

bool process_is_named(uint32_t function);

/* Every function id in use is below this. */
uint32_t process_function_count(void);

#endif
