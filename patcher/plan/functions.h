/* Puts functions together from regions, and finds the further ones that planning them needs: the
 * targets of their tail jumps, and neighbours that may have to lend them room. */
#ifndef PATCHER_PLAN_FUNCTIONS_H
#define PATCHER_PLAN_FUNCTIONS_H

#include "patcher/plan/plan.h"

/* Decodes the selected regions. Unnamed ones that turn out to be cold parts stop being functions.
 */
void functions_decode_selected(struct module *module);

/* Starts from every function with a style or a hook. Sets is_traced on all parts of those that are
 * to be traced, and STYLE_EXITS on the tail targets that are not selected. */
void functions_gather(struct plan *plan);

#endif
