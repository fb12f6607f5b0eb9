#include "tests/counters/counting.h"

#include "tests/programs/counters/filter.h"

struct counter_list counting_list(const char *request, enum processor_kind kind)
{
    struct counter_list list = {0};
    string_array problems = {0};
    counter_list_parse(&list, request, kind, &problems);
    ck_assert_msg(!problems.count, "%s", problems.count ? problems.items[0] : "");
    return list;
}

int counting_filter(uint32_t action, uint32_t flags)
{
    const int result = filter_perf_event_open(action, flags);
    ck_assert_int_ge(result, 0);
    return result;
}

void counting_assert_holds(const char *text, const char *part)
{
    ck_assert_msg(text && strstr(text, part), "no \"%s\" in: %s", part, text ? text : "(none)");
}
