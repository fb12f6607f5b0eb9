/* The end of the process. It is taken at _exit, after every destructor has run and the program's
 * own output has been flushed, so the counts are final and the table comes last. */
#ifndef PRELOAD_LIBRARY_FINISH_H
#define PRELOAD_LIBRARY_FINISH_H

#include "preload/library/hooks.h"

#include <stdbool.h>

void finish_begin(bool is_first_process);

/* The standard error that the process started with, if it is the first and still has it, or -1.
 * Descriptor 2 may by now be one of the program's own files. */
int finish_error_descriptor(void);

/* Has the helper show the table and write the reports. */
void finish_report(void);

hook_function finish_on_closing;
hook_function finish_on_exit;
hook_function finish_on_termination;

#endif
