/* Growable arrays for the `probe` command. Running out of memory ends it, as xmalloc() does. */
#ifndef RUNTIME_SUPPORT_ARRAY_H
#define RUNTIME_SUPPORT_ARRAY_H

#include <libiberty/libiberty.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#define COUNT_OF(fixed) (sizeof(fixed) / sizeof((fixed)[0]))

#define ARRAY_OF(type)                                                                             \
    struct {                                                                                       \
        type *items; /* NOLINT(bugprone-macro-parentheses): a type */                              \
        uint32_t count;                                                                            \
        uint32_t capacity;                                                                         \
    }

#define ARRAY_ITEM_SIZE(array) sizeof(__typeof__(*(array).items))

/* Adds `extra` uninitialised items, and yields the first of them. */
#define ARRAY_EXTEND(array, extra)                                                                 \
    ((array).items = array_reserve((array).items, &(array).capacity,                               \
                                   (size_t)(array).count + (extra), ARRAY_ITEM_SIZE(array)),       \
     (array).count += (extra), (array).items + (array).count - (extra))

#define ARRAY_PUSH(array, ...) (void)(*ARRAY_EXTEND(array, 1) = (__VA_ARGS__))

#define ARRAY_SORT(array, compare)                                                                 \
    ((array).count ? qsort((array).items, (array).count, ARRAY_ITEM_SIZE(array), compare) : (void)0)

/* NOLINTBEGIN(bugprone-macro-parentheses): `item` is declared here */
#define ARRAY_EACH(item, array)                                                                    \
    for (__typeof__(*(array).items) *item = (array).items;                                         \
         (array).count && item < (array).items + (array).count; item++)
/* NOLINTEND(bugprone-macro-parentheses) */

#define COMPARE(left, right) (((left) > (right)) - ((left) < (right)))

typedef ARRAY_OF(uint8_t) byte_array;
typedef ARRAY_OF(uint32_t) address_array;
typedef ARRAY_OF(char *) string_array;

static inline void *array_reserve(void *items, uint32_t *capacity, size_t count, size_t item_size)
{
    if (items && count <= *capacity)
        return items;
    if (count > UINT32_MAX / 2)
        xmalloc_failed(count * item_size);
    *capacity = (uint32_t)(count < 8 ? 16 : 2 * count);
    return xrealloc(items, *capacity * item_size);
}

/* Appends at a multiple of `alignment`, and returns that offset. NULL `data` appends zeros. */
uint32_t bytes_append(byte_array *bytes, const void *data, size_t size, uint32_t alignment);

/* A stable sort by a uint32_t member, several times as fast as qsort() on symbol tables. */
#define ARRAY_SORT_BY(array, member)                                                               \
    array_sort_by((array).items, (array).count, ARRAY_ITEM_SIZE(array),                            \
                  offsetof(__typeof__(*(array).items), member))
void array_sort_by(void *items, uint32_t count, size_t item_size, size_t key_offset);

void strings_free(string_array *strings);

#endif
