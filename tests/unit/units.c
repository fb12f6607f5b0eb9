#include "runtime/reports/writing/units.h"
#include "tests/unit/unit.h"

#include <math.h>

/* Check's macros keep a pointer, which would outlive the returned structure. */
static void assert_text(struct short_text got, const char *expected)
{
    ck_assert_str_eq(got.text, expected);
}

static const struct {
    enum mark mark;
    double ns;
    const char *text;
} durations[] = {
    {MARK_MEASURED, NAN, "-"},
    {MARK_ESTIMATE, NAN, "-"},
    {MARK_MEASURED, 0.2, "<1 ns"},
    {MARK_MEASURED, 1.26, "1.3 ns"},
    {MARK_MEASURED, 99.96, "100 ns"},
    {MARK_MEASURED, 999.4, "999 ns"},
    {MARK_MEASURED, 999.6, "1.00 us"},
    {MARK_MEASURED, 9996, "10.0 us"},
    {MARK_ESTIMATE, 12345678, "~12.3 ms"},
    {MARK_MEASURED, 1e9, "1.00 s"},
    {MARK_MEASURED, 86400e9, "86400 s"},
    {MARK_LOWER_BOUND, 1500, ">1.50 us"},
    {MARK_LOWER_BOUND, 0.2, "<1 ns"},
    {MARK_ESTIMATE, 0.2, "~<1 ns"},
};

START_TEST(a_duration_has_three_digits_and_a_unit)
{
    const double ns = durations[_i].ns;
    assert_text(units_marked_time(figure_of(ns, durations[_i].mark)), durations[_i].text);
    assert_text(units_marked_time(figure_of(units_round_time(ns), durations[_i].mark)),
                durations[_i].text);
}

START_TEST(a_count_is_grouped_in_thousands)
{
    assert_text(units_count(0), "0");
    assert_text(units_count(999), "999");
    assert_text(units_count(1000), "1,000");
    assert_text(units_count(UINT64_MAX), "18,446,744,073,709,551,615");
}

START_TEST(tenths_are_rounded_and_not_grouped)
{
    assert_text(units_tenths(0), "0.0");
    assert_text(units_tenths(0.96), "1.0");
    assert_text(units_tenths(12345.64), "12345.6");
}

void units_add_tests(TCase *tests)
{
    ADD_TABLE_TEST(tests, a_duration_has_three_digits_and_a_unit, durations);
    tcase_add_test(tests, a_count_is_grouped_in_thousands);
    tcase_add_test(tests, tenths_are_rounded_and_not_grouped);
}
