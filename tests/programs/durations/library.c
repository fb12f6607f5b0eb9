#include "spin.h"

long library_spin(long ns)
{
    return spin_for(ns);
}
