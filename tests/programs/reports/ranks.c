/* An unbalanced MPI job: rank R makes 10 * (R + 1) calls of 1 ms, and prints what it measured. */
#include "../durations/spin.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* As the standard has them, so that the library is enough and its headers are not needed. */
int MPI_Init(int *argc, char ***argv);
int MPI_Finalize(void);

__attribute__((noinline)) long solve(long ns)
{
    return spin_for(ns);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    const char *rank_text = getenv("OMPI_COMM_WORLD_RANK");
    const int rank = rank_text ? (int)strtol(rank_text, NULL, 10) : 0;
    long inside_ns = 0;
    const long start = now_ns();
    for (int i = 0; i < 10 * (rank + 1); i++)
        inside_ns += solve(1000000);
    printf("%d %d %ld %ld\n", rank, getpid(), inside_ns, now_ns() - start);
    MPI_Finalize();
    return 0;
}
