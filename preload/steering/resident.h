/* A copy of what libprobe.so knows in another process. */
#ifndef PRELOAD_STEERING_RESIDENT_H
#define PRELOAD_STEERING_RESIDENT_H

#include "preload/library/interface/control.h"
#include "preload/steering/remote.h"

/* Of the memory file that an attach maps the library from. */
#define INJECTED_NAME "libprobe.so"

/* The parts of an image that say where its patches and copies are. */
struct layout {
    struct image header;
    struct code_range *ranges;
    struct range_check *checks;
    struct patch *patches;
    struct stub_row *rows;
};

struct resident_variant {
    uintptr_t address;
    uintptr_t image;
    uintptr_t arena;
    struct layout layout; /* only its header, until resident_layout() is asked */
};

struct resident_module {
    uintptr_t address;
    struct loaded_module record;
    ARRAY_OF(struct resident_variant) variants;
};

struct resident {
    struct remote remote;
    uintptr_t address;      /* of its struct control; 0 if the library is not there */
    bool was_injected;      /* by some attach, even if that copy is of no more use */
    struct control control; /* zeros without a library */
    ARRAY_OF(struct resident_module) modules; /* the loaded ones, in the loader's order */
};

/* Looks for the library in the process, which is open. Returns NULL, or a message to free. */
char *resident_find(struct resident *resident);
void resident_close(struct resident *resident);

/* The same, for a copy of the library whose first page is at `base`. */
char *resident_find_at(struct resident *resident, uintptr_t base, bool is_injected);

void resident_read_control(struct resident *resident);
void resident_read_modules(struct resident *resident);

/* NULL for 0. */
struct resident_variant *resident_variant_at(const struct resident_module *module,
                                             const void *address);
const struct layout *resident_layout(struct resident *resident, struct resident_variant *variant);

/* For an image in this process. It stays the owner of the parts. */
struct layout layout_of_image(struct image *image);

#endif
