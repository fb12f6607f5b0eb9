/* Performance counters in the profiled program.
 *
 * Like its clock, a thread's counters stand still while it is in the slow path: they are sampled on
 * the way in and on the way out. Whole-process totals come from a group of their own. */
#ifndef RUNTIME_RECORDING_COUNTING_H
#define RUNTIME_RECORDING_COUNTING_H

#include "runtime/counters/group.h"

struct lane;
struct process;

struct thread_counters {
    struct counter_group group;
    struct counter_value latest[COUNTER_LIMIT];
    uint64_t sample_costs[COUNTER_LIMIT]; /* what sampling itself adds between two samples */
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
