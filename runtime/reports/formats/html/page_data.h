/* What the page is given beside the JSON report. Every figure comes with its text, so the page
 * works out none itself. Each page_write function writes members of an open document. */
#ifndef RUNTIME_REPORTS_FORMATS_HTML_PAGE_DATA_H
#define RUNTIME_REPORTS_FORMATS_HTML_PAGE_DATA_H

#include "runtime/model/profile_figures.h"
#include "runtime/reports/writing/json_output.h"

/* page_cells.c */

json_object *page_text(struct short_text text);
json_object *page_time(double ns);
/* Takes over the text, which may be NULL. */
json_object *page_own_text(char *text);

/* The cells of a table's row: its members `values`, to sort by, and `texts`. */
struct page_cells {
    json_object *values;
    json_object *texts;
};

struct page_cells page_begin_cells(json_object *row);
/* Takes over the value. */
void page_add_cell(struct page_cells cells, json_object *value, struct short_text text);

/* The rules for what only the page can know, such as an axis's ticks. */
void page_write_units(FILE *out);

/* page_charts.c */

/* The members `chart` and `deviation`, unless there are no durations. `index` is the row's. */
void page_put_durations(json_object *row, struct series durations, uint32_t index, bool is_named);
/* The percentiles along which every curve runs. */
void page_write_percentiles(FILE *out);

/* page_functions.c */

/* In place of the JSON report's list. */
void page_write_functions(FILE *out, const struct profile *profile);
void page_write_contexts(FILE *out, const struct profile *profile);
void page_write_summary(FILE *out, const struct profile *profile);

/* page_samples.c */

void page_write_samples(FILE *out, const struct profile *profile);

/* page_transactions.c */

void page_write_transactions(FILE *out, const struct profile *profile);

/* page_counters.c */

void page_write_counters(FILE *out, const struct profile *profile);
void page_put_function_counters(json_object *row, const struct profile *profile,
                                const struct profile_function *function);

#endif
