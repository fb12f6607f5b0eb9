/* An interval as lines of text: a heading, a table and a histogram. */
#ifndef RUNTIME_REPORTS_TOP_VIEW_H
#define RUNTIME_REPORTS_TOP_VIEW_H

#include "runtime/model/interval.h"
#include "runtime/reports/views/listing.h"

enum {
    TOP_SORT_COUNT = 10,
    TOP_FILTER_BYTES = 256,
};

/* In the order of their columns. */
extern const enum sort_key top_sort_keys[TOP_SORT_COUNT];

struct top_view {
    int32_t pid;
    uint32_t processes;
    uint32_t sort; /* an index into top_sort_keys */
    char filter[TOP_FILTER_BYTES];
    const struct interval *interval; /* NULL until the first has passed */
    function_array rows;
};

/* Makes the rows, after any change to the other members. */
void top_view_arrange(struct top_view *view);

void top_view_write_heading(FILE *out, const struct top_view *view);
/* The titles and up to `count` rows. A `width` of 0 is the terminal's. */
void top_view_write_rows(FILE *out, const struct top_view *view, uint32_t first, uint32_t count,
                         uint32_t width);
void top_view_write_histogram(FILE *out, const struct profile_function *function, uint32_t height,
                              uint32_t width);
/* Why there are no rows, or NULL if there are some. */
const char *top_view_emptiness(const struct top_view *view);

/* All but the histogram, for a file or a pipe. */
void top_view_write_plain(FILE *out, const struct top_view *view, uint32_t most_rows);

#endif
