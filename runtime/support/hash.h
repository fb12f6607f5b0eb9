/* What uthash lacks. */
#ifndef RUNTIME_SUPPORT_HASH_H
#define RUNTIME_SUPPORT_HASH_H

#include <uthash.h>

/* NOLINTBEGIN(bugprone-macro-parentheses): `item` is declared here */
#define HASH_EACH(item, head) for (__typeof__(*(head)) *item = (head); item; item = item->hh.next)
/* NOLINTEND(bugprone-macro-parentheses) */

/* Empties a table, and frees each of its items. */
#define HASH_FREE_ALL(head)                                                                        \
    do {                                                                                           \
        __typeof__(head) remaining = (head);                                                       \
        HASH_CLEAR(hh, head);                                                                      \
        while (remaining) {                                                                        \
            void *freed = remaining;                                                               \
            remaining = remaining->hh.next;                                                        \
            free(freed);                                                                           \
        }                                                                                          \
    } while (0)

#endif
