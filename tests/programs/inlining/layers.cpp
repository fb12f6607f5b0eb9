#include "layers.c"
