/* known [denied COMMAND...] | [faults|switches|migrations|milliseconds|rounds] COUNT
 *
 * Causes COUNT events three times: in the main thread, in another, and in a child. */
#include "../counted.h"
#include "causes.h"
#include "filter.h"

#include <sched.h>

static const char *kind;
static size_t amount;

static void cause_migrations(void)
{
    cpu_set_t allowed;
    REQUIRE(sched_getaffinity(0, sizeof allowed, &allowed) == 0);
    if (CPU_COUNT(&allowed) < 2)
        unsupported("there is only one CPU");
    for (size_t done = 0, cpu = 0; done < amount; cpu = (cpu + 1) % CPU_SETSIZE) {
        if (!CPU_ISSET(cpu, &allowed) || (int)cpu == sched_getcpu())
            continue;
        cpu_set_t one;
        CPU_ZERO(&one);
        CPU_SET(cpu, &one);
        REQUIRE(sched_setaffinity(0, sizeof one, &one) == 0);
        done++;
    }
    REQUIRE(sched_setaffinity(0, sizeof allowed, &allowed) == 0);
}

static void *cause(void *unused)
{
    if (strcmp(kind, "faults") == 0)
        cause_faults(amount);
    else if (strcmp(kind, "switches") == 0)
        cause_switches(amount);
    else if (strcmp(kind, "migrations") == 0)
        cause_migrations();
    else if (strcmp(kind, "milliseconds") == 0)
        cause_user_time(amount * 1000000);
    else
        cause_rounds(amount);
    return unused;
}

int main(int argc, char **argv)
{
    REQUIRE(argc >= 3);
    if (strcmp(argv[1], "denied") == 0) {
        REQUIRE(filter_perf_event_open(SECCOMP_RET_ERRNO | EPERM, 0) == 0);
        return execv(argv[2], argv + 2);
    }
    kind = argv[1];
    amount = strtoul(argv[2], NULL, 10);
    closefrom(3);
    cause(NULL);
    join_thread(start_thread_on(cause, NULL));
    const pid_t child = fork();
    if (child == 0)
        _exit(cause(NULL) != NULL);
    wait_for_success(child);
    if (strcmp(kind, "switches") == 0 || strcmp(kind, "migrations") == 0)
        printf("measured switches %ld\n", switches_of(RUSAGE_SELF) + switches_of(RUSAGE_CHILDREN));
    return 0;
}
