/* Calls functions of its own, of a library, of libc and of a plugin that it loads later.
 *
 * Usage: orchard [PLUGIN] */
#include "../counted.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

void basket_fill(void);

COUNTED void apple_red(void)
{
    COUNT();
}

COUNTED void apple_green(void)
{
    COUNT();
}

COUNTED void pear(void)
{
    COUNT();
}

/* The library has a function of this name too. */
static COUNTED void weigh(void)
{
    COUNT();
}

static int use_plugin(const char *path)
{
    void *plugin = dlopen(path, RTLD_NOW);
    if (!plugin)
        return 1;
    void (*press_juice)(void) = (void (*)(void))dlsym(plugin, "press_juice");
    REPEAT(18, press_juice());
    return 0;
}

int main(int argc, char **argv)
{
    long (*volatile from_libc)(const char *) = a64l;
    REPEAT(11, apple_red());
    REPEAT(12, apple_green());
    REPEAT(13, pear());
    REPEAT(14, weigh());
    REPEAT(15, basket_fill());
    REPEAT(17, from_libc("a"));
    puts("picked");
    return argc > 1 ? use_plugin(argv[1]) : 0;
}
