/* Calls that the stack pointer has left without a return.
 *
 * An exception or a longjmp looks exactly like a switch to another fiber, so such calls are kept
 * in a bounded table. One whose return does arrive is resumed; the rest stay counted as unwound. */
#ifndef RUNTIME_INSIDE_FOLD_PARKING_H
#define RUNTIME_INSIDE_FOLD_PARKING_H

#include "runtime/inside/fold/fold.h"

/* May displace an older call. */
void parking_add(struct fold *fold, const struct parked_call *call);

/* Removes the call from the table, if it is there. */
bool parking_take(struct fold *fold, uint32_t stack, uint32_t function, struct parked_call *call);

#endif
