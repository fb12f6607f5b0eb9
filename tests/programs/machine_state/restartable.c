/* A restartable sequence, which the kernel protects only while it runs at its own address. */
#include "../counted.h"

#if __has_include(<sys/rseq.h>)
#include <sys/rseq.h>
#include <sys/time.h>

enum {
    ROUNDS = 20
};

/* Waits in a critical section until *signalled is set. Returns 1 if it was restarted, as the
 * signal must make it, and 0 if it got through. An entry probe would cover the first instructions,
 * and an exit probe the last ones and the signature, which looks like padding. */
int wait_in_sequence(void *armed, const void *descriptor, volatile int *signalled);
extern const struct rseq_cs sequence;
__asm__(".pushsection .text\n"
        ".type wait_in_sequence, @function\n"
        "wait_in_sequence:\n"
        "    xor %eax, %eax\n"
        "    mov %rsi, (%rdi)\n"
        "1:  cmpl $0, (%rdx)\n"
        "    je 1b\n"
        "2:  ret\n"
        "    .byte 0x0f, 0x1f, 0x05\n"
        "    .long 0x53053053\n"
        "3:  inc %eax\n"
        "    ret\n"
        ".size wait_in_sequence, . - wait_in_sequence\n"
        "    .fill 32, 1, 0xcc\n"
        ".section __rseq_cs, \"aw\"\n"
        ".balign 32\n"
        "sequence: .quad 0, 1b, 2b - 1b, 3b\n"
        ".popsection");

static volatile int signalled;

/* The kernel has moved the thread to the abort handler by the time that this runs. */
static void on_timer(int number)
{
    (void)number;
    signalled = 1;
}

SCENARIO(interrupted)
{
    if (!__rseq_size)
        unsupported("restartable sequences are not registered");
    struct rseq *area = (struct rseq *)((char *)__builtin_thread_pointer() + __rseq_offset);
    handle_signal(SIGALRM, on_timer, 0);
    const struct itimerval often = {{0, 1000}, {0, 1000}};
    REQUIRE(setitimer(ITIMER_REAL, &often, NULL) == 0);
    int restarts = 0;
    for (int i = 0; i < ROUNDS; i++) {
        signalled = 0;
        restarts += wait_in_sequence(&area->rseq_cs, &sequence, &signalled);
    }
    /* A signal that comes before the sequence is armed lets one round through. */
    REQUIRE(restarts > ROUNDS / 2);
    claim_calls("wait_in_sequence", ROUNDS);
}
#else
SCENARIO(interrupted)
{
    unsupported("this C library does not register restartable sequences");
}
#endif

SCENARIO_MAIN()
