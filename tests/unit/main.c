/* Runs every subject, or the one that CK_RUN_CASE names. */
#include "tests/unit/unit.h"

enum {
    TIMEOUT_SECONDS = 60
};

byte_array bytes_from_hex(const char *text)
{
    byte_array bytes = {0};
    for (char *end = NULL; *text; text = end) {
        ARRAY_PUSH(bytes, (uint8_t)strtoul(text, &end, 16));
        ck_assert_ptr_ne(end, text);
    }
    return bytes;
}

uint64_t random_below(uint64_t *state, uint64_t limit)
{
    *state = *state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (*state >> 24) % limit;
}

static void add_subject(Suite *suite, const char *name, void (*add_tests)(TCase *))
{
    TCase *tests = tcase_create(name);
    tcase_set_timeout(tests, TIMEOUT_SECONDS);
    add_tests(tests);
    suite_add_tcase(suite, tests);
}

int main(void)
{
    Suite *suite = suite_create("libprobe");
#define X(subject) add_subject(suite, #subject, subject##_add_tests);
    SUBJECTS(X)
#undef X
    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_ENV);
    const int failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
