/* A function too hot and short to be worth timing on every call. */
#include <stdio.h>

enum {
    CALLS = 5000000
};

static volatile long sink;

__attribute__((noinline)) void hot(void)
{
    sink++;
}

int main(void)
{
    for (int call = 0; call < CALLS; call++)
        hot();
    printf("calls hot %ld\n", sink);
    return 0;
}
