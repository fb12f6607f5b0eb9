/* The plugin that orchard loads. */
#include "../counted.h"

COUNTED void press_juice(void)
{
    COUNT();
}
