#include "tests/unit/recording.h"

#include "runtime/harvest/thread_totals.h"
#include "runtime/model/merge/merge.h"
#include "tests/unit/unit.h"

static struct fold_state state;
static struct fold fold;
static uint32_t heap_limit = UINT32_MAX;
static ARRAY_OF(struct record) ring;
static uint32_t ring_size;
static struct profile profile;
static struct catalog *functions;

static bool grow(struct fold *growing, uint32_t size)
{
    if (size > heap_limit)
        return false;
    const uint32_t new_size = size + size / 8;
    char *old = growing->heap;
    growing->heap = old ? xmemdup(old, growing->heap_size, new_size) : xcalloc(new_size, 1);
    if (old)
        explicit_bzero(old, growing->heap_size);
    free(old);
    growing->heap_size = new_size;
    return true;
}

struct fold *recording_begin(uint32_t ring_records)
{
    fold = (struct fold){.state = &state, .grow = grow};
    ring_size = ring_records;
    ck_assert(fold_begin(&fold));
    return &fold;
}

void recording_limit_heap(uint32_t bytes)
{
    heap_limit = bytes;
}

static void fold_ring(void)
{
    const struct record *end = ring.items + ring.count;
    if (ring.count && fold_records(&fold, ring.items, end) != end)
        ck_abort_msg("the fold stopped early");
    ring.count = 0;
}

void recording_add(enum event_kind kind, uint32_t function, uint32_t stack, uint64_t ticks)
{
    ARRAY_PUSH(ring,
               (struct record){.ticks = ticks, .stack = stack, .site = site_make(function, kind)});
    if (ring.count == ring_size)
        fold_ring();
}

static struct catalog *make_catalog(void)
{
    byte_array bytes = {0};
    bytes_append(&bytes, &(struct catalog){.first_id = 1, .entry_count = RECORDING_FUNCTIONS},
                 sizeof(struct catalog), 1);
    for (uint32_t i = 1; i <= RECORDING_FUNCTIONS; i++)
        bytes_append(&bytes, &(struct catalog_entry){.address = i, .style = STYLE_RING},
                     sizeof(struct catalog_entry), 1);
    const uint32_t name = bytes_append(&bytes, "app", sizeof "app", 1);
    struct catalog *catalog = (struct catalog *)(void *)bytes.items;
    catalog->name = catalog->path = name;
    catalog->size = bytes.count;
    return catalog;
}

const struct profile *recording_end(void)
{
    fold_ring();
    fold_finish(&fold);
    functions = make_catalog();
    struct profile_builder builder =
        builder_begin(&profile, (struct profile_query){.wants_tree = true});
    struct recording_sink *sink = merge_begin(&builder, NULL);
    Stored__Program program = STORED__PROGRAM__INIT;
    Stored__Process process = STORED__PROCESS__INIT;
    Stored__Thread thread = STORED__THREAD__INIT;
    program.ns_per_tick = 1;
    process.catalog = 1;
    sink->program(sink, &program, &(struct trace_file){0});
    sink->catalog(sink, functions);
    sink->process(sink, &process);

    struct harvest harvest = {
        .sink = sink, .ns_per_tick = 1, .catalogs = &(struct listed_catalog){.catalog = functions}};
    proto_begin(&harvest.memory);
    struct thread_totals totals = {.harvest = &harvest, .thread = &thread};
    ck_assert(thread_totals_add_fold(&totals, &fold));
    thread_totals_commit(&totals);
    sink->thread(sink, &thread);
    sink->end(sink);
    proto_end(&harvest.memory);
    free(harvest.totals_by_id.items);
    builder_settle(&builder);
    return &profile;
}

const struct profile_function *recording_function(uint32_t function)
{
    return builder_function(profile.modules.items[0], functions, function - 1);
}
