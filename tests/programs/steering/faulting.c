/* At each line of input it faults in the middle of the bytes that a probe covers, and its handler
 * waits for another line before it lets the instruction run again. */
#include "../counted.h"

#include <sys/mman.h>

enum {
    PAGE_BYTES = 4096
};

static int *page;

int load(const int *address);
__asm__(".text\n"
        ".globl load\n"
        ".type load, @function\n"
        "load:\n"
        ".cfi_startproc\n"
        "    xor %eax, %eax\n"
        "    add (%rdi), %eax\n"
        "    inc %eax\n"
        "    add $0x1000, %eax\n"
        "    ret\n"
        ".cfi_endproc\n"
        ".size load, . - load\n");

static bool await_line(void)
{
    char line[64];
    const int length = snprintf(line, sizeof line, "done %d\n", getpid());
    return write(STDOUT_FILENO, line, (size_t)length) > 0 &&
           read(STDIN_FILENO, line, sizeof line) > 0;
}

static void on_fault(int number)
{
    static volatile sig_atomic_t faults;
    REQUIRE(number == SIGSEGV && ++faults < 10 && await_line());
    mprotect(page, PAGE_BYTES, PROT_READ);
}

int main(int argc, char **argv)
{
    static char alternate[64 * 1024];
    REQUIRE(argc == 2);
    REQUIRE(sigaltstack(&(stack_t){.ss_sp = alternate, .ss_size = sizeof alternate}, NULL) == 0);
    handle_signal(SIGSEGV, on_fault,
                  strcmp(argv[1], "alternate") == 0 ? SA_ONSTACK | SA_NODEFER : 0);
    page = mmap(NULL, PAGE_BYTES, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    while (await_line())
        REQUIRE(mprotect(page, PAGE_BYTES, PROT_NONE) == 0 && load(page) == 0x1001);
}
