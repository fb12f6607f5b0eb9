/* Counters as JSON and CSV. */
#include "runtime/reports/views/counters.h"
#include "runtime/reports/views/view.h"

#include <math.h>

enum {
    READING_FIELDS = 8,
    PER_CALL_FIELDS = 1 + DISTRIBUTION_FIELDS,
};

struct reading_fields {
    struct field all[READING_FIELDS];
    char *note; /* to free */
};

struct per_call_fields {
    struct field all[PER_CALL_FIELDS];
};

static struct reading_fields fields_of_reading(const struct counter_reading *reading)
{
    char *note = reading->reason ? NULL : counter_reading_note(reading);
    return (struct reading_fields){
        {{"value", FIELD_NUMBER, .ns = reading->value},
         {"unit", FIELD_TEXT, .text = *reading->unit ? reading->unit : NULL},
         {"source", FIELD_TEXT, .text = counter_source_name(reading->source)},
         {"status", FIELD_TEXT, .text = counter_reason_status(reading->reason)},
         {"reason", FIELD_TEXT, .text = counter_reason_text(reading->reason)},
         {"note", FIELD_TEXT, .text = note},
         {"estimated", FIELD_FLAG, .count = counter_reading_is_estimate(reading)},
         {"lower_bound", FIELD_FLAG, .count = reading->is_lower_bound}},
        note};
}

/* Those of a distribution of durations, without the unit in their names. */
static struct per_call_fields fields_per_call(const struct distribution *calls)
{
    static const char *const names[DISTRIBUTION_FIELDS] = {"mean", "stddev", "min",  "p50", "p90",
                                                           "p95",  "p99",    "p999", "max"};
    static const struct distribution none = {.min = NAN, .max = NAN};
    struct per_call_fields fields = {
        {field_if_known("counted", calls ? (int64_t)calls->count : -1)}};
    const struct distribution_fields times = fields_of_distribution(calls ? calls : &none);
    for (int i = 0; i < DISTRIBUTION_FIELDS; i++)
        fields.all[1 + i] = (struct field){names[i], FIELD_NUMBER, .ns = times.all[i].ns};
    return fields;
}

static const struct distribution *calls_of(const struct profile_function *function, uint32_t index)
{
    return index < function->counts_per_call.count ? &function->counts_per_call.items[index] : NULL;
}

json_object *counters_json_of(const struct counter_reading *reading)
{
    if (!reading)
        return NULL;
    json_object *row = json_object_new_object();
    const struct reading_fields fields = fields_of_reading(reading);
    json_put(row, "name", json_text(reading->name));
    json_put_fields(row, fields.all, READING_FIELDS);
    free(fields.note);
    return row;
}

void counters_put(json_object *row, const struct profile_counts *counts,
                  const reading_array *readings, double elapsed_ns)
{
    json_object *values = json_object_new_object();
    json_put(row, "counters", values);
    if (!readings->count)
        return;
    ARRAY_EACH (reading, *readings)
        json_object_object_add(values, reading->name, json_number(reading->value));
    json_object *estimated = json_object_new_array();
    json_put(row, "estimated_counters", estimated);
    ARRAY_EACH (reading, *readings)
        if (counter_reading_is_estimate(reading))
            json_object_array_add(estimated, json_text(reading->name));
    values = json_object_new_object();
    json_put(row, "metrics", values);
    metric_array metrics = counts_metrics(counts, readings, elapsed_ns);
    ARRAY_EACH (metric, metrics)
        if (!*metric->reason)
            json_object_object_add(values, metric->name, json_number(metric->value));
    free(metrics.items);
}

void counters_put_function(json_object *row, const struct profile_counts *counts,
                           const struct profile_function *function)
{
    counters_put(row, counts, &function->counters, function->total_ns);
    if (!function->counters.count)
        return;
    json_object *all = json_object_new_array();
    for (uint32_t i = 0; i < function->counters.count; i++) {
        json_object *one = counters_json_of(&function->counters.items[i]);
        json_put_fields(one, fields_per_call(calls_of(function, i)).all, PER_CALL_FIELDS);
        json_object_array_add(all, one);
    }
    json_put(row, "counter_statistics", all);
}

static json_object *json_of_metric(const struct metric *metric)
{
    const struct field fields[] = {
        {"name", FIELD_TEXT, .text = metric->name},
        {"value", FIELD_NUMBER, .ns = metric->value},
        {"unit", FIELD_TEXT, .text = metric->unit},
        {"counter", FIELD_TEXT, .text = metric->subject->name},
        {"reason", FIELD_TEXT, .text = *metric->reason ? metric->reason : NULL},
        {"estimated", FIELD_FLAG, .count = metric->is_estimate}};
    json_object *row = json_object_new_object();
    json_put_fields(row, fields, COUNT_OF(fields));
    return row;
}

static json_object *json_of_thread(const struct profile_counts *counts,
                                   const struct counted_thread *thread)
{
    bool is_lower_bound = false;
    ARRAY_EACH (reading, thread->counters)
        is_lower_bound |= reading->is_lower_bound;
    const struct field fields[] = {field_if_known("pid", thread->pid),
                                   field_if_known("tid", thread->tid),
                                   {"name", FIELD_TEXT, .text = thread->name},
                                   {"threads", FIELD_COUNT, .count = thread->threads},
                                   {"lower_bound", FIELD_FLAG, .count = is_lower_bound}};
    json_object *row = json_object_new_object();
    json_put_fields(row, fields, COUNT_OF(fields));
    counters_put(row, counts, &thread->counters, NAN);
    return row;
}

void counters_write_json(FILE *out, const struct profile *profile)
{
    static const struct profile_counts none;
    const struct profile_counts *counts = profile->counts ? profile->counts : &none;
    struct json_list list = json_begin_list(out, "counters");
    ARRAY_EACH (reading, counts->program)
        json_write_row(&list, counters_json_of(reading));
    json_end_list(&list);
    list = json_begin_list(out, "metrics");
    metric_array metrics = counts_program_metrics(counts);
    ARRAY_EACH (metric, metrics)
        json_write_row(&list, json_of_metric(metric));
    free(metrics.items);
    json_end_list(&list);
    list = json_begin_list(out, "thread_counters");
    ARRAY_EACH (thread, counts->threads)
        json_write_row(&list, json_of_thread(counts, thread));
    json_end_list(&list);
}

void counters_add_columns(struct rows *rows, const struct profile_counts *counts,
                          const reading_array *readings)
{
    for (uint32_t i = 0; counts && i < counts->list.count; i++)
        rows_add(
            rows,
            &(struct field){counts->list.specs[i].name, FIELD_NUMBER,
                            .ns = readings && i < readings->count ? readings->items[i].value : NAN},
            1);
}

/* What a row of the view is about. */
struct subject {
    const char *scope;
    const char *name;
    const char *module;
    int32_t pid; /* these two are 0 for none */
    int32_t tid;
    const struct profile_function *distributed; /* whose distributions go with it, or NULL */
};

static void add_fields(struct rows *rows, const struct subject *subject, const char *kind,
                       const struct counter_reading *reading, const struct distribution *calls,
                       void (*end)(struct rows *))
{
    const struct field place[] = {{"scope", FIELD_TEXT, .text = subject->scope},
                                  {"name", FIELD_TEXT, .text = subject->name},
                                  {"module", FIELD_TEXT, .text = subject->module},
                                  field_if_known("pid", subject->pid ? subject->pid : -1),
                                  field_if_known("tid", subject->tid ? subject->tid : -1),
                                  {"kind", FIELD_TEXT, .text = kind},
                                  {"counter", FIELD_TEXT, .text = reading->name}};
    const struct reading_fields fields = fields_of_reading(reading);
    rows_add(rows, place, COUNT_OF(place));
    rows_add(rows, fields.all, READING_FIELDS);
    rows_add(rows, fields_per_call(calls).all, PER_CALL_FIELDS);
    end(rows);
    free(fields.note);
}

/* Takes over the metrics. */
static void add_subject(struct rows *rows, struct subject subject, const reading_array *readings,
                        metric_array metrics)
{
    for (uint32_t i = 0; i < readings->count; i++)
        add_fields(rows, &subject, "counter", &readings->items[i],
                   subject.distributed ? calls_of(subject.distributed, i) : NULL, rows_end_row);
    ARRAY_EACH (metric, metrics)
        if (!*metric->reason)
            add_fields(rows, &subject, "metric",
                       &(struct counter_reading){.name = metric->name,
                                                 .unit = "",
                                                 .value = metric->value,
                                                 .is_approximate = metric->is_estimate},
                       NULL, rows_end_row);
    free(metrics.items);
}

static void add_function(struct rows *rows, const struct profile_counts *counts,
                         const struct profile_function *function)
{
    const char *module = function->module->name;
    add_subject(rows, (struct subject){"function", function->name, module, .distributed = function},
                &function->counters,
                counts_metrics(counts, &function->counters, function->total_ns));
    ARRAY_EACH (call, function->slowest)
        add_subject(
            rows, (struct subject){"slow call", function->name, module, call->pid, call->tid, NULL},
            &call->counters, counts_metrics(counts, &call->counters, call->ns));
}

void view_counters_rows(struct rows *rows, struct profile *profile, const struct listing *listing)
{
    add_fields(rows, &(struct subject){0}, NULL, &(struct counter_reading){.unit = ""}, NULL,
               rows_end_header);
    const struct profile_counts *counts = profile->counts;
    if (!counts)
        return;
    add_subject(rows, (struct subject){.scope = "program"}, &counts->program,
                counts_program_metrics(counts));
    ARRAY_EACH (thread, counts->threads)
        add_subject(
            rows, (struct subject){"thread", thread->name, .pid = thread->pid, .tid = thread->tid},
            &thread->counters, counts_metrics(counts, &thread->counters, NAN));
    listing_apply(listing, &profile->called);
    ARRAY_EACH (function, profile->called)
        add_function(rows, counts, *function);
}
