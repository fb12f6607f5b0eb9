#include "runtime/reports/views/json_rows.h"

#include "runtime/model/profile_figures.h"
#include "runtime/reports/views/counters.h"
#include "runtime/reports/views/samples.h"
#include "runtime/reports/views/spread.h"

#include <inttypes.h>
#include <math.h>
#include <time.h>

static json_object *json_of_rate(double hz)
{
    return hz < 1e18 ? json_object_new_int64(llround(hz)) : NULL;
}

static json_object *json_of_clock(const struct profile *profile)
{
    json_object *clock = json_object_new_object();
    const bool is_known = profile->clock_hz < 1e18;
    json_put(clock, "source", json_text(!is_known ? NULL : profile->has_tsc ? "tsc" : "kernel"));
    json_put(clock, "hz", json_of_rate(profile->clock_hz));
    json_put(clock, "probe_cost_ns", json_tenths(profile->timed_call_ns));
    json_put(clock, "count_cost_ns", json_tenths(profile->counted_call_ns));
    return clock;
}

static json_object *json_of_machine(const struct machine *machine)
{
    if (!machine->started_at)
        return NULL;
    char date[32];
    struct tm fields;
    const bool has_date = gmtime_r(&(time_t){machine->started_at}, &fields) &&
                          strftime(date, sizeof date, "%Y-%m-%dT%H:%M:%SZ", &fields);
    json_object *row = json_object_new_object();
    json_put(row, "host", json_text(machine->host));
    json_put(row, "kernel", json_text(machine->kernel));
    json_put(row, "cpu", json_text(machine->cpu));
    json_put(row, "cpu_count", json_object_new_uint64(machine->cpu_count));
    json_put(row, "started_at", json_text(has_date ? date : NULL));
    return row;
}

static json_object *json_of_process(const struct profile_process *process)
{
    static const char *const states[] = {[FATE_UNKNOWN] = "unknown",
                                         [FATE_RUNNING] = "running",
                                         [FATE_KILLED] = "killed",
                                         [FATE_FINISHED] = "finished"};
    json_object *row = json_object_new_object();
    json_put(row, "pid", json_object_new_int(process->pid));
    json_put(row, "rank", process->rank < 0 ? NULL : json_object_new_int(process->rank));
    json_put(row, "host", json_text(process->host));
    json_put(row, "command", json_text(process->command));
    json_put(row, "finished", json_object_new_boolean(process->fate == FATE_FINISHED));
    json_put(row, "state", json_text(states[process->fate]));
    json_put(row, "clock", json_text(process->has_tsc ? "tsc" : "kernel"));
    json_put(row, "hz", json_of_rate(process->clock_hz));
    json_put(row, "reset_at_ns", json_tenths(process->reset_at_ns));
    return row;
}

json_object *json_of_module(const struct profile_module *module)
{
    json_object *row = json_object_new_object();
    json_put(row, "name", json_text(module->name));
    json_put(row, "path", json_text(module->path));
    json_put(row, "build_id", json_text(module->build_id));
    json_put(row, "functions", json_object_new_uint64(module->function_count));
    json_put(row, "selected", json_object_new_uint64(module->selected));
    json_put(row, "probed", json_object_new_uint64(module->selected - module->skipped));
    json_put(row, "code_bytes",
             module->code_bytes ? json_object_new_uint64(module->code_bytes) : NULL);
    json_put(row, "known_code_bytes",
             module->code_bytes ? json_object_new_uint64(module->known_code_bytes) : NULL);
    return row;
}

json_object *json_of_identity(const struct profile_function *function)
{
    char address[24];
    snprintf(address, sizeof address, "0x%" PRIx64, function->address);
    json_object *row = json_object_new_object();
    json_put(row, "name", json_text(function->name));
    json_put(row, "module", json_text(function->module->name));
    const bool is_function = !function->sampled.samples || *function->name != '[';
    json_put(row, "address", json_text(is_function ? address : NULL));
    if (function->reason)
        json_put(row, "reason", json_text(function->reason));
    return row;
}

static json_object *spreads_of(const struct profile_function *function)
{
    if (function->spreads[SPREAD_CALLS].processes < 2)
        return NULL;
    json_object *spreads = json_object_new_object();
    for (int measure = 0; measure < SPREAD_MEASURES; measure++) {
        json_object *row = function->spreads[measure].processes ? json_object_new_object() : NULL;
        if (row)
            json_put_fields(row, spread_fields_of(&function->spreads[measure]).all, SPREAD_FIELDS);
        json_put(spreads, spread_measure_names[measure], row);
    }
    return spreads;
}

static void put_arguments(json_object *row, const struct slow_call *call)
{
    json_object *values = json_object_new_array();
    json_object *names = json_object_new_array();
    ARRAY_EACH (value, call->values) {
        json_object_array_add(names, json_text(value->name));
        json_object_array_add(values, !value->is_known ? NULL
                                      : value->text    ? json_text(value->text)
                                                       : json_object_new_int64(value->number));
    }
    json_put(row, "args", values);
    json_put(row, "arg_names", names);
}

static void put_stack(json_object *row, const struct slow_call *call)
{
    json_object *functions = json_object_new_array();
    json_object *modules = json_object_new_array();
    json_object *sources = json_object_new_array();
    json_object *inlined = json_object_new_array();
    ARRAY_EACH (frame, call->stack) {
        json_object_array_add(functions, json_text(frame->function));
        json_object_array_add(modules, json_text(frame->module));
        json_object_array_add(sources, json_text(frame->source));
        json_object_array_add(inlined, json_object_new_boolean(frame->is_inlined));
    }
    json_put(row, "stack", functions);
    json_put(row, "stack_modules", modules);
    json_put(row, "sources", sources);
    json_put(row, "stack_inlined", inlined);
    json_put(row, "stack_cut", json_object_new_boolean(call->is_stack_cut));
}

static json_object *inner_calls(const struct slow_call *call)
{
    json_object *rows = json_object_new_array();
    ARRAY_EACH (inner, call->inside) {
        json_object *row = json_object_new_object();
        json_put(row, "name", json_text(inner->function->name));
        json_put(row, "module", json_text(inner->function->module->name));
        json_put(row, "depth", json_object_new_uint64(inner->depth));
        json_put(row, "calls", json_object_new_uint64(inner->calls));
        json_put(row, "ns", json_tenths(inner->ns));
        json_put(row, "lower_bound", json_object_new_boolean(inner->is_partial));
        json_object_array_add(rows, row);
    }
    return rows;
}

json_object *json_of_slowest(const struct profile *profile, const slow_call_array *slowest)
{
    json_object *rows = json_object_new_array_ext((int)slowest->count + 1);
    ARRAY_EACH (call, *slowest) {
        json_object *row = json_object_new_object();
        json_put(row, "ns", json_tenths(call->ns));
        json_put(row, "off_cpu_ns", json_tenths(call->off_cpu_ns));
        json_put(row, "at_ns", json_tenths(call->at_ns));
        json_put(row, "pid", json_object_new_int(call->pid));
        json_put(row, "tid", json_object_new_int(call->tid));
        counters_put(row, profile->counts, &call->counters, call->ns);
        put_arguments(row, call);
        put_stack(row, call);
        json_put(row, "inside", inner_calls(call));
        json_object_array_add(rows, row);
    }
    return rows;
}

json_object *json_of_function(const struct profile *profile,
                              const struct profile_function *function)
{
    json_object *row = json_of_identity(function);
    json_put_fields(row, fields_of(function).all, FUNCTION_FIELDS);
    const struct field sum = field_if_known("sum", function_sum(function, function->sum));
    json_put_fields(row, &sum, 1);
    if (profile->sampling)
        json_put_fields(row, samples_fields_of(profile->sampling, function->sampled).all,
                        SAMPLE_FIELDS);
    json_put(row, "spread", spreads_of(function));
    counters_put_function(row, profile->counts, function);
    json_put(row, "slowest", json_of_slowest(profile, &function->slowest));
    return row;
}

void json_write_setting(FILE *out, const struct profile *profile)
{
    json_write_member(out, "clock", json_of_clock(profile));
    json_write_member(out, "machine", json_of_machine(&profile->machine));
    if (profile->sampling)
        samples_write_json_settings(out, profile->sampling);
}

void json_write_origin(FILE *out, const struct profile *profile)
{
    json_write_setting(out, profile);
    struct json_list list = json_begin_list(out, "processes");
    ARRAY_EACH (process, profile->processes)
        json_write_row(&list, json_of_process(process));
    json_end_list(&list);
}
