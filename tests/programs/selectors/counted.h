/* Functions that the compiler neither inlines nor merges. Within a program each is called a
 * different number of times, so that a count identifies a function that has no name. */
#pragma once

static volatile long sink;

#define COUNTED __attribute__((noinline))
#define WORK() (sink = sink + __LINE__)
#define REPEAT(times, call)                                                                        \
    for (volatile int done = 0; done < (times); done = done + 1)                                   \
    (call)
