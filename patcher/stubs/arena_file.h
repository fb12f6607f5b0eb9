/* Wraps an arena of stubs as a small ELF file, which is what debuggers and unwinders can read. */
#ifndef PATCHER_STUBS_ARENA_FILE_H
#define PATCHER_STUBS_ARENA_FILE_H

#include "patcher/stubs/unwind_info.h"

/* Leaves room for the headers. Returns where the code starts. */
uint32_t arena_file_begin(struct stubs *stubs, int32_t tls_offset);

/* If the module's stubs are more than a stub_row can address, drops them and refuses its functions.
 */
void arena_file_check_size(struct stubs *stubs, struct module *module);

/* Adds the unwind information and fills in the headers. */
struct unwind_info arena_file_end(struct stubs *stubs, uint32_t code_start);

#endif
