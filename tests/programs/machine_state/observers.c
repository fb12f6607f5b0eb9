/* State that compiled code can observe across a call. */
#include "../counted.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <stdarg.h>

/* Enough calls to fill a ring many times. */
enum {
    ROUNDS = 50000
};

COUNTED static int exchange_errno(int value)
{
    COUNT();
    int before = errno;
    errno = value;
    return before;
}

/* A thread's first call also sets up its recording. */
static void *pass_errno_along(void *unused)
{
    errno = 1000;
    for (int i = 1000; i < 1000 + ROUNDS; i++) {
        REQUIRE(exchange_errno(i + 1) == i);
        REQUIRE(errno == i + 1);
    }
    return unused;
}

SCENARIO(errno_values)
{
    printf("errno at start %d\n", errno);
    pass_errno_along(NULL);
    join_thread(start_thread_on(pass_errno_along, NULL));
}

static void print_code_address(const void *address)
{
    Dl_info info;
    REQUIRE(dladdr(address, &info));
    printf("%s+%#tx\n", basename(info.dli_fname), (const char *)address - (char *)info.dli_fbase);
}

COUNTED static int print_backtrace(const void *left, const void *right)
{
    COUNT();
    void *frames[64];
    int count = backtrace(frames, LENGTH(frames));
    REQUIRE(count > 4);
    for (int i = 0; i < count; i++)
        print_code_address(frames[i]);
    return *(const int *)left - *(const int *)right;
}

COUNTED static void sort_at_depth(int depth)
{
    COUNT();
    int values[] = {2, 1};
    if (depth)
        sort_at_depth(depth - 1);
    else
        qsort(values, LENGTH(values), sizeof values[0], print_backtrace);
    KEEP_FRAME();
}

SCENARIO(backtrace)
{
    sort_at_depth(3);
}

COUNTED static void *own_return_address(void)
{
    COUNT();
    return __builtin_return_address(0);
}

COUNTED static void *return_address_after_tail_call(void)
{
    COUNT();
    return own_return_address();
}

SCENARIO(return_address)
{
    print_code_address(own_return_address());
    print_code_address(return_address_after_tail_call());
    print_code_address(__builtin_return_address(0));
}

/* Not COUNTED: gcc is to see which registers this leaves alone, and keep values in them. */
__attribute__((noinline, used)) static unsigned long uses_few_registers(unsigned long value)
{
    COUNT();
    return value * 3 + 1;
}

SCENARIO(caller_saved_registers)
{
    unsigned long a = 1, b = 2, c = 3, d = 4, e = 5, f = 6, g = 7, h = 8, j = 9, k = 10, m = 11;
    double x = 0.5, y = 1.5;
    for (int i = 0; i < ROUNDS; i++) {
        a += uses_few_registers(m);
        b ^= a, c += b, d ^= c, e += d, f ^= e, g += f, h ^= g, j += h, k ^= j, m += k;
        x += (double)(m & 7), y += x;
    }
    printf("%lx %a %a\n", a ^ b ^ c ^ d ^ e ^ f ^ g ^ h ^ j ^ k ^ m, x, y);
}

/* The number of vector arguments arrives in al, and the result leaves on the x87 stack. */
COUNTED static long double sum_variadic(int count, ...)
{
    COUNT();
    va_list arguments;
    va_start(arguments, count);
    long double sum = 0;
    for (int i = 0; i < count; i++)
        sum += va_arg(arguments, double);
    va_end(arguments);
    return sum / 3;
}

SCENARIO(floating_point_arguments)
{
    long double sum = 0;
    for (int i = 0; i < ROUNDS; i++)
        sum += sum_variadic(10, i * 0.1, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0, i * 0.3);
    printf("%La\n", sum);
}

SCENARIO_MAIN()
