/* Both of Rust's manglings, without needing rustc. */
#include "../counted.h"

void legacy(void) __asm__("_ZN5shelf5Table3get17h9f3c51d27ab8e046E");
void version0(void) __asm__("_RNvNtCs1234_5shelf5index4find");

COUNTED void legacy(void)
{
    COUNT();
}

COUNTED void version0(void)
{
    COUNT();
}

int main(void)
{
    REPEAT(11, legacy());
    REPEAT(12, version0());
    return 0;
}
