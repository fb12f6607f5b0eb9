/* What the benchmark's programs share. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* Always inlined, so that a glob does not probe the stopwatch. */
static inline __attribute__((always_inline)) long now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000L + now.tv_nsec;
}

static inline void require(int condition, const char *message)
{
    if (!condition) {
        fprintf(stderr, "%s\n", message);
        exit(2);
    }
}

/* getrusage() would include the memory of the parent from before exec. */
static inline long peak_resident_kib(void)
{
    static const char field[] = "VmHWM:";
    FILE *status = fopen("/proc/self/status", "r");
    require(status != NULL, "cannot open /proc/self/status");
    char line[256];
    long kib = 0;
    while (fgets(line, sizeof line, status)) {
        if (strncmp(line, field, strlen(field)) == 0)
            kib = strtol(line + strlen(field), NULL, 10);
    }
    fclose(status);
    return kib;
}

/* The function under test, in tick.c. */
unsigned long tick(unsigned long value);
