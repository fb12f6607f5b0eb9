#include "runtime/reports/writing/units.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const struct unit_rule units_of_times[] = {
    {1, 0, 0, false, "<1 ns"},
    {99.95, 1, 1, false, " ns"},
    {999.5, 1e1, 0, false, " ns"},
    {9.995e3, 1e2, 2, false, " us"},
    {99.95e3, 1e3, 1, false, " us"},
    {999.5e3, 1e4, 0, false, " us"},
    {9.995e6, 1e5, 2, false, " ms"},
    {99.95e6, 1e6, 1, false, " ms"},
    {999.5e6, 1e7, 0, false, " ms"},
    {9.995e9, 1e8, 2, false, " s"},
    {99.95e9, 1e9, 1, false, " s"},
    {1e24, 1e10, 0, false, " s"},
    {.unit = NULL},
};
const struct unit_rule units_of_shares[] = {{1e17, 1, 1, false, ""}, {.unit = NULL}};
const struct unit_rule units_of_counts[] = {{1e19, 1e1, 0, true, ""}, {.unit = NULL}};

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

const char *units_sign(enum mark mark)
{
    static const char *const signs[MARKS] = {[MARK_MEASURED] = "",
                                             [MARK_LOWER_BOUND] = ">",
                                             [MARK_ESTIMATE] = "~",
                                             [MARK_NOT_MEASURED] = "-"};
    return signs[mark];
}

/* "><1 ns" would say nothing. */
const char *units_rule_sign(const struct unit_rule *rule, enum mark mark)
{
    return units_sign(rule->tenths == 0 && mark == MARK_LOWER_BOUND ? MARK_MEASURED : mark);
}

static const struct unit_rule *rule_for(const struct unit_rule *rule, double value)
{
    while (rule->unit && !(value < rule->below))
        rule++;
    return rule;
}

static double digits_of(const struct unit_rule *rule, double value)
{
    return round(value * 10 / rule->tenths);
}

static struct short_text text_by(const struct unit_rule *rules, struct figure figure)
{
    const struct unit_rule *rule =
        rule_for(rules, rules->tenths == 0 ? figure.value : fabs(figure.value));
    struct short_text out = {""};
    char *end =
        stpcpy(out.text, units_rule_sign(rule, rule->unit ? figure.mark : MARK_NOT_MEASURED));
    if (rule->tenths > 0) {
        const double digits = digits_of(rule, figure.value);
        end = put_number(stpcpy(end, digits < 0 ? "-" : ""), (uint64_t)fabs(digits), rule->decimals,
                         rule->is_grouped);
    }
    stpcpy(end, rule->unit ? rule->unit : "");
    return out;
}

struct short_text units_marked_time(struct figure ns)
{
    return text_by(units_of_times, ns);
}

struct short_text units_time(double ns)
{
    return units_marked_time(figure_measured(ns));
}

struct short_text units_time_change(double ns)
{
    const bool has_digits = rule_for(units_of_times, fabs(ns))->tenths > 0;
    struct short_text out;
    snprintf(out.text, sizeof out.text, "%s%.30s",
             !has_digits ? ""
             : ns < 0    ? "-"
                         : "+",
             units_time(fabs(ns)).text);
    return out;
}

double units_round_time(double ns)
{
    const struct unit_rule *rule = rule_for(units_of_times, ns);
    return rule->tenths > 0 ? digits_of(rule, ns) * rule->tenths / 10 : floor(ns * 10) / 10;
}

struct short_text units_count(uint64_t count)
{
    struct short_text out = {""};
    put_number(out.text, count, units_of_counts->decimals, units_of_counts->is_grouped);
    return out;
}

struct short_text units_marked_count(struct figure count)
{
    return text_by(units_of_counts, count);
}

struct short_text units_marked_amount(struct figure amount)
{
    if (!(amount.value < 100) || amount.value == floor(amount.value))
        return units_marked_count(amount);
    struct short_text out;
    snprintf(out.text, sizeof out.text, "%s%.3g", units_sign(amount.mark), amount.value);
    return out;
}

struct short_text units_marked_percent(struct figure percent)
{
    return text_by(units_of_shares, percent);
}

struct short_text units_percent(double percent)
{
    return units_marked_percent(figure_measured(percent));
}

struct short_text units_share(double part, double whole)
{
    return units_percent(figure_share(figure_measured(part), whole).value);
}

struct short_text units_tenths(double value)
{
    struct short_text out = {""};
    const long long tenths = llround(value * 10);
    put_number(stpcpy(out.text, tenths < 0 ? "-" : ""), (uint64_t)llabs(tenths), 1, false);
    return out;
}
