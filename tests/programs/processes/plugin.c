/* A library for dlopen. -DVARIANT gives another with different code at the same addresses. */
#include "../counted.h"

#ifdef VARIANT
COUNTED static long variant_step(long value)
{
    COUNT();
    return value % 3 ? value * 5 : (long)(scramble(value) >> 40);
}
#define STEP variant_step
#else
COUNTED static long plugin_step(long value)
{
    COUNT();
    return value + 1;
}
#define STEP plugin_step
#endif

COUNTED long plugin_work(long steps)
{
    COUNT();
    long sum = 0;
    for (long i = 0; i < steps; i++)
        sum += STEP(i);
    return sum;
}

__attribute__((constructor)) COUNTED static void plugin_construct(void)
{
    COUNT();
    STEP(0);
}

__attribute__((destructor)) COUNTED static void plugin_destruct(void)
{
    COUNT();
    STEP(0);
    print_calls();
}
