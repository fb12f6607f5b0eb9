/* About a nanosecond of work, in a file of its own so that every call is a real one. */
#include "bench.h"

unsigned long tick(unsigned long value)
{
    return (value ^ 0x5bd1e995) * 3 + 1;
}
