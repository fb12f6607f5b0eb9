/* One thread that keeps values in vector registers and the red zone, and checks them for ever.
 * SIGUSR1 ends it. */
#include "../counted.h"

#include <xmmintrin.h>

static volatile sig_atomic_t is_over;

static void on_end(int number)
{
    is_over = number;
}

/* Returns once something has changed, or it is over. */
COUNTED __attribute__((target("avx"))) static bool holds_until_over(void)
{
    long differences = 0;
    __asm__ volatile("vpcmpeqd %%xmm9, %%xmm9, %%xmm9\n"
                     "vinsertf128 $1, %%xmm9, %%ymm9, %%ymm9\n"
                     "mov $0x1234, %%r11\n"
                     "mov %%r11, -120(%%rsp)\n"
                     "1: vmovmskps %%ymm9, %k0\n"
                     "xor $0xff, %0\n"
                     "jnz 2f\n"
                     "mov -120(%%rsp), %0\n"
                     "xor %%r11, %0\n"
                     "jnz 2f\n"
                     "cmpl $0, %1\n"
                     "je 1b\n"
                     "2: vzeroupper"
                     : "=&r"(differences)
                     : "m"(is_over)
                     : "r11", "xmm9", "cc", "memory");
    return !differences;
}

int main(void)
{
    static char alternate[64 * 1024];
    if (!__builtin_cpu_supports("avx"))
        unsupported("this processor has no AVX");
    REQUIRE(sigaltstack(&(stack_t){.ss_sp = alternate, .ss_size = sizeof alternate}, NULL) == 0);
    handle_signal(SIGUSR1, on_end, 0);
    _MM_SET_ROUNDING_MODE(_MM_ROUND_UP);
    printf("done %d\n", getpid());
    fflush(stdout);
    errno = EDOM;
    REQUIRE(holds_until_over() && errno == EDOM && _MM_GET_ROUNDING_MODE() == _MM_ROUND_UP);
    stack_t stack;
    REQUIRE(sigaltstack(NULL, &stack) == 0 && stack.ss_sp == alternate);
}
