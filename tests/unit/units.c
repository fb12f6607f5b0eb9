#include "runtime/reports/writing/units.h"
#include "tests/unit/unit.h"

#include <math.h>

/* Check's macros keep a pointer, which would outlive the returned structure. */
static void assert_text(struct short_text got, const char *expected)
{
    ck_assert_str_eq(got.text, expected);
}

static const struct {
    const char *mark;
    double ns;
    const char *text;
} durations[] = {
    {"", NAN, "-"},         {"~", NAN, "-"},          {"", 0.2, "<1 ns"},
    {"", 1.26, "1.3 ns"},   {"", 99.96, "100 ns"},    {"", 999.4, "999 ns"},
    {"", 999.6, "1.00 us"}, {"", 9996, "10.0 us"},    {"~", 12345678, "~12.3 ms"},
    {"", 1e9, "1.00 s"},    {"", 86400e9, "86400 s"},
};

START_TEST(a_duration_has_three_digits_and_a_unit)
{
    assert_text(units_duration(durations[_i].mark, durations[_i].ns), durations[_i].text);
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
