/* Calls libc through the PLT, by calls and by tail jumps. */
#include "../counted.h"

COUNTED static long parse(const char *text)
{
    COUNT();
    return strtol(text, NULL, 10);
}

COUNTED static const char *find(const char *name)
{
    COUNT();
    return getenv(name);
}

int main(void)
{
    long sum = 0;
    for (int i = 0; i < 100; i++)
        sum += parse("17") + strtol("1", NULL, i % 8 + 2) + (find("PATH") != NULL);
    printf("%ld %lx\n", sum, scramble_times(3));
    print_calls();
    return 0;
}
