#include "runtime/reports/writing/units.h"

#include <math.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

/* By hand, since printf() was most of the time of a report with 10,000 rows. */
static char *put_number(char *end, uint64_t digits, int decimals, bool is_grouped)
{
    char reversed[32];
    int length = 0;
    for (int place = -decimals; digits || place <= 0; place++, digits /= 10) {
        if (length && (place == 0 || (is_grouped && place % 3 == 0)))
            reversed[length++] = place == 0 ? '.' : ',';
        reversed[length++] = (char)('0' + digits % 10);
    }
    while (length)
        *end++ = reversed[--length];
    return end;
}

struct short_text units_duration(const char *mark, double ns)
{
    static const char *const units[] = {" ns", " us", " ms", " s"};
    static const double scales[] = {1, 10, 100};
    if (!(ns < 1e24))
        return (struct short_text){"-"};
    struct short_text out = {""};
    if (ns < 1) {
        stpcpy(stpcpy(out.text, *mark == '~' ? mark : ""), "<1 ns");
        return out;
    }
    int unit = 0;
    for (; unit < 3 && ns >= 999.5; unit++)
        ns /= 1000;
    const int decimals = ns >= 99.95 ? 0 : ns >= 9.995 || unit == 0 ? 1 : 2;
    const uint64_t digits = (uint64_t)llround(ns * scales[decimals]);
    stpcpy(put_number(stpcpy(out.text, mark), digits, decimals, false), units[unit]);
    return out;
}

struct short_text units_marked_count(const char *mark, uint64_t count)
{
    struct short_text out = {""};
    put_number(stpcpy(out.text, mark), count, 0, true);
    return out;
}

struct short_text units_count(uint64_t count)
{
    return units_marked_count("", count);
}

struct short_text units_share(double part, double whole)
{
    const double percent = 100 * part / whole;
    return fabs(percent) < 1e17 ? units_tenths(percent) : (struct short_text){"-"};
}

struct short_text units_tenths(double value)
{
    struct short_text out = {""};
    const long long tenths = llround(value * 10);
    put_number(stpcpy(out.text, tenths < 0 ? "-" : ""), (uint64_t)llabs(tenths), 1, false);
    return out;
}
