#include "runtime/support/names.h"
#include "tests/unit/unit.h"

static void assert_and_free(char *got, const char *expected)
{
    ck_assert_pstr_eq(got, expected);
    free(got);
}

/* A symbol, and its name without and with parameters. */
static const char *const symbols[][3] = {
    {"main", NULL, NULL},
    {"_Zebra", NULL, NULL},
    {"_ZN2db5Table3getEPKc", "db::Table::get", "db::Table::get(char const*)"},
    {"_ZN3app5parse17h0123456789abcdefE", "app::parse", "app::parse"},
    {"_RNvCs1234_3app5parse", "app::parse", "app::parse"},
};

START_TEST(cxx_and_rust_names_are_demangled)
{
    assert_and_free(name_demangle(symbols[_i][0], false), symbols[_i][1]);
    assert_and_free(name_demangle(symbols[_i][0], true), symbols[_i][2]);
}

static const char *const texts[][2] = {
    {"", ""},
    {"größe 大", "größe 大"},
    {"\033[2Jred\n", "\\x1b[2Jred\\n"},
    {"cut \xe5\xa4", "cut \\xe5\\xa4"},
    {"\xc2\x9b", "\\xc2\\x9b"},          /* a terminal's control sequence introducer */
    {"\xed\xa0\x80", "\\xed\\xa0\\x80"}, /* a surrogate */
};

START_TEST(only_printable_utf8_is_left_as_it_is)
{
    assert_and_free(name_printable(texts[_i][0]), texts[_i][1]);
}

static const char *const misspellings[][2] = {
    {"sqlite3_stpe", "sqlite3_step"},
    {"SQLITE3_OPEN", "sqlite3_open"},
    {"sqlite_open_v2", "sqlite3_open_v2"},
    {"man", "main"},
};

START_TEST(the_nearest_name_is_the_fewest_edits_away)
{
    static const char *const known[] = {"sqlite3_open_v2", "sqlite3_step", "main", "sqlite3_open"};
    struct nearest nearest = {.wanted = misspellings[_i][0]};
    for (size_t i = 0; i < COUNT_OF(known); i++)
        nearest_offer(&nearest, known[i]);
    assert_and_free(nearest.best, misspellings[_i][1]);
}

void names_add_tests(TCase *tests)
{
    ADD_TABLE_TEST(tests, cxx_and_rust_names_are_demangled, symbols);
    ADD_TABLE_TEST(tests, only_printable_utf8_is_left_as_it_is, texts);
    ADD_TABLE_TEST(tests, the_nearest_name_is_the_fewest_edits_away, misspellings);
}
