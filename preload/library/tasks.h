/* Notices threads and forked children, which may never call a probed function. */
#ifndef PRELOAD_LIBRARY_TASKS_H
#define PRELOAD_LIBRARY_TASKS_H

#include "preload/library/hooks.h"

hook_function tasks_on_thread_start;
hook_function tasks_on_thread_end;
hook_function tasks_on_fork;
hook_function tasks_on_spawn;
hook_function tasks_on_clone;

#endif
