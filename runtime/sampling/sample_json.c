#include "runtime/reports/writing/json_output.h"
#include "runtime/sampling/samples.h"

static void put_place(json_object *object, const struct sample_place *place)
{
    json_put(object, "file", json_text(place->file));
    json_put(object, "line", place->file ? json_object_new_uint64(place->line) : NULL);
    json_put(object, "function", json_text(place->function));
}

static void put_line(json_object *object, const struct sample_row *row)
{
    json_object *callers = json_object_new_array();
    for (uint32_t i = 0; i < row->caller_count; i++) {
        json_object *caller = json_object_new_object();
        put_place(caller, &row->callers[i]);
        json_object_array_add(callers, caller);
    }
    put_place(object, &row->place);
    json_put(object, "inlined", json_object_new_boolean(row->caller_count > 0));
    json_put(object, "inlined_into", callers);
}

static json_object *row_of(const struct samples *samples, const struct sample_row *row,
                           bool is_line)
{
    json_object *object = json_object_new_object();
    if (is_line)
        put_line(object, row);
    else
        json_put(object, "name", json_text(row->place.function));
    json_put(object, "module", json_text(lbasename(row->module)));
    json_put(object, "samples", json_object_new_uint64(row->counts.samples));
    json_put(object, "kernel_samples",
             samples->sampler->sampling.event.modes & COUNTER_KERNEL
                 ? json_object_new_uint64(row->counts.in_kernel)
                 : NULL);
    json_put(object, "events", json_object_new_uint64(row->counts.events));
    json_put(object, "percent",
             json_tenths(100 * (double)row->counts.events / (double)samples->all.events));
    return object;
}

static void write_rows(FILE *out, const struct samples *samples, bool is_by_line, uint32_t top)
{
    const sample_row_array *rows = is_by_line ? &samples->lines : &samples->functions;
    struct json_list list = json_begin_list(out, is_by_line ? "lines" : "functions");
    for (uint32_t i = 0; i < rows->count && i < top; i++)
        json_write_row(&list, row_of(samples, &rows->items[i], is_by_line));
    json_end_list(&list);
}

void samples_write_json(FILE *out, const struct samples *samples, uint32_t top)
{
    const struct sampler *sampler = samples->sampler;
    const struct counter_spec *event = &sampler->sampling.event;
    json_begin_document(out);
    json_write_member(out, "command", json_text(samples->facts.command));
    json_write_member(out, "event", json_text(event->name));
    json_write_member(out, "domain", json_text(hwpc_domain_name(event->modes)));
    json_write_member(out, "unit", json_text(counter_spec_is_clock(event) ? "ns" : "events"));
    json_write_member(out, "period", json_tenths(samples_period(samples)));
    json_write_member(out, "samples", json_object_new_uint64(samples->all.samples));
    json_write_member(out, "lost_samples", json_object_new_uint64(sampler->lost));
    json_write_member(out, "throttled", json_object_new_uint64(sampler->throttles));
    json_write_member(out, "processes", json_object_new_uint64(sampler->tally.process_count));
    json_write_member(out, "threads", json_object_new_uint64(sampler->tally.thread_count));
    json_write_member(out, "elapsed_ns", json_tenths(samples->facts.wall_seconds * 1e9));
    json_write_member(out, "user_ns", json_tenths(samples->facts.user_seconds * 1e9));
    json_write_member(out, "system_ns", json_tenths(samples->facts.system_seconds * 1e9));
    write_rows(out, samples, false, top);
    write_rows(out, samples, true, top);
    json_write_texts(out, "warnings", &samples->warnings);
    json_end_document(out);
}
