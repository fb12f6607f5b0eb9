#include "runtime/reports/formats/formats.h"
#include "runtime/reports/views/counters.h"
#include "runtime/reports/views/json_rows.h"
#include "runtime/reports/views/samples.h"
#include "runtime/reports/views/transactions.h"

void report_begin_json(FILE *out, const struct profile *profile)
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

void report_end_json(FILE *out, const struct profile *profile)
{
    json_write_texts(out, "warnings", &profile->warnings);
    json_end_document(out);
}

static void write_measurements(FILE *out, const struct profile *profile)
{
    struct json_list list = json_begin_list(out, "functions");
    ARRAY_EACH (function, profile->called)
        json_write_row(&list, json_of_function(profile, *function));
    json_end_list(&list);
    if (profile->sampling)
        samples_write_json_lines(out, profile->sampling);
    counters_write_json(out, profile);
    transactions_write_json(out, profile);
    json_write_member(out, "lost_events", json_object_new_uint64(profile->lost_events));
}

char *report_write_json(FILE *out, const struct profile *profile)
{
    report_begin_json(out, profile);
    json_write_origin(out, profile);
    write_measurements(out, profile);
    report_end_json(out, profile);
    return NULL;
}

char *report_write_sample_json(FILE *out, const struct profile *profile)
{
    report_begin_json(out, profile);
    json_write_setting(out, profile);
    json_write_member(out, "processes", json_object_new_uint64(profile->processes.count));
    write_measurements(out, profile);
    report_end_json(out, profile);
    return NULL;
}
