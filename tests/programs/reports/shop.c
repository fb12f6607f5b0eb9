/* A program whose call tree, threads and processes are known. It prints the ids of its threads and
 * processes, and for each spinning function the nanoseconds that it measured there.
 *
 *   main:   20 x order { parse, query { 3 x lookup } }, 5 x audit { lookup }, ping { pong { ... } }
 *   thread: 7 x query
 *   child:  4 x audit */
#include "../durations/spin.h"

#include <pthread.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#define KEPT __attribute__((noinline))

long library_spin(long ns);

static _Thread_local long lookup_ns;
static volatile long sink;

KEPT void lookup(void)
{
    lookup_ns += spin_for(200000);
}

KEPT void parse(void)
{
    sink = library_spin(50000);
}

KEPT void query(void)
{
    for (volatile int i = 0; i < 3; i++)
        lookup();
}

KEPT void order(void)
{
    parse();
    query();
    sink = 0;
}

KEPT void audit(void)
{
    lookup();
    sink = 0;
}

void ping(int depth);

KEPT void pong(int depth)
{
    sink = spin_for(100000);
    if (depth)
        ping(depth - 1);
    sink = 0;
}

KEPT void ping(int depth)
{
    pong(depth);
    sink = 0;
}

KEPT void *worker(void *unused)
{
    for (volatile int i = 0; i < 7; i++)
        query();
    printf("thread %d %ld\n", gettid(), lookup_ns);
    return unused;
}

int main(void)
{
    if (fork() == 0) {
        for (volatile int i = 0; i < 4; i++)
            audit();
        printf("child %d %ld\n", getpid(), lookup_ns);
        return 0;
    }
    wait(NULL);
    pthread_t thread;
    pthread_create(&thread, NULL, worker, NULL);
    pthread_join(thread, NULL);
    for (volatile int i = 0; i < 20; i++)
        order();
    for (volatile int i = 0; i < 5; i++)
        audit();
    ping(2);
    printf("main %d %ld\n", getpid(), lookup_ns);
    return 0;
}
