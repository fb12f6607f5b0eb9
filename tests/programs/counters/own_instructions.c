/* Counts the instructions of ROUNDS rounds with a thread's counter group, and prints them. */
#include "causes.h"
#include "runtime/inside/counting/group.h"

#include <stdio.h>

int main(int argc, char **argv)
{
    const struct counter_list list = {.count = 1,
                                      .specs = {{.type = PERF_TYPE_HARDWARE,
                                                 .config = PERF_COUNT_HW_INSTRUCTIONS,
                                                 .modes = COUNTER_USER}}};
    struct counter_group group;
    struct counter_value value;
    counter_group_open(&group, &list, COUNTER_SCOPE_THREAD);
    counter_group_start(&group);
    cause_rounds(strtoul(argv[argc - 1], NULL, 10));
    counter_group_read(&group, &value);
    printf("%lu\n", value.count);
    return value.reason;
}
