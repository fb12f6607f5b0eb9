/* As a library: a constructor that calls a function, and leaves a thread running. */
#include "../counted.h"

static void *idle(void *unused)
{
    pause();
    return unused;
}

__attribute__((constructor)) static void construct(void)
{
    printf("%lx\n", scramble_times(7));
    start_thread_on(idle, NULL);
    print_calls();
}
