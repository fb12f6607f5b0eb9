/* Takes page faults, and calls leaf(), from inlined code. It is C++ too. */
#include "layers.h"

#include <sys/mman.h>

enum {
    PAGES = 200,
    PAGE_BYTES = 4096
};

#ifdef __cplusplus
namespace space
{
#endif
__attribute__((noinline)) void outer(volatile char *page)
{
    middle(page); /* line of outer */
    *page = 4;
}
#ifdef __cplusplus
}
using space::outer;
#endif

__attribute__((noinline)) void leaf(void)
{
    for (volatile int i = 0; i < 100;)
        i = i + 1;
}

int main(void)
{
    char *pages = (char *)mmap(NULL, (size_t)PAGES * PAGE_BYTES, PROT_READ | PROT_WRITE,
                               MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (size_t i = 0; i < PAGES; i++)
        outer(pages + i * PAGE_BYTES); /* line of main */
    return 0;
}
