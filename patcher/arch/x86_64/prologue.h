/* Reads the size of a function's frame from its prologue. */
#ifndef PATCHER_ARCH_X86_64_PROLOGUE_H
#define PATCHER_ARCH_X86_64_PROLOGUE_H

#include "patcher/code/module.h"

/* How many words lie between its own return address and that of a call that it makes. It is right
 * for most calls of compiled code, and too few after alloca() or with arguments on the stack.
 * 0 if it is not known. */
uint16_t prologue_frame_words(const struct module *module, const struct region *function);

#endif
