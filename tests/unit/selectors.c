#include "patcher/plan/selector.h"
#include "tests/unit/unit.h"

static selector_array selectors;
static string_array problems;

static const struct selector *parse_one(const char *text)
{
    selectors_parse(&selectors, text, &problems);
    ck_assert_uint_eq(selectors.count, 1);
    return selectors.items;
}

/* The selectors' texts, each followed by a bar. */
static void assert_parsed(const char *expected)
{
    char texts[256] = "";
    char *end = texts;
    ARRAY_EACH (selector, selectors)
        end += sprintf(end, "%s|", selector->text);
    ck_assert_str_eq(texts, expected);
}

static const char *const lists[][2] = {
    {"a,b*,!c@libz*", "a|b*|!c@libz*|"},
    {" a , ,b,", "a|b|"},
    {"none", ""},
    {"f(int, char),g<a, b>,h", "f(int, char)|g<a, b>|h|"},
    {"A::operator<,A::operator>>,b", "A::operator<|A::operator>>|b|"},
    {"A::operator,,A::operator,(int),b", "A::operator,|A::operator,(int)|b|"},
    {"parse_operator,operator,b", "parse_operator|operator|b|"},
    {"f(int,g", "f(int|g|"},
};

START_TEST(a_list_splits_at_commas_outside_brackets)
{
    selectors_parse(&selectors, lists[_i][0], &problems);
    assert_parsed(lists[_i][1]);
    ck_assert_uint_eq(problems.count, 0);
}

START_TEST(a_file_may_have_comments_blank_lines_and_any_line_ending)
{
    selectors_parse_lines(&selectors, "# hot\r\n\ta # why\r\n\r\nb,c\rf::{lambda()#1}#note\nd",
                          &problems);
    assert_parsed("a|b|c|f::{lambda()#1}|d|");
    ck_assert_uint_eq(problems.count, 0);
}

static const char *const malformed[] = {"!", "@libc", "f@", "0xfg", "0x"};

START_TEST(a_malformed_selector_is_named_and_the_rest_are_kept)
{
    char list[32];
    sprintf(list, "a,%s,b", malformed[_i]);
    selectors_parse(&selectors, list, &problems);
    assert_parsed("a|b|");
    ck_assert_uint_eq(problems.count, 1);
    ck_assert_ptr_nonnull(strstr(problems.items[0], malformed[_i]));
}

static const struct {
    const char *text;
    enum pattern_kind kind;
} kinds[] = {
    {"step", PATTERN_NAME},          {"ste?", PATTERN_GLOB},
    {"[st]tep", PATTERN_GLOB},       {"0x4A1c0@git", PATTERN_ADDRESS},
    {"f(char*)", PATTERN_NAME},      {"A::operator*", PATTERN_NAME},
    {"A::operator[]", PATTERN_NAME}, {"f[abi:cxx11]", PATTERN_NAME},
    {"A::*", PATTERN_GLOB},          {"parse_operator*", PATTERN_GLOB},
};

START_TEST(only_real_wildcards_make_a_glob)
{
    ck_assert_int_eq(parse_one(kinds[_i].text)->kind, kinds[_i].kind);
}

static const struct {
    const char *text;
    const char *symbol;
    bool matches;
} symbols[] = {
    {"step", "step", true},
    {"step", "steps", false},
    {"step", "step.isra.0", true},
    {"step", "step.cold", false},
    {"st*", "step", true},
    {"st*", "first", false},
    {"db::Table::get", "_ZN2db5Table3getEi", true},
    {"db::Table::get(int)", "_ZN2db5Table3getEi", true},
    {"db::Table::get(char)", "_ZN2db5Table3getEi", false},
    {"Table::get", "_ZN2db5Table3getEi", false},
    {"_ZN2db5Table3getEi", "_ZN2db5Table3getEi", true},
    {"db::*", "_ZN2db5Table3getEi", true},
    {"Box::get", "_ZN3BoxIiE3getEv", true},
    {"Box<long>::get", "_ZN3BoxIiE3getEv", false},
    {"name", "_Z4nameB5cxx11v", true},
    {"A::operator<", "_ZN1AltERKS_", true},
    {"A::operator<", "_ZN1AlsEi", false},
    {"app::parse", "_ZN3app5parse17h0123456789abcdefE", true},
    {"app::parse", "_RNvCs1234_3app5parse", true},
};

START_TEST(a_pattern_matches_names_as_people_write_them)
{
    const bool matches = selector_matches_symbol(parse_one(symbols[_i].text), symbols[_i].symbol);
    ck_assert_msg(matches == symbols[_i].matches, "%s on %s", symbols[_i].text, symbols[_i].symbol);
}

/* Whether each covers the program, libssl and libc. */
static const char *const scopes[][2] = {
    {"f", "yyy"},     {"f*", "yyn"},       {"!f*", "yyy"},     {"*@*", "yyy"},   {"*@exe", "ynn"},
    {"*@app", "ynn"}, {"*@libssl", "nyn"}, {"*@libs*", "nyn"}, {"*@lib", "nnn"}, {"0x10", "ynn"},
};

START_TEST(a_selector_covers_its_modules)
{
    const struct module modules[] = {
        {.name = "app", .other_name = "app", .is_executable = true},
        {.name = "libssl.so.3", .other_name = "libssl.so.3.0"},
        {.name = "libc.so.6", .other_name = "libc.so.6", .is_runtime = true},
    };
    const struct selector *selector = parse_one(scopes[_i][0]);
    for (size_t i = 0; i < COUNT_OF(modules); i++)
        ck_assert_msg(selector_covers(selector, &modules[i]) == (scopes[_i][1][i] == 'y'),
                      "%s on %s", selector->text, modules[i].name);
}

void selectors_add_tests(TCase *tests)
{
    ADD_TABLE_TEST(tests, a_list_splits_at_commas_outside_brackets, lists);
    tcase_add_test(tests, a_file_may_have_comments_blank_lines_and_any_line_ending);
    ADD_TABLE_TEST(tests, a_malformed_selector_is_named_and_the_rest_are_kept, malformed);
    ADD_TABLE_TEST(tests, only_real_wildcards_make_a_glob, kinds);
    ADD_TABLE_TEST(tests, a_pattern_matches_names_as_people_write_them, symbols);
    ADD_TABLE_TEST(tests, a_selector_covers_its_modules, scopes);
}
