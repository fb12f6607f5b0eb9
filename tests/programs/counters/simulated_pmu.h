/* How a program tells simulated_pmu what its thread does: by perf_event_open with no event. */
#ifndef TESTS_PROGRAMS_COUNTERS_SIMULATED_PMU_H
#define TESTS_PROGRAMS_COUNTERS_SIMULATED_PMU_H

enum pmu_request {
    PMU_EXECUTE,      /* that many of every event */
    PMU_SET_WAITING,  /* whether the events are off their counters */
    PMU_MOVE_TO_CORE, /* 0 for a large core, and 1 for a small one */
    PMU_KEEP_RUNNING, /* the thread's counts stay in registers, until its events are displaced */
};

#endif
