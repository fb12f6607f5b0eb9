/* Finds the patched function that holds an address. Readers take no lock; the loader's lock
 * serialises the writers. Entries are never freed.
 *
 * The loader says when it is about to unmap modules, but not which. Until it has finished, a module
 * is found only if it is still there. */
#ifndef RUNTIME_INSIDE_RECORD_CODE_MAP_H
#define RUNTIME_INSIDE_RECORD_CODE_MAP_H

#include "runtime/inside/journal/stub_abi.h"

#include <stdbool.h>

struct code_module {
    struct code_module *next;
    uintptr_t base;
    uintptr_t size;          /* 0 while the module is not loaded */
    uint64_t known_since_ns; /* before that, other code may have been at its addresses */
    uintptr_t stubs;
    uintptr_t stubs_size;
    const struct stub_row *rows;
    uint32_t row_count;
    const struct code_range *ranges; /* sorted */
    uint32_t range_count;
    bool is_linked;
};

void code_map_add(struct code_module *module, uintptr_t base, uintptr_t size);
void code_map_remove(struct code_module *module);

/* The first waits for those who hold the code. The second is for when the modules are removed. */
void code_map_begin_unloading(void);
void code_map_end_unloading(void);

/* Keeps every module that is found mapped, for a short while. Returns false, with nothing to
 * release, while some are being unloaded. */
bool code_map_hold(uint32_t *ticket);
void code_map_release(uint32_t ticket);

/* Whether the address has become a module's since that time of clock_kernel_ns(). */
bool code_map_is_newer(uintptr_t address, uint64_t ns);

/* NULL if no patched range holds it. `offset` is set to the distance from the range's start. */
const struct code_range *code_map_find(uintptr_t address, uint32_t *offset);

/* The program's own address for one in a stub, or 0 if it is in a probe. Others are unchanged. */
uintptr_t code_map_origin(uintptr_t address);

/* Each is FUNCTION_ID_NONE if it is not a probed function, or not known. */
struct call_site {
    uint32_t caller;
    uint32_t callee;
    uint32_t frame_words; /* the caller's */
};

/* Any word will do: one that does not follow a call in probed code gives neither. This reads
 * the code, which must be held unless the thread is going to return there. */
struct call_site code_map_call_site(uintptr_t return_address);

#endif
