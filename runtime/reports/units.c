#include "runtime/reports/units.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

struct short_text units_duration(const char *mark, double ns)
{
    static const char *const units[] = {"ns", "us", "ms", "s"};
    struct short_text out = {"-"};
    if (!(ns < 1e24))
        return out;
    int unit = 0;
    for (; unit < 3 && ns >= 999.5; unit++)
        ns /= 1000;
    if (unit == 0 && ns < 1)
        snprintf(out.text, sizeof out.text, "%s<1 ns", *mark == '~' ? mark : "");
    else
        snprintf(out.text, sizeof out.text, "%s%.*f %s", mark,
                 ns >= 99.95                ? 0
                 : ns >= 9.995 || unit == 0 ? 1
                                            : 2,
                 ns, units[unit]);
    return out;
}

struct short_text units_count(uint64_t count)
{
    char digits[24];
    const int length = snprintf(digits, sizeof digits, "%" PRIu64, count);
    struct short_text out = {""};
    char *end = out.text;
    for (int i = 0; i < length; i++) {
        if (i > 0 && (length - i) % 3 == 0)
            *end++ = ',';
        *end++ = digits[i];
    }
    return out;
}
