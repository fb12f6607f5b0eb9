/* A function that is hot and short, and then spends a long time in its own body. */
#include "../counted.h"

COUNTED static void changeable(long steps)
{
    COUNT();
    REPEAT(steps, (void)0);
}

COUNTED static void occasional(void)
{
    COUNT();
}

int main(void)
{
    REPEAT(5000000, changeable(0));
    REPEAT(100, occasional());
    REPEAT(1500, changeable(300000));
    print_calls();
    return 0;
}
