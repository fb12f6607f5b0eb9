/* A function short enough to be paced, and long enough that its time is well above the noise. */
#include "../counted.h"

COUNTED static void brief(void)
{
    COUNT();
    REPEAT(200, (void)0);
}

COUNTED static void caller(void)
{
    REPEAT(500000, brief());
}

int main(void)
{
    caller();
    print_calls();
    return 0;
}
