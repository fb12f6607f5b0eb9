/* The beginning and end of a thread's and a process's recording. */
#ifndef RUNTIME_INSIDE_RECORD_RECORDING_H
#define RUNTIME_INSIDE_RECORD_RECORDING_H

#include "runtime/inside/record/process.h"

/* Starts the counters of the calling thread, and of its process if that is new. */
void recording_begin_counting(void);

/* Notes the calling thread's name and counters. Probes may still fire in it afterwards. */
void recording_mark_thread_end(void);

/* Notes the time and the threads that are still there, so that their open calls get an end. */
void recording_mark_end(struct process *process, enum process_state state);

/* Takes that back, after an exec that failed. */
void recording_mark_running(struct process *process);

#endif
