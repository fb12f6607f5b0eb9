#include "runtime/counters/perf_stat_row.h"

#include "runtime/support/names.h"

#include <libiberty/safe-ctype.h>
#include <math.h>
#include <string.h>

enum {
    QUOTED_BYTES = 40
};

/* A counter has 64 bits. */
static const double largest_number = 0x1p64;

bool perf_stat_is_same(const char *left, const char *right)
{
    return strcmp(left ? left : "", right ? right : "") == 0;
}

bool perf_stat_is_same_time(double left, double right)
{
    return left == right || (isnan(left) && isnan(right));
}

double perf_stat_number(const char *text)
{
    char copy[64] = "";
    const size_t length = strspn(text, PERF_STAT_DIGITS ".,eE+-");
    if (!ISDIGIT(*text) || text[length] || length >= sizeof copy)
        return NAN;
    memcpy(copy, text, length);
    char *comma = strchr(copy, ',');
    if (comma)
        *comma = '.';
    char *end = NULL;
    const double number = strtod(copy, &end);
    return *end || number > largest_number ? NAN : number;
}

enum counter_reason perf_stat_status(const char *text)
{
    if (strcasecmp(text, counter_reason_status(COUNTER_UNSUPPORTED_IN_FILE)) == 0)
        return COUNTER_UNSUPPORTED_IN_FILE;
    return strcasecmp(text, counter_reason_status(COUNTER_UNCOUNTED_IN_FILE)) == 0
               ? COUNTER_UNCOUNTED_IN_FILE
               : COUNTER_COUNTED;
}

char *perf_stat_mismatch(const char *text, const char *expected)
{
    return xasprintf("\"%.*s\" is not %s", name_fitting_length(text, QUOTED_BYTES), text, expected);
}

char *perf_stat_at_line(uint32_t line, char *problem)
{
    char *placed = problem ? xasprintf("line %u: %s", line, problem) : NULL;
    free(problem);
    return placed;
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
