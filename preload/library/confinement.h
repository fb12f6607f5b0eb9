/* Notices the program taking rights away from itself, while something can still be done about it.
 */
#ifndef PRELOAD_LIBRARY_CONFINEMENT_H
#define PRELOAD_LIBRARY_CONFINEMENT_H

#include "preload/library/hooks.h"

#include <stdbool.h>

/* Whether a seccomp filter would kill the program for a system call of ours. From then on none is
 * made: recording goes on in the memory that it has, and `probe report` reads it. */
bool confinement_forbids_system_calls(void);

/* Whether the program may have changed its user, root, namespaces or filters since it began. */
bool confinement_has_changed(void);

hook_function confinement_on_losing_access;
hook_function confinement_on_prctl;
hook_function confinement_on_syscall;

#endif
