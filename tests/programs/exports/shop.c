/* A known call tree on two threads, with one slow order and names that look like markup.
 * Its argument is the number of orders that each thread serves. */
#include "../counted.h"
#include "../durations/spin.h"

#include <setjmp.h>

enum {
    SLOW_ORDER = 7,
    SLOW_MICROSECONDS = 200000,
};

static long order_count = 20;
static jmp_buf escape;

void wrap(void) __asm__("\"</script><img src=x onerror=window.hacked=1><!--\"");

COUNTED void wrap(void)
{
    spin_for(order_count < 100 ? 200000 : 0);
}

COUNTED void weigh(void)
{
    spin_for(order_count < 100 ? 100000 : 0);
}

COUNTED void fetch(void)
{
    usleep(SLOW_MICROSECONDS);
}

COUNTED void serve(long order, const char *item, long serial)
{
    if (order == SLOW_ORDER && *item && serial)
        fetch();
    weigh();
    weigh();
    wrap();
    KEEP_FRAME();
}

COUNTED void give_up(void)
{
    weigh();
    longjmp(escape, 1);
}

COUNTED void clerk(void)
{
    for (long order = 0; order < order_count; order++)
        serve(100 + order, "pear", 0);
}

/* A thread's name is recorded at its first probed call. */
static void *hire(void *unused)
{
    pthread_setname_np(pthread_self(), "clerk");
    clerk();
    return unused;
}

int main(int argc, char **argv)
{
    if (argc > 1)
        order_count = strtol(argv[1], NULL, 10);
    pthread_t thread;
    pthread_create(&thread, NULL, hire, NULL);
    for (long order = 0; order < order_count; order++)
        serve(order, order == SLOW_ORDER ? "</script><b>quince</b>" : "apple", 9007199254740993);
    pthread_join(thread, NULL);
    if (!setjmp(escape))
        give_up();
    return 0;
}
