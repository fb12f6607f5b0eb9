/* Ends this process's recording. */
#ifndef RUNTIME_RECORDING_RECORDING_H
#define RUNTIME_RECORDING_RECORDING_H

#include "runtime/recording/process.h"

/* Notes the time and the threads that are still there, so that their open calls get an end. */
void recording_mark_end(struct process *process, enum process_state state);

/* Takes that back, after an exec that failed. */
void recording_mark_running(struct process *process);

#endif
