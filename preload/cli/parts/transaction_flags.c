#include "preload/cli/parts/transaction_flags.h"

#include "runtime/support/messages.h"
#include "runtime/support/text_file.h"

#include <stdio.h>

static double read_duration(const char *flag, const char *value)
{
    static const char *const units[] = {"ns", "us", "ms", "s"};
    char *copy = xstrdup(value);
    char *unit = NULL;
    const double number = strtod(copy, &unit);
    double ns = NAN;
    for (size_t i = 0; unit != copy && i < COUNT_OF(units); i++)
        if (strcasecmp(text_trim(unit), units[i]) == 0)
            ns = number * pow(1000, (double)i);
    free(copy);
    if (!(ns >= 0))
        message_fail("%s: '%s' is not a time with a unit of ns, us, ms or s, such as 250us", flag,
                     value);
    return ns;
}

bool transaction_flags_take(struct transaction_selection *selection, int flag, const char *value)
{
    string_array *const lists[] = {&selection->names, &selection->categories, &selection->points,
                                   &selection->routes};
    if (flag == FLAG_MIN_DURATION)
        selection->min_ns = read_duration("--min-duration", value);
    else if (flag == FLAG_MAX_DURATION)
        selection->max_ns = read_duration("--max-duration", value);
    else if (flag >= FLAG_TXN && flag <= FLAG_ROUTE)
        ARRAY_PUSH(*lists[flag - FLAG_TXN], xstrdup(value));
    else
        return false;
    if (selection->max_ns < selection->min_ns)
        message_fail("--max-duration must be at least --min-duration");
    return true;
}

void transaction_flags_apply(struct transaction_selection *selection, struct profile *profiles,
                             uint32_t count)
{
    message_fail_if(transaction_selection_apply(selection, profiles, count));
    transaction_selection_free(selection);
}

void transaction_flags_print_help(void)
{
    puts("\nFor transactions, in this order:\n"
         "  --txn NAMES          only these definitions\n"
         "  --category NAMES     only these categories\n"
         "  --points A,B         fold every route onto these points\n"
         "  --route 'A>B>C'      only this route\n"
         "  --min-duration TIME  only those that took at least this long, such as 250us\n"
         "  --max-duration TIME  only those that took at most this long");
}
