/* One thread makes calls until its input ends. */
#include "../counted.h"

#include <poll.h>

int main(void)
{
    printf("done %d\n", getpid());
    fflush(stdout);
    while (poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, 0) <= 0)
        scramble_times(10000);
}
