/* An IFUNC's symbol points at its resolver, which is not the function that a user means. */
#include "../counted.h"

#include <wchar.h>

static COUNTED void blend_quickly(void)
{
    COUNT();
}

static __attribute__((used)) void (*choose_blend(void))(void)
{
    return blend_quickly;
}

void blend(void) __attribute__((ifunc("choose_blend")));

int main(void)
{
    size_t (*volatile from_libc)(const wchar_t *, size_t) = wcsnlen;
    REPEAT(11, blend());
    REPEAT(12, from_libc(L"text", 4));
    return 0;
}
