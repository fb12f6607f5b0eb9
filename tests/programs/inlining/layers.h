/* Two layers of inlined functions, in another file than their caller. */
#include <stddef.h>

#define INLINED static inline __attribute__((always_inline))

void leaf(void);

INLINED void inner(volatile char *page)
{
    *page = 1; /* line of the fault */
    leaf();    /* line of inner */
    *page = 2;
}

INLINED void middle(volatile char *page)
{
    inner(page); /* line of middle */
    *page = 3;
}
