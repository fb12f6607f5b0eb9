/* Strings and lasting memory without libc. For start-up and the loader's hook, which are serial. */
#ifndef PRELOAD_LIBRARY_TEXT_H
#define PRELOAD_LIBRARY_TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    HEX_TEXT_BYTES = 17
};

/* Zeroed, and never freed. NULL if there is no memory, also for the functions below. */
void *text_allocate(size_t size);
/* The first `length` bytes of `start`, and then `rest`. */
char *text_join(const char *start, size_t length, const char *rest);
char *text_copy(const char *text);

bool text_starts_with(const char *text, const char *prefix);
bool text_contains(const char *text, const char *part);
const char *text_base_name(const char *path);
const char *text_hex(uint64_t value, char buffer[HEX_TEXT_BYTES]);

#define UNPROBED "the program runs unprobed"

/* One line, unless the descriptor is -1. */
void text_warn(int descriptor, const char *subject, const char *problem, const char *consequence);

#endif
