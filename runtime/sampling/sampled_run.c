#include "runtime/sampling/sampled_run.h"

#include "runtime/archive/archiving.h"
#include "runtime/archive/catalogs.h"

#include <sys/utsname.h>
#include <unistd.h>

void sampled_run_begin(struct sampled_run *run)
{
    proto_begin(&run->memory);
    run->places = xcalloc(run->sampler->tally.place_count + 1, sizeof *run->places);
    sampled_run_add_warnings(run);
}

static ProtobufCBinaryData bytes_of(struct obstack *memory, const char *text)
{
    return proto_bytes(memory, text, text ? strlen(text) : 0);
}

static int compare_functions(const void *left, const void *right)
{
    return COMPARE((*(struct sampled_place *const *)left)->function_address,
                   (*(struct sampled_place *const *)right)->function_address);
}

/* The catalog has the functions that were sampled. */
static void add_functions(struct sampled_run *run, const struct tally_file *file,
                          Stored__Catalog *stored)
{
    ARRAY_OF(struct sampled_place *) places = {0};
    HASH_EACH (place, file->places)
        ARRAY_PUSH(places, &run->places[place->number]);
    ARRAY_SORT(places, compare_functions);
    byte_array styles = {0};
    byte_array symbols = {0};
    uint32_t address = 0;
    ARRAY_EACH (item, places) {
        struct sampled_place *place = *item;
        if (!styles.count || place->function_address != address) {
            const char *symbol = place->symbol ? place->symbol : "";
            PROTO_PUSH(&run->memory, stored, address_steps,
                       (int32_t)(place->function_address - address));
            address = place->function_address;
            ARRAY_PUSH(styles, STYLE_NONE);
            bytes_append(&symbols, symbol, strlen(symbol) + 1, 1);
            run->function_ids++;
        }
        place->function_id = run->function_ids;
    }
    stored->styles = proto_bytes(&run->memory, styles.items, styles.count);
    stored->symbols = proto_bytes(&run->memory, symbols.items, symbols.count);
    free(styles.items);
    free(symbols.items);
    free(places.items);
}

void sampled_run_add_file(struct sampled_run *run, const struct sampled_file *file)
{
    Stored__Catalog *stored = PROTO_NEW(&run->memory, catalog);
    stored->previous = run->catalogs.count;
    stored->module = bytes_of(&run->memory, lbasename(file->file->path));
    stored->path = bytes_of(&run->memory, file->file->path);
    stored->build_id = bytes_of(&run->memory, file->build_id);
    stored->origin = file->origin;
    stored->function_count = file->function_count;
    stored->first_id = run->function_ids + 1;
    add_functions(run, file->file, stored);
    struct catalog *catalog = catalogs_load(stored);
    ARRAY_PUSH(run->catalogs, catalog);
}

static struct catalog *catalog_of_warnings(const struct sampled_run *run, struct obstack *memory)
{
    Stored__Catalog *stored = PROTO_NEW(memory, catalog);
    stored->previous = run->catalogs.count;
    ARRAY_EACH (warning, run->warnings) {
        Stored__Note *note = PROTO_NEW(memory, note);
        note->kind = NOTE_WARNING;
        note->text = bytes_of(memory, *warning);
        PROTO_PUSH(memory, stored, notes, note);
    }
    return catalogs_load(stored);
}

static Stored__Sampling *sampling_of(const struct sampled_run *run, struct obstack *memory)
{
    const struct sampler *sampler = run->sampler;
    Stored__Sampling *sampling = PROTO_NEW(memory, sampling);
    sampling->command = proto_text(memory, run->command, SIZE_MAX);
    sampling->event = proto_counter(memory, &sampler->sampling.event);
    sampling->period = sampler->sampling.period;
    sampling->lost = sampler->lost;
    sampling->throttles = sampler->throttles;
    sampling->elapsed_ns = (uint64_t)run->elapsed_ns;
    sampling->user_ns = (uint64_t)run->user_ns;
    sampling->system_ns = (uint64_t)run->system_ns;
    return sampling;
}

static Stored__Program *program_of(const struct sampled_run *run, struct obstack *memory)
{
    Stored__Program *program = PROTO_NEW(memory, program);
    struct utsname system = {0};
    uname(&system);
    program->machine = proto_machine(memory, &run->machine, system.machine);
    program->rank = NO_RANK;
    program->wall_ns = (uint64_t)run->started.tv_sec * 1000000000 + (uint64_t)run->started.tv_nsec;
    program->started_ns = program->started_at = run->started_ns;
    program->ns_per_tick = 1;
    program->sampling = sampling_of(run, memory);
    return program;
}

/* The kernel tells only the name of a program, and not how it ended. More is known of the first. */
static Stored__Process *process_of(const struct sampled_run *run, struct obstack *memory,
                                   const struct tally_process *found)
{
    const bool is_first = found == run->sampler->tally.processes.items[0];
    Stored__Process *process = PROTO_NEW(memory, process);
    process->pid = (int32_t)found->pid;
    process->parent_pid = (int32_t)found->parent_pid;
    process->command =
        proto_text(memory, is_first && found->execs <= 1 ? run->command : found->program, SIZE_MAX);
    process->started_ns = found->started_ns ? found->started_ns : run->started_ns;
    process->catalog = run->catalogs.count + 1;
    if (is_first) {
        process->fate =
            run->was_killed ? STORED__PROCESS__FATE__KILLED : STORED__PROCESS__FATE__FINISHED;
        process->ended_ns = run->started_ns + (uint64_t)run->elapsed_ns;
    }
    return process;
}

static void play_thread(const struct sampled_run *run, const struct tally_thread *found,
                        struct recording_sink *sink)
{
    struct obstack memory;
    proto_begin(&memory);
    Stored__Thread *thread = PROTO_NEW(&memory, thread);
    thread->tid = (int32_t)found->tid;
    thread->threads = found->threads ? found->threads : 1; /* the first one's start is not seen */
    thread->name = proto_text(&memory, found->name, sizeof found->name);
    HASH_EACH (counted, found->spots) {
        const struct sampled_place *place = &run->places[counted->place];
        Stored__Spot *spot = PROTO_NEW(&memory, spot);
        spot->function = place->function_id;
        spot->n_sources = place->n_sources;
        spot->sources = place->sources;
        spot->samples = counted->counts.samples;
        spot->in_kernel = counted->counts.in_kernel;
        spot->events = counted->counts.events;
        PROTO_PUSH(&memory, thread, spots, spot);
    }
    sink->thread(sink, thread);
    proto_end(&memory);
}

void sampled_run_play(const struct sampled_run *run, struct recording_sink *sink)
{
    struct obstack memory;
    proto_begin(&memory);
    struct catalog *warnings = catalog_of_warnings(run, &memory);
    sink->program(sink, program_of(run, &memory), &(struct trace_file){.descriptor = -1});
    ARRAY_EACH (catalog, run->catalogs)
        sink->catalog(sink, *catalog);
    sink->catalog(sink, warnings);
    ARRAY_EACH (process, run->sampler->tally.processes) {
        sink->process(sink, process_of(run, &memory, *process));
        HASH_EACH (thread, (*process)->threads)
            play_thread(run, thread, sink);
    }
    sink->end(sink);
    free(warnings);
    proto_end(&memory);
}

static void play(const void *run, struct recording_sink *sink)
{
    sampled_run_play(run, sink);
}

char *sampled_run_store(const struct sampled_run *run, const struct run_folder *folder)
{
    char *name = run_folder_profile_name(run->started, getpid(), NO_RANK);
    char *problem = archiving_store(folder, name, play, run);
    free(name);
    return problem;
}

void sampled_run_free(struct sampled_run *run)
{
    ARRAY_EACH (catalog, run->catalogs)
        free(*catalog);
    free(run->catalogs.items);
    free(run->places);
    strings_free(&run->warnings);
    proto_end(&run->memory);
}
