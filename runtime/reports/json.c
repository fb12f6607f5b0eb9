#include "runtime/reports/counters.h"
#include "runtime/reports/json_rows.h"
#include "runtime/reports/report.h"
#include "runtime/reports/transactions.h"

static void write_start(FILE *out, const struct profile *profile)
{
    json_begin_document(out);
    struct json_list list = json_begin_list(out, "modules");
    ARRAY_EACH (module, profile->modules)
        json_write_row(&list, json_of_module(*module));
    json_end_list(&list);
    list = json_begin_list(out, "skipped");
    ARRAY_EACH (function, profile->skipped)
        json_write_row(&list, json_of_identity(*function));
    json_end_list(&list);
}

static void write_end(FILE *out, const struct profile *profile)
{
    json_write_texts(out, "warnings", &profile->warnings);
    json_end_document(out);
}

char *report_write_json(FILE *out, const struct profile *profile)
{
    write_start(out, profile);
    json_write_origin(out, profile);
    struct json_list list = json_begin_list(out, "functions");
    ARRAY_EACH (function, profile->called)
        json_write_row(&list, json_of_function(profile, *function));
    json_end_list(&list);
    counters_write_json(out, profile);
    transactions_write_json(out, profile);
    json_write_member(out, "lost_events", json_object_new_uint64(profile->lost_events));
    write_end(out, profile);
    return NULL;
}

void report_write_coverage_json(FILE *out, const struct profile *profile)
{
    write_start(out, profile);
    write_end(out, profile);
}
