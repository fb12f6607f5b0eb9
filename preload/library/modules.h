/* Keeps the patched modules in step with the loader's list. */
#ifndef PRELOAD_LIBRARY_MODULES_H
#define PRELOAD_LIBRARY_MODULES_H

#include "preload/library/hooks.h"
#include "preload/library/interface/control.h"

/* Newest first. Safe to walk from any thread. */
const struct loaded_module *modules_first(void);

/* The path that this library was loaded by. NULL if the C library is not known. */
const char *modules_own_path(void);

/* Asks the helper to start the run and to plan every module that is loaded. */
const struct message *modules_plan_first(const char *program_path);
/* Patches what the reply has planned. */
void modules_apply(const struct message *reply);

/* For an attach: lists what is loaded, and forgets all of an earlier recording but the variants. */
void modules_begin_again(const char *program_path);
/* Whether the loader's list is whole. */
bool modules_are_settled(void);
/* If it is, lists what has been loaded unseen, and patches nothing. */
bool modules_refresh(void);

hook_function modules_on_change;

#endif
