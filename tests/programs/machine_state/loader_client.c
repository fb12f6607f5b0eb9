/* Calls a library whose use of the loader depends on who calls: see loader_library.c. */
#include "../counted.h"

long call_private_plugin(void);

SCENARIO(rtld_next)
{
    printf("%d\n", getpgid(-1));
}

SCENARIO(origin)
{
    printf("%ld\n", call_private_plugin());
}

SCENARIO_MAIN()
