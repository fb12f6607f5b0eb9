#include <limits.h>
#include <stdio.h>

long delicate(long a, long b);

int main(void)
{
    unsigned long sum = 0;
    for (long i = 0; i < 2000; i++)
        sum = sum * 31 + (unsigned long)delicate(i % 7 ? i % 5 : LONG_MIN, i % 3);
    printf("%lu\n", sum);
    return 0;
}
