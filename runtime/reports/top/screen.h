/* The full-screen display of a view, and its keys. */
#ifndef RUNTIME_REPORTS_TOP_SCREEN_H
#define RUNTIME_REPORTS_TOP_SCREEN_H

#include "runtime/reports/top/view.h"

struct top_screen {
    struct top_view *view;
    uint32_t first_row;
    uint32_t row; /* the selected one */
    uint32_t page_rows;
    /* Once the user has chosen a function, the selection follows it. */
    char *chosen_name;
    uint64_t chosen_address;
    bool is_chosen_absent;
    bool hides_histogram;
    bool is_editing_filter;
    bool is_frozen;
};

/* Fails unless standard input and output are a terminal that can move its cursor. */
bool top_screen_open(struct top_screen *screen, struct top_view *view);
void top_screen_close(struct top_screen *screen);

void top_screen_draw(struct top_screen *screen);

/* Acts on the keys that are waiting, and on a change of size. Returns false to quit. */
bool top_screen_take_keys(struct top_screen *screen);

#endif
