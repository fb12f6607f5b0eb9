/* pprof's gzipped profile.proto: a sample for each calling context, or for each source line that
 * was sampled. Readers merge messages that follow one another, so each record is written as a small
 * Profile of its own. */
#include "runtime/model/profile_figures.h"
#include "runtime/reports/formats/formats.h"
#include "runtime/reports/formats/pprof.pb-c.h"
#include "runtime/reports/writing/numbering.h"
#include "runtime/support/hash.h"

#include <errno.h>
#include <math.h>
#include <unistd.h>
#include <zlib.h>

enum {
    /* Processes load a module at different addresses, so each gets a made-up range of this size. */
    MAPPING_BITS = 40,
};

struct pprof {
    gzFile file;
    byte_array packed;
    int64_t string_count;
    struct numbering modules;
    struct numbering functions;
    ARRAY_OF(uint64_t) unplaced_calls; /* by function number, from 1 */
    ARRAY_OF(uint64_t) stack;
    uint64_t place_count;
};

#define PART(...)                                                                                  \
    (&(Pprof__Profile){PROTOBUF_C_MESSAGE_INIT(&pprof__profile__descriptor), __VA_ARGS__})

static void write_part(struct pprof *pprof, const Pprof__Profile *part)
{
    const uint32_t size = (uint32_t)pprof__profile__get_packed_size(part);
    pprof->packed.count = 0;
    pprof__profile__pack(part, ARRAY_EXTEND(pprof->packed, size));
    gzwrite(pprof->file, pprof->packed.items, size);
}

/* Returns its index in the string table. */
static int64_t write_string(struct pprof *pprof, const char *text)
{
    char *copy = xstrdup(text);
    write_part(pprof, PART(.n_string_table = 1, .string_table = &copy));
    free(copy);
    return pprof->string_count++;
}

static Pprof__ValueType value_type(struct pprof *pprof, const char *name, const char *unit)
{
    Pprof__ValueType type = PPROF__VALUE_TYPE__INIT;
    type.type = write_string(pprof, name);
    type.unit = write_string(pprof, unit);
    return type;
}

/* A sample has a count and an amount. */
static void write_header(struct pprof *pprof, const struct profile *profile)
{
    const struct profile_sampling *sampling = profile->sampling;
    write_string(pprof, "");
    Pprof__ValueType count = value_type(pprof, sampling ? "samples" : "calls", "count");
    /* The names by which fleet profilers know elapsed time and CPU time. */
    Pprof__ValueType amount = !sampling            ? value_type(pprof, "wall", "nanoseconds")
                              : sampling->is_clock ? value_type(pprof, "cpu", "nanoseconds")
                                                   : value_type(pprof, sampling->event, "count");
    write_part(pprof,
               PART(.n_sample_type = 2, .sample_type = (Pprof__ValueType *[]){&count, &amount},
                    .default_sample_type = amount.type, .period_type = &amount,
                    .period = sampling ? (int64_t)sampling->period : 1,
                    .time_nanos = profile->machine.started_at * 1000000000));
}

static void write_comment(struct pprof *pprof, const char *text)
{
    int64_t index = write_string(pprof, text);
    write_part(pprof, PART(.n_comment = 1, .comment = &index));
}

/* A sample's value cannot carry the marks of the other formats. */
static void write_caveats(struct pprof *pprof, const struct profile *profile)
{
    const struct mark_set marks = functions_marks(&profile->called);
    bool has_gaps = false;
    ARRAY_EACH (function, profile->called)
        has_gaps |= function_self(*function).mark == MARK_NOT_MEASURED;
    if (marks.has[MARK_ESTIMATE])
        write_comment(pprof, "Some times are estimates.");
    if (marks.has[MARK_LOWER_BOUND])
        write_comment(pprof, "Some times are lower bounds: the end of some calls was not seen.");
    if (profile->sampling)
        write_comment(pprof,
                      "No call stacks were sampled: the only callers are those that inline.");
    else if (has_gaps)
        write_comment(pprof, "Some functions were counted but not timed.");
    ARRAY_EACH (warning, profile->warnings)
        write_comment(pprof, *warning);
}

static uint64_t mapping_of(struct pprof *pprof, const struct profile_module *module)
{
    const uint32_t known = pprof->modules.count;
    Pprof__Mapping mapping = PPROF__MAPPING__INIT;
    mapping.id = numbering_of(&pprof->modules, module);
    if (mapping.id <= known)
        return mapping.id;
    mapping.memory_start = mapping.id << MAPPING_BITS;
    mapping.memory_limit = (mapping.id + 1) << MAPPING_BITS;
    mapping.filename = write_string(pprof, module->path ? module->path : module->name);
    mapping.build_id = module->build_id ? write_string(pprof, module->build_id) : 0;
    mapping.has_functions = true;
    write_part(pprof, PART(.n_mapping = 1, .mapping = &(Pprof__Mapping *){&mapping}));
    return mapping.id;
}

/* A function and its one location have the same id. NULL stands for the contexts not kept. */
static uint64_t location_of(struct pprof *pprof, const struct profile_function *function)
{
    const uint32_t id = numbering_of(&pprof->functions, function);
    if (id <= pprof->unplaced_calls.count)
        return id;
    ARRAY_PUSH(pprof->unplaced_calls, function ? function->calls : 0);
    Pprof__Function record = PPROF__FUNCTION__INIT;
    record.id = id;
    record.name = write_string(pprof, function ? function->name : "[context not kept]");
    Pprof__Line line = PPROF__LINE__INIT;
    line.function_id = id;
    Pprof__Location location = PPROF__LOCATION__INIT;
    location.id = id;
    location.n_line = 1;
    location.line = &(Pprof__Line *){&line};
    if (function) {
        location.mapping_id = mapping_of(pprof, function->module);
        location.address = (location.mapping_id << MAPPING_BITS) + function->address;
    }
    write_part(pprof, PART(.n_function = 1, .function = &(Pprof__Function *){&record},
                           .n_location = 1, .location = &(Pprof__Location *){&location}));
    return id;
}

static void write_values(struct pprof *pprof, uint64_t *stack, size_t depth, int64_t values[2])
{
    Pprof__Sample sample = PPROF__SAMPLE__INIT;
    sample.n_location_id = depth;
    sample.location_id = stack;
    sample.n_value = 2;
    sample.value = values;
    write_part(pprof, PART(.n_sample = 1, .sample = &(Pprof__Sample *){&sample}));
}

/* The tree only estimates where a paced function's calls came from. So a context gets no more of
 * the function's exact count than is left. */
static void write_sample(struct pprof *pprof, const struct profile_context *leaf)
{
    const uint64_t id = location_of(pprof, leaf->key.function);
    uint64_t *unplaced = &pprof->unplaced_calls.items[id - 1];
    const uint64_t calls = leaf->calls < *unplaced ? leaf->calls : *unplaced;
    *unplaced -= calls;
    int64_t values[] = {(int64_t)calls, leaf->self_ns > 0 ? llround(leaf->self_ns) : 0};
    if (!values[0] && !values[1])
        return;
    pprof->stack.count = 0;
    for (const struct profile_context *context = leaf; context; context = context->key.parent)
        ARRAY_PUSH(pprof->stack, location_of(pprof, context->key.function));
    write_values(pprof, pprof->stack.items, pprof->stack.count, values);
}

static void write_contexts(struct pprof *pprof, const struct profile *profile)
{
    HASH_EACH (leaf, profile->contexts)
        write_sample(pprof, leaf);
    const struct profile_context not_kept = {0};
    ARRAY_EACH (function, profile->called)
        write_sample(pprof,
                     &(struct profile_context){.key = {&not_kept, *function}, .calls = UINT64_MAX});
}

/* Readers merge the functions that have one name and file. */
static uint64_t write_place(struct pprof *pprof, const struct source_place *place)
{
    Pprof__Function record = PPROF__FUNCTION__INIT;
    record.id = ++pprof->place_count;
    record.name = write_string(pprof, place->function);
    record.filename = place->file ? write_string(pprof, place->file) : 0;
    write_part(pprof, PART(.n_function = 1, .function = &(Pprof__Function *){&record}));
    return record.id;
}

static void write_line(struct pprof *pprof, const struct profile_line *line)
{
    Pprof__Location location = PPROF__LOCATION__INIT;
    location.id = pprof->place_count + 1;
    location.mapping_id = mapping_of(pprof, line->function->module);
    location.n_line = line->places.count;
    location.line = xcalloc(location.n_line, sizeof(Pprof__Line *));
    Pprof__Line *records = xcalloc(location.n_line, sizeof *records);
    for (uint32_t i = 0; i < line->places.count; i++) {
        pprof__line__init(location.line[i] = &records[i]);
        records[i].function_id = write_place(pprof, &line->places.items[i]);
        records[i].line = line->places.items[i].line;
    }
    write_part(pprof, PART(.n_location = 1, .location = &(Pprof__Location *){&location}));
    write_values(pprof, &location.id, 1,
                 (int64_t[]){(int64_t)line->counts.samples, (int64_t)line->counts.events});
    free(location.line);
    free(records);
}

char *report_write_pprof(FILE *out, const struct profile *profile)
{
    struct pprof pprof = {.file = gzdopen(dup(fileno(out)), "wb1")};
    if (!pprof.file)
        return xasprintf("cannot write the pprof profile: %s", strerror(errno));
    write_header(&pprof, profile);
    write_caveats(&pprof, profile);
    /* pprof takes the first mapping for the program, which is the first module. */
    ARRAY_EACH (module, profile->modules)
        mapping_of(&pprof, *module);
    if (profile->sampling) {
        ARRAY_EACH (line, profile->sampling->lines)
            write_line(&pprof, *line);
    } else {
        write_contexts(&pprof, profile);
    }

    char *problem = gzclose(pprof.file) == Z_OK
                        ? NULL
                        : xasprintf("cannot write the pprof profile: %s", strerror(errno));
    free(pprof.packed.items);
    free(pprof.unplaced_calls.items);
    free(pprof.stack.items);
    numbering_free(&pprof.modules);
    numbering_free(&pprof.functions);
    return problem;
}
