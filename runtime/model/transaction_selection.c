#include "runtime/model/transaction_selection.h"

#include "runtime/model/route_shaping.h"
#include "runtime/support/text_file.h"

#include <inttypes.h>
#include <math.h>

enum {
    LISTED_CHOICES = 12
};

enum subject {
    SUBJECT_NAME,
    SUBJECT_CATEGORY,
    SUBJECT_POINT,
    SUBJECT_ROUTE,
};

static const char *const subject_words[] = {"transaction", "category", "point", "route"};

struct narrowing {
    struct profile *profiles;
    uint32_t count;
    string_array chosen;
};

bool transaction_selection_is_set(const struct transaction_selection *selection)
{
    return selection->names.count || selection->categories.count || selection->points.count ||
           selection->routes.count || !isnan(selection->min_ns) || !isnan(selection->max_ns);
}

static bool is_same_but_for_spaces(const char *left, const char *right)
{
    for (;; left++, right++) {
        left += strspn(left, " ");
        right += strspn(right, " ");
        if (*left != *right || !*left)
            return *left == *right;
    }
}

static bool has(const string_array *texts, const char *text)
{
    ARRAY_EACH (each, *texts)
        if (is_same_but_for_spaces(*each, text))
            return true;
    return false;
}

/* Takes over the text. */
static void add_once(string_array *texts, char *text)
{
    if (has(texts, text))
        free(text);
    else
        ARRAY_PUSH(*texts, text);
}

static void list_choices(const struct profile_transaction *transaction, enum subject subject,
                         string_array *choices)
{
    if (subject == SUBJECT_NAME)
        add_once(choices, xstrdup(transaction->name));
    for (uint32_t i = 0; subject == SUBJECT_POINT && i < transaction->points.count; i++)
        add_once(choices, xstrdup(transaction->points.items[i].label));
    for (uint32_t i = 0; subject == SUBJECT_CATEGORY && i < transaction->categories.count; i++)
        add_once(choices, xstrdup(transaction_category_name(transaction->categories.items[i])));
    for (uint32_t i = 0; subject == SUBJECT_ROUTE && i < transaction->overall->routes.count; i++)
        add_once(choices,
                 transaction_route_name(transaction, transaction->overall->routes.items[i]));
}

static char *explain_miss(const char *wanted, enum subject subject, const string_array *choices)
{
    if (!choices->count)
        return xasprintf("there is no %s '%s', nor any other%s", subject_words[subject], wanted,
                         subject == SUBJECT_NAME ? ": record some with PROBE_TXN" : "");
    char *text = xasprintf("there is no %s '%s'; there are", subject_words[subject], wanted);
    for (uint32_t i = 0; i < choices->count && i < LISTED_CHOICES; i++)
        text = reconcat(text, text, i ? ", '" : " '", choices->items[i], "'", NULL);
    return choices->count > LISTED_CHOICES ? reconcat(text, text, " and more", NULL) : text;
}

/* An entry that is no name as it stands is a list of names. */
static char *choose(struct narrowing *narrowing, const string_array *wanted, enum subject subject)
{
    string_array choices = {0};
    for (uint32_t i = 0; wanted->count && i < narrowing->count; i++)
        ARRAY_EACH (transaction, narrowing->profiles[i].transactions)
            list_choices(*transaction, subject, &choices);
    char *problem = NULL;
    ARRAY_EACH (entry, *wanted) {
        const char *separators = has(&choices, *entry) ? "" : subject == SUBJECT_POINT ? ",>" : ",";
        char *copy = xstrdup(*entry);
        for (char *rest = copy; rest && !problem;) {
            const char *name = text_trim(strsep(&rest, separators));
            problem = has(&choices, name) ? NULL : explain_miss(name, subject, &choices);
            add_once(&narrowing->chosen, xstrdup(name));
        }
        free(copy);
    }
    strings_free(&choices);
    return problem;
}

static bool keep_categories(struct profile_transaction *transaction, const string_array *chosen)
{
    uint32_t kept = 0;
    ARRAY_EACH (category, transaction->categories) {
        if (has(chosen, transaction_category_name(*category)))
            transaction->categories.items[kept++] = *category;
        else
            transaction_category_free(*category);
    }
    transaction->categories.count = kept;
    return kept > 0;
}

static bool fold_routes(struct profile_transaction *transaction, const string_array *chosen,
                        struct profile *profile)
{
    uint64_t points = 0;
    for (uint32_t i = 0; i < transaction->points.count && i < POINT_LIMIT; i++)
        points |= (uint64_t)has(chosen, transaction->points.items[i].label) << i;
    if (__builtin_popcountll(points) < 2)
        return false;
    uint64_t left_out = 0;
    ARRAY_EACH (category, transaction->categories)
        left_out += route_shaping_fold(*category, points, profile->counts);
    if (left_out)
        ARRAY_PUSH(profile->warnings,
                   xasprintf("%" PRIu64
                             " transactions of '%s' passed fewer than two of those points, and "
                             "are left out",
                             left_out, transaction->name));
    return true;
}

static bool keep_routes(struct profile_transaction *transaction, const string_array *chosen)
{
    bool has_any = false;
    ARRAY_EACH (category, transaction->categories) {
        uint32_t kept = 0;
        ARRAY_EACH (route, (*category)->routes) {
            char *name = transaction_route_name(transaction, *route);
            if (has(chosen, name))
                (*category)->routes.items[kept++] = *route;
            else
                transaction_route_free(*route);
            free(name);
        }
        (*category)->routes.count = kept;
        has_any |= kept > 0;
    }
    return has_any;
}

/* Returns whether anything of it is left. */
static bool narrow(struct profile_transaction *transaction, enum subject subject,
                   const string_array *chosen, struct profile *profile)
{
    switch (subject) {
    case SUBJECT_NAME:
        return has(chosen, transaction->name);
    case SUBJECT_CATEGORY:
        return keep_categories(transaction, chosen);
    case SUBJECT_POINT:
        return fold_routes(transaction, chosen, profile);
    default:
        return keep_routes(transaction, chosen);
    }
}

/* Returns how many are left. */
static uint32_t narrow_all(struct profile *profile, enum subject subject,
                           const string_array *chosen)
{
    uint32_t kept = 0;
    ARRAY_EACH (each, profile->transactions) {
        struct profile_transaction *transaction = *each;
        if (narrow(transaction, subject, chosen, profile)) {
            transaction_summarise(transaction, profile->slowest_count, profile->counts);
            profile->transactions.items[kept++] = transaction;
        } else {
            transaction_free(transaction);
        }
    }
    return profile->transactions.count = kept;
}

static char *apply(struct profile *profiles, uint32_t count, const string_array *wanted,
                   enum subject subject)
{
    struct narrowing narrowing = {.profiles = profiles, .count = count};
    char *problem = choose(&narrowing, wanted, subject);
    uint32_t left = 0;
    for (uint32_t i = 0; !problem && wanted->count && i < count; i++)
        left += narrow_all(&profiles[i], subject, &narrowing.chosen);
    strings_free(&narrowing.chosen);
    return problem || left || !wanted->count
               ? problem
               : xstrdup("--points needs two or more points of one transaction");
}

char *transaction_selection_apply(const struct transaction_selection *selection,
                                  struct profile *profiles, uint32_t count)
{
    const string_array *const lists[] = {[SUBJECT_NAME] = &selection->names,
                                         [SUBJECT_CATEGORY] = &selection->categories,
                                         [SUBJECT_POINT] = &selection->points,
                                         [SUBJECT_ROUTE] = &selection->routes};
    char *problem = NULL;
    for (enum subject subject = 0; subject < COUNT_OF(lists) && !problem; subject++)
        problem = apply(profiles, count, lists[subject], subject);
    if (problem || (isnan(selection->min_ns) && isnan(selection->max_ns)))
        return problem;
    uint32_t defined = 0;
    for (struct profile *profile = profiles; profile < profiles + count; profile++) {
        defined += profile->transactions.count;
        ARRAY_EACH (transaction, profile->transactions) {
            ARRAY_EACH (category, (*transaction)->categories)
                route_shaping_keep_between(*category, fmax(selection->min_ns, 0),
                                           fmin(selection->max_ns, INFINITY));
            transaction_summarise(*transaction, profile->slowest_count, profile->counts);
        }
    }
    return defined ? NULL : xstrdup("there are no transactions: record some with PROBE_TXN");
}

void transaction_selection_free(struct transaction_selection *selection)
{
    strings_free(&selection->names);
    strings_free(&selection->categories);
    strings_free(&selection->points);
    strings_free(&selection->routes);
}
