/* Function names: demangling them, making them safe to print, and finding near misses. */
#ifndef RUNTIME_SUPPORT_NAMES_H
#define RUNTIME_SUPPORT_NAMES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

bool name_is_mangled(const char *symbol);

/* C++ or Rust. The caller frees it. NULL if the symbol is not mangled. */
char *name_demangle(const char *symbol, bool with_parameters);

/* What reports call a function without a symbol. It is a selector too. The caller frees it. */
char *name_of_address(uint64_t address, const char *module);

/* Two digits a byte, as a build id is written. The caller frees it. */
char *name_in_hex(const void *bytes, size_t size);

/* A copy that is valid UTF-8 without control characters: other bytes become \xNN. */
char *name_printable(const char *text);
/* The same, but line ends and tabs stay as they are. */
char *name_printable_lines(const char *text);

/* How many bytes of it fit in `limit` without cutting a UTF-8 character, for "%.*s". */
int name_fitting_length(const char *text, int limit);

/* Keeps the candidate that is fewest edits from `wanted`, ignoring letter case. */
struct nearest {
    const char *wanted;
    char *best; /* the caller frees it */
    uint32_t distance;
};

void nearest_offer(struct nearest *nearest, const char *candidate);

#endif
