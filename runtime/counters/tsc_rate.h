/* Measures the TSC's rate, for commands that have no profile to take it from. */
#ifndef RUNTIME_COUNTERS_TSC_RATE_H
#define RUNTIME_COUNTERS_TSC_RATE_H

/* In Hz. It takes a few milliseconds. */
double tsc_rate_measure(void);

#endif
