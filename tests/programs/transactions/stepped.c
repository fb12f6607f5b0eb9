/* A handler passes points after the first instruction of a point, then after the second, and so on.
 * Each attempt has a process of its own, in which the point comes near the end of the second chunk.
 * The queue then turns back to the first, which lies at a higher address. */
#include "../counted.h"
#include "../signals/stepping.h"
#include "runtime/inside/journal/transaction_format.h"

#include <sys/wait.h>
#include <ucontext.h>

enum {
    STEPS_THROUGH_A_POINT = 32,
    POINTS_IN_TWO_CHUNKS = 2 * (POINT_CHUNK_RECORDS - 1), /* each turn adds a notice */
    MARGIN = 1,
    TRAP_FLAG = 0x100,
};

#define POINT(name)                                                                                \
    COUNTED static void name(long key)                                                             \
    {                                                                                              \
        __asm__ volatile("" : : "r"(key));                                                         \
    }

POINT(begin)
POINT(middle)
POINT(end)

static volatile long steps_left;

static void on_step(int number, siginfo_t *about, void *context)
{
    (void)about;
    if (--steps_left)
        return;
    ((ucontext_t *)context)->uc_mcontext.gregs[REG_EFL] &= ~TRAP_FLAG;
    begin(-number);
    end(-number);
}

static void attempt(long earlier_points, long step)
{
    for (long key = 0; key < earlier_points / 2; key++) {
        begin(key);
        if (key == 0 && earlier_points % 2)
            middle(key);
        end(key);
    }
    steps_left = step;
    start_stepping();
    begin(earlier_points);
    stop_stepping();
    end(earlier_points);
    printf("%ld\n", earlier_points / 2 + 1 + (steps_left == 0));
    exit(0);
}

/* Prints the number of each process's transactions. */
int main(void)
{
    sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = on_step, .sa_flags = SA_SIGINFO}, NULL);
    for (long step = 1; step <= STEPS_THROUGH_A_POINT; step++) {
        for (long more = -MARGIN; more <= MARGIN; more++) {
            int status = -1;
            if (fork() == 0)
                attempt(POINTS_IN_TWO_CHUNKS + more, step);
            REQUIRE(wait(&status) > 0 && status == 0);
        }
    }
    return 0;
}
