#include "runtime/counters/perf_stat_row.h"

#include <math.h>
#include <string.h>

double perf_stat_number(const char *text)
{
    char copy[64] = "";
    const size_t whole = strspn(text, PERF_STAT_DIGITS);
    const bool has_fraction = text[whole] == '.' || text[whole] == ',';
    const size_t length =
        whole + (has_fraction ? 1 + strspn(text + whole + 1, PERF_STAT_DIGITS) : 0);
    if (!whole || text[length] || length >= sizeof copy)
        return NAN;
    memcpy(copy, text, length);
    if (has_fraction)
        copy[whole] = '.';
    return strtod(copy, NULL);
}

enum counter_reason perf_stat_status(const char *text)
{
    if (strcasecmp(text, counter_reason_status(COUNTER_UNSUPPORTED_IN_FILE)) == 0)
        return COUNTER_UNSUPPORTED_IN_FILE;
    return strcasecmp(text, counter_reason_status(COUNTER_UNCOUNTED_IN_FILE)) == 0
               ? COUNTER_UNCOUNTED_IN_FILE
               : COUNTER_COUNTED;
}

void perf_stat_row_free(struct perf_stat_row *row)
{
    free(row->place);
    free(row->value);
    free(row->unit);
    free(row->event);
    free(row->cgroup);
}

void perf_stat_rows_free(perf_stat_rows *rows)
{
    ARRAY_EACH (row, *rows)
        perf_stat_row_free(row);
    free(rows->items);
    *rows = (perf_stat_rows){0};
}
