#include "runtime/model/transaction_lines.h"

#include <math.h>

enum {
    /* With fewer, a slow one would be its own route's median. */
    LEAST_FOR_MEDIAN = 3
};

static void add_category(line_array *lines, const struct profile_transaction *transaction,
                         const struct profile_category *category)
{
    const bool is_overall = category == transaction->overall;
    const struct transaction_line head = {transaction, category, .durations = &category->durations,
                                          .is_estimated = category->is_estimated,
                                          .kind = is_overall ? "transaction" : "category"};
    ARRAY_PUSH(*lines, head);
    ARRAY_EACH (route, category->routes) {
        struct transaction_line line = head;
        line.route = *route;
        line.durations = &(*route)->durations;
        line.is_estimated = (*route)->is_estimated;
        line.kind = is_overall ? "route" : "category route";
        ARRAY_PUSH(*lines, line);
        for (uint32_t i = 0; i + 1 < (*route)->point_count; i++) {
            line.segment = &(*route)->segments[i];
            line.durations = &line.segment->durations;
            line.is_estimated = line.segment->is_estimated;
            line.kind = is_overall ? "segment" : "category segment";
            line.from = transaction_step_label(transaction, *route, i);
            line.to = transaction_step_label(transaction, *route, i + 1);
            ARRAY_PUSH(*lines, line);
        }
    }
}

line_array transaction_lines_of(const struct profile *profile)
{
    line_array lines = {0};
    ARRAY_EACH (transaction, profile->transactions) {
        add_category(&lines, *transaction, (*transaction)->overall);
        ARRAY_EACH (category, (*transaction)->categories)
            if (*category != (*transaction)->overall)
                add_category(&lines, *transaction, *category);
    }
    return lines;
}

static const struct profile_route *usual_route(const struct profile_transaction *transaction,
                                               const struct profile_category *category,
                                               const struct profile_route *route)
{
    if (route->durations.count >= LEAST_FOR_MEDIAN)
        return route;
    if (category->routes.items[0]->durations.count >= LEAST_FOR_MEDIAN)
        return category->routes.items[0];
    const route_array *commonest = &transaction->categories.items[0]->routes;
    return commonest->count ? commonest->items[0] : route;
}

static int compare_slow(const void *left, const void *right)
{
    return COMPARE(((const struct slow_transaction *)right)->instance->ns,
                   ((const struct slow_transaction *)left)->instance->ns);
}

slow_transaction_array transaction_lines_slowest(const struct profile_transaction *transaction,
                                                 const struct profile_category *category,
                                                 uint32_t count)
{
    slow_transaction_array slowest = {0};
    ARRAY_EACH (each, transaction->categories) {
        if (category != *each && category != transaction->overall)
            continue;
        ARRAY_EACH (route, (*each)->routes)
            ARRAY_EACH (instance, (*route)->slowest)
                ARRAY_PUSH(slowest,
                           (struct slow_transaction){*each, *route, instance,
                                                     usual_route(transaction, *each, *route)});
    }
    ARRAY_SORT(slowest, compare_slow);
    slowest.count = slowest.count < count ? slowest.count : count;
    return slowest;
}

double slow_transaction_median_ns(const struct slow_transaction *slow)
{
    return slow->usual->median ? slow->usual->median->ns : NAN;
}

double slow_transaction_median_segment_ns(const struct slow_transaction *slow, uint32_t segment)
{
    const struct profile_route *usual = slow->usual;
    for (uint32_t i = usual == slow->route ? segment : 0;
         usual->median && i + 1 < usual->point_count; i++)
        if (memcmp(usual->points + i, slow->route->points + segment, 2) == 0)
            return usual->median->steps[i + 1].ns;
    return NAN;
}

uint32_t slow_transaction_worst_segment(const struct slow_transaction *slow)
{
    uint32_t worst = 0;
    double most_ns = -INFINITY;
    for (uint32_t i = 0; i + 1 < slow->route->point_count; i++) {
        const double excess_ns =
            slow->instance->steps[i + 1].ns - fmax(slow_transaction_median_segment_ns(slow, i), 0);
        worst = excess_ns > most_ns ? i : worst;
        most_ns = fmax(most_ns, excess_ns);
    }
    return worst;
}
