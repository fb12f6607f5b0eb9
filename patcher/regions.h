/* Divides a module's code into regions, names them, and refuses those that no plan can make safe.
 */
#ifndef PATCHER_REGIONS_H
#define PATCHER_REGIONS_H

#include "patcher/module.h"

/* From the module's symbols and frames. */
void regions_find(struct module *module);

#endif
