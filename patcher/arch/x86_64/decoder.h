/* Decodes x86-64 with Capstone, which nothing else sees. */
#ifndef PATCHER_ARCH_X86_64_DECODER_H
#define PATCHER_ARCH_X86_64_DECODER_H

#include "patcher/code/module.h"

/* Fills in the instruction at `address`, whose bytes are given. One that is unknown or runs past
 * `available` comes out as one byte of KIND_INVALID. `worker` is as in parallel_each(). */
void decoder_read(uint32_t worker, const struct binary *binary, const uint8_t *bytes,
                  uint32_t available, uint32_t address, struct instruction *instruction);

/* Decodes a region from end to end, unless that is done already, and checks its gap. */
void decoder_read_region(uint32_t worker, const struct module *module, struct region *region);

#endif
