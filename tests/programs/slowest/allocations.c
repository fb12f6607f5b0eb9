/* Callers that allocate known amounts. */
#include "../counted.h"

static void *volatile block;

COUNTED static void many_small(void)
{
    block = malloc(24);
    free(block);
}

COUNTED static void few_large(void)
{
    block = malloc(100000);
    free(block);
    block = calloc(1000, 12);
    free(block);
}

COUNTED static int give(int result)
{
    return result;
}

int main(void)
{
    REPEAT(100000, many_small());
    REPEAT(300, few_large());
    for (volatile int result = -5; result <= 5; result++)
        block = (void *)(long)give(result);
    return 0;
}
