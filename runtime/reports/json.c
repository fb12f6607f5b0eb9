#include "runtime/profile/format.h"
#include "runtime/reports/fields.h"
#include "runtime/reports/report.h"

#include <inttypes.h>
#include <json-c/json.h>
#include <math.h>

static void put(json_object *object, const char *key, json_object *value)
{
    json_object_object_add_ex(object, key, value,
                              JSON_C_OBJECT_ADD_KEY_IS_NEW | JSON_C_OBJECT_KEY_IS_CONSTANT);
}

static json_object *string_or_null(const char *text)
{
    return text ? json_object_new_string(text) : NULL;
}

static json_object *value_of(const struct field *field)
{
    if (field->type == FIELD_FLAG)
        return json_object_new_boolean(field->count != 0);
    if (field->type == FIELD_COUNT)
        return json_object_new_uint64(field->count);
    const struct short_text number = field_text(field);
    return *number.text ? json_object_new_double_s(field->ns, number.text) : NULL;
}

static json_object *nanoseconds(double ns)
{
    return value_of(&(struct field){.type = FIELD_NS, .ns = ns});
}

static json_object *clock_of(const struct profile *profile)
{
    json_object *clock = json_object_new_object();
    const bool is_known = profile->clock_hz < 1e18;
    put(clock, "source", string_or_null(!is_known ? NULL : profile->has_tsc ? "tsc" : "kernel"));
    put(clock, "hz", is_known ? json_object_new_int64(llround(profile->clock_hz)) : NULL);
    put(clock, "probe_cost_ns", nanoseconds(profile->timed_call_ns));
    put(clock, "count_cost_ns", nanoseconds(profile->counted_call_ns));
    return clock;
}

static json_object *process_row(const struct profile *profile, uint32_t index)
{
    const struct profile_process *process = &profile->processes.items[index];
    json_object *row = json_object_new_object();
    put(row, "pid", json_object_new_int(process->pid));
    put(row, "command", json_object_new_string(process->command));
    put(row, "finished", json_object_new_boolean(process->is_finished));
    return row;
}

static json_object *module_row(const struct profile *profile, uint32_t index)
{
    const struct profile_module *module = profile->modules.items[index];
    json_object *row = json_object_new_object();
    put(row, "name", json_object_new_string(module->name));
    put(row, "path", string_or_null(module->path));
    put(row, "build_id", string_or_null(module->build_id));
    put(row, "functions", json_object_new_uint64(module->function_count));
    put(row, "selected", json_object_new_uint64(module->selected));
    put(row, "probed", json_object_new_uint64(module->selected - module->skipped));
    return row;
}

static json_object *identity_of(const struct profile_function *function)
{
    char address[24];
    snprintf(address, sizeof address, "0x%" PRIx64, function->address);
    json_object *row = json_object_new_object();
    put(row, "name", json_object_new_string(function->name));
    put(row, "module", json_object_new_string(function->module->name));
    put(row, "address", json_object_new_string(address));
    if (function->reason)
        put(row, "reason", json_object_new_string(function->reason));
    return row;
}

static json_object *skipped_row(const struct profile *profile, uint32_t index)
{
    return identity_of(profile->skipped.items[index]);
}

static json_object *function_row(const struct profile *profile, uint32_t index)
{
    json_object *row = identity_of(profile->called.items[index]);
    const struct function_fields fields = fields_of(profile->called.items[index]);
    for (size_t i = 0; i < FUNCTION_FIELDS; i++)
        put(row, fields.all[i].name, value_of(&fields.all[i]));
    return row;
}

static json_object *warning_row(const struct profile *profile, uint32_t index)
{
    return json_object_new_string(profile->warnings.items[index]);
}

static void write_value(FILE *out, json_object *value)
{
    fputs(json_object_to_json_string_ext(value,
                                         JSON_C_TO_STRING_SPACED | JSON_C_TO_STRING_NOSLASHESCAPE),
          out);
    json_object_put(value);
}

/* A row to a line, each built and dropped in turn, so that memory does not grow with the report. */
static void write_list(FILE *out, const struct profile *profile, const char *key, uint32_t count,
                       json_object *(*row)(const struct profile *, uint32_t))
{
    fprintf(out, ",\n  \"%s\": [", key);
    for (uint32_t i = 0; i < count; i++) {
        fputs(i ? ",\n    " : "\n    ", out);
        write_value(out, row(profile, i));
    }
    fputs(count ? "\n  ]" : "]", out);
}

static void write_start(FILE *out, const struct profile *profile)
{
    fprintf(out, "{\n  \"format\": %d", PROFILE_VERSION);
    write_list(out, profile, "modules", profile->modules.count, module_row);
    write_list(out, profile, "skipped", profile->skipped.count, skipped_row);
}

static void write_end(FILE *out, const struct profile *profile)
{
    write_list(out, profile, "warnings", profile->warnings.count, warning_row);
    fputs("\n}\n", out);
}

void report_write_json(FILE *out, const struct profile *profile)
{
    write_start(out, profile);
    fputs(",\n  \"clock\": ", out);
    write_value(out, clock_of(profile));
    write_list(out, profile, "processes", profile->processes.count, process_row);
    write_list(out, profile, "functions", profile->called.count, function_row);
    fprintf(out, ",\n  \"lost_events\": %" PRIu64, profile->lost_events);
    write_end(out, profile);
}

void report_write_coverage_json(FILE *out, const struct profile *profile)
{
    write_start(out, profile);
    write_end(out, profile);
}
