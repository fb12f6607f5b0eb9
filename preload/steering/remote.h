/* Another process's memory. Nothing that is read from it is trusted. */
#ifndef PRELOAD_STEERING_REMOTE_H
#define PRELOAD_STEERING_REMOTE_H

#include "runtime/support/procfs.h"

enum remote_lock {
    LOCK_STEERING,   /* during one change */
    LOCK_ATTACHMENT, /* from an attach to its detach */
    LOCK_COUNT,
};

struct remote {
    int32_t pid;
    int memory;
    int locks[LOCK_COUNT];
    bool has_failed; /* some read or write has, most likely because the process is gone */
};

/* Waits for an exec that is under way. Returns NULL, or why the process cannot be traced and the
 * remedy, to free. */
char *remote_open(struct remote *remote, int32_t pid);
void remote_close(struct remote *remote);

/* The same kind of message, for a refusal by ptrace. */
char *remote_explain_refusal(int32_t pid, int32_t thread);

/* Whether the program that was opened has exited, or has been replaced by exec. */
bool remote_is_gone(const struct remote *remote);
/* The same after a failure, which an exec causes a moment before it lets go of the memory. */
bool remote_goes_soon(const struct remote *remote);
char *remote_describe_failure(const struct remote *remote);
/* For a process that a signal has stopped, so that waiting is of no use. */
char *remote_describe_stop(const struct remote *remote, const char *where);

/* Returns false if another command still has the lock after that many seconds. */
bool remote_lock(struct remote *remote, enum remote_lock lock, int seconds);
void remote_unlock(struct remote *remote, enum remote_lock lock);

/* Returns how many bytes there were. This is no failure. */
size_t remote_peek(const struct remote *remote, uintptr_t address, void *data, size_t size);

/* What cannot be read is zeros. The caller frees the copies. */
bool remote_read(struct remote *remote, uintptr_t address, void *data, size_t size);
void *remote_copy(struct remote *remote, uintptr_t address, size_t size);
char *remote_string(struct remote *remote, uintptr_t address);
bool remote_write(struct remote *remote, uintptr_t address, const void *data, size_t size);

#endif
