/* Makes the programs that this process starts join its run. The variable that tells them is added
 * at the moment of exec, so the process's own environment never changes. */
#ifndef PRELOAD_LIBRARY_EXEC_H
#define PRELOAD_LIBRARY_EXEC_H

#include "preload/library/hooks.h"

/* Both strings must stay valid. */
void exec_begin(const char *join_setting, const char *library_name);

hook_function exec_on_execve;
hook_function exec_on_execveat;

#endif
