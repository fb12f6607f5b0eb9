/* The .probe file of this process, as shared memory.
 *
 * No descriptor stays open: each block is mapped by cloning the mapping of the header, so recording
 * goes on after the program closes everything, changes folder or drops privileges. Disk space is
 * claimed before a page is used, because a full disk would otherwise raise SIGBUS.
 * After the first failure, which the header records, nothing more is handed out. */
#ifndef RUNTIME_INSIDE_RECORD_STORE_H
#define RUNTIME_INSIDE_RECORD_STORE_H

#include "runtime/inside/journal/format.h"

#include <stdbool.h>
#include <stddef.h>

/* `path` must stay valid, and is only trusted while it leads to `inode`. Returns 0 or -errno. */
int64_t store_open(const char *path, uint64_t inode);
/* The same for a file that is open, and that the process may have no right to open again. */
int64_t store_adopt(int descriptor, const char *path, uint64_t inode);
struct profile_header *store_header(void);
void store_fail(enum recording_fault fault);
bool store_has_failed(void);
void store_count_lost(uint64_t events);

/* Sizes are multiples of the page size. These return 0, NULL or false on failure. */
uint64_t store_allocate(size_t size);
void *store_map(uint64_t offset, size_t size);
/* In a mapping of its own: at `address`, replacing what is there, or anywhere if that is NULL. */
void *store_map_apart(uint64_t offset, size_t size, void *address);
bool store_claim(void *address, size_t size);
/* The last two steps, unless `offset` is 0; and all three. */
void *store_use(uint64_t offset, size_t size);
void *store_block(size_t size, uint64_t *offset);

/* Puts the block at `offset` first in a list that other threads and processes add to. */
void store_link(uint64_t *head, uint64_t *next, uint64_t offset);

/* Lengthens the sparse file now, because the process is about to lose the right to. */
void store_prepare_for_confinement(void);

/* In an errand: makes a file in the folder that still holds the profile. A descriptor or -errno. */
int64_t store_create_beside(const char *name);

/* In an errand: a descriptor of a copy in memory, if the process has lost the right to the file.
 * Otherwise it is negative. */
int64_t store_copy_if_unreachable(void);

/* From now on the recording makes no system call at all, and so gets no more room. */
void store_enter_sandbox(void);
bool store_is_sandboxed(void);

#endif
