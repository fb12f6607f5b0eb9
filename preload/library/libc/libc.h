/* What libprobe.so needs to know of the program's C library and its loader. One libprobe.so serves
 * them all, so each has a file that fills a struct libc, and its hooks in hook_list.h. */
#ifndef PRELOAD_LIBRARY_LIBC_LIBC_H
#define PRELOAD_LIBRARY_LIBC_LIBC_H

#include <stdbool.h>
#include <stdint.h>

enum loader_state {
    LOADER_ADDING,
    LOADER_REMOVING,
    LOADER_SETTLED, /* its list is whole */
};

/* An entry of the loader's list. */
struct listed_module {
    const void *link; /* the loader's own record of it */
    const char *path;
    uintptr_t bias;
    uintptr_t dynamic; /* the address of its dynamic section */
    bool is_program;   /* the list has no path for that */
};

/* The code that an unwinder has asked about. */
struct found_code {
    uintptr_t start;
    uintptr_t end;
    const void *link;
    const uint8_t *unwind_index;
};

struct libc {
    bool (*is_in_use)(void);
    enum loader_state (*loader_state)(void);
    /* Begin with zeros. Returns false after the last. */
    bool (*next_module)(struct listed_module *module);
    /* Whether constructors may have run before libprobe.so's. */
    bool (*has_lost_first_place)(void);
    int (*stream_descriptor)(const void *stream);
    /* Fills in the result of the function that unwinders_on_find_object() hooks. */
    void (*answer_unwinder)(void *result, const struct found_code *found);
};

extern const struct libc libc_glibc __attribute__((visibility("hidden")));

/* NULL if it is none that is known. */
const struct libc *libc_in_use(void);

/* libprobe.so's constructor, which a C library's file may have to call ahead of the loader. A
 * second call does nothing. */
void start_program(int argc, char **argv, char **environment);

#endif
