/* Reads the names in a PerfSuite event list (ps_hwpc_eventlist) or profile configuration
 * (ps_hwpc_profile). */
#ifndef RUNTIME_COUNTERS_EVENT_LIST_H
#define RUNTIME_COUNTERS_EVENT_LIST_H

#include "runtime/inside/journal/counter.h"
#include "runtime/support/array.h"

struct event_list {
    string_array names;
    uint8_t modes; /* enum counter_modes, from the list's domain */
    /* Of a profile configuration. */
    bool has_timer;     /* its class is itimer or profil, and not a counter's */
    uint64_t threshold; /* events between samples, or 0 */
};

/* Takes UTF-8. Returns NULL, or a problem with its line. The caller frees that and the names. */
char *event_list_parse(struct event_list *list, const char *xml);
char *event_list_parse_profile(struct event_list *list, const char *xml);

#endif
