/* The library that orchard links to. */
#include "counted.h"

static COUNTED void weigh(void)
{
    WORK();
}

COUNTED void basket_fill(void)
{
    REPEAT(2, weigh());
}
