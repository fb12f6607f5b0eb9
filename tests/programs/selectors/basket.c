/* The library that orchard links to. */
#include "../counted.h"

static COUNTED void weigh(void)
{
    COUNT();
}

COUNTED void basket_fill(void)
{
    REPEAT(2, weigh());
}
