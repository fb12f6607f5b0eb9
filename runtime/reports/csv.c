#include "runtime/reports/report.h"
#include "runtime/reports/rows.h"

char *report_write_csv(FILE *out, const struct profile *profile)
{
    struct rows rows = rows_begin_csv(out);
    rows_add_function(&rows, NULL);
    rows_end_header(&rows);
    ARRAY_EACH (function, profile->called) {
        rows_add_function(&rows, *function);
        rows_end_row(&rows);
    }
    rows_end(&rows);
    return NULL;
}
