/* Performance counters in the profiled program.
 *
 * Like its clock, a thread's counters stand still while it is in the slow path: they are read on
 * the way in and on the way out. A process's totals come from a group of their own, but
 * those of hardware events are the sum of its threads' groups. */
#ifndef RUNTIME_INSIDE_RECORD_COUNTING_H
#define RUNTIME_INSIDE_RECORD_COUNTING_H

#include "runtime/inside/counting/group.h"

struct lane;
struct process;

struct thread_counters {
    struct counter_group group;
    struct counter_value latest[COUNTER_LIMIT];
    uint64_t reading_costs[COUNTER_LIMIT]; /* what reading itself adds between two readings */
    uint32_t unknown_costs; /* a bit for each counter that has not run for long enough to tell */
    uint64_t whole_since[COUNTER_LIMIT]; /* the stamp after each one's latest wait for its turn */
    bool is_held; /* against the closing of `group` while another thread reads it */
    struct counter_value closed[COUNTER_LIMIT]; /* hardware events of the lane's earlier threads */
};

/* Nothing is counted before this, in a program or in a forked child. A later call is for a thread
 * that has just begun. */
void counting_begin_process(struct process *process);
/* At its end: stores the totals and, with or without counters, the load that it met. */
void counting_read_process(struct process *process);
/* Closes the process's own counters. Those of its threads go on. */
void counting_end_process(void);

/* The lane must be held, by its own thread. */
void counting_suspend(struct lane *lane);
void counting_resume(struct lane *lane);

/* For a lane whose thread has ended. */
void counting_close(struct lane *lane);

#endif
