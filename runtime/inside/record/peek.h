/* Copies the program's strings and stacks into a fold. No address can make it fault. */
#ifndef RUNTIME_INSIDE_RECORD_PEEK_H
#define RUNTIME_INSIDE_RECORD_PEEK_H

#include "runtime/inside/fold/fold.h"

/* `stack_top` is above every frame of the first thread. */
void peek_begin(uintptr_t stack_top);

/* Finds out, while that is cheap, whether an inherited seccomp filter allows peeking. */
void peek_prepare(void);
void peek_forbid(void);

/* Returns how many bytes could be read. */
size_t peek_bytes(void *to, uintptr_t from, size_t size);

/* The word at the address, or VALUE_UNREADABLE. */
uint64_t peek_word(uintptr_t address);

/* The same, but cheaper on the stack that `known` is in, where it lies above that. */
uint64_t peek_stack_word(uintptr_t known, uintptr_t address);

/* Sets a value of the innermost call to the string at `address`. */
void peek_text(struct fold *fold, uint32_t stack, uint32_t value, uintptr_t address);

/* Copies the stack of the live event, into `old` if that is large enough. Returns where it is. */
heap_ref peek_stack(struct fold *fold, heap_ref old);

#endif
