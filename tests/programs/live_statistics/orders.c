/* Does what each line of its input says, and answers "done".
 *   work N MICROSECONDS   N calls of work(), each that long
 *   busy                  starts a thread that calls tick() until the end
 *   fork                  the rest is done by a child */
#include "../counted.h"

#include <pthread.h>

static volatile long ticks;

COUNTED void tick(void)
{
    ticks++;
}

COUNTED void work(long microseconds)
{
    tick();
    if (microseconds)
        usleep((useconds_t)microseconds);
    tick();
}

static void *keep_ticking(void *unused)
{
    for (;;)
        tick();
    return unused;
}

int main(void)
{
    char line[64];
    while (fgets(line, sizeof line, stdin)) {
        char *rest = line + strcspn(line, " ");
        const long calls = strtol(rest, &rest, 10);
        const long microseconds = strtol(rest, NULL, 10);
        for (long i = 0; i < calls; i++)
            work(microseconds);
        if (strcmp(line, "busy\n") == 0)
            pthread_create(&(pthread_t){0}, NULL, keep_ticking, NULL);
        if (strcmp(line, "fork\n") == 0 && fork())
            return wait(NULL) < 0;
        puts("done");
        fflush(stdout);
    }
    return 0;
}
