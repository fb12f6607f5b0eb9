#include "runtime/harvest/stack_names.h"

#include "runtime/harvest/stacks/libc/libc.h"
#include "runtime/harvest/stacks/unwinder.h"
#include "runtime/harvest/stored_heap.h"
#include "runtime/support/names.h"

#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

enum {
    MAPPING_LIMIT = 1 << 16,
    LARGEST_NAMES = 1 << 24,
};

struct known_mapping {
    struct mapping mapping;
    struct placed_module *module; /* once it is needed */
};

struct address_space {
    const struct journal_file *file;
    struct code_files *code_files;
    uint64_t next; /* the first mapping that has not been read */
    ARRAY_OF(struct known_mapping) mappings;
};

/* Damage here costs a stack its frames, and the rest of the profile nothing. */
static bool read_quietly(const struct journal_file *file, uint64_t offset, void *data, size_t size)
{
    return offset < INT64_MAX && pread(file->descriptor, data, size, (off_t)offset) > 0;
}

static char *catalog_text(const struct journal_file *file, uint64_t catalog, uint32_t string)
{
    char text[PATH_MAX] = {0};
    return string && read_quietly(file, catalog + string, text, sizeof text - 1) ? xstrdup(text)
                                                                                 : NULL;
}

static struct placed_module *place(const struct address_space *space, const struct mapping *mapping)
{
    const struct journal_file *file = space->file;
    struct catalog catalog = {0};
    read_quietly(file, mapping->catalog, &catalog, sizeof catalog);
    char *name = catalog_text(file, mapping->catalog, catalog.name);
    char *path = catalog_text(file, mapping->catalog, catalog.path);
    char *build_id = catalog_text(file, mapping->catalog, catalog.build_id);
    struct placed_module *module = xmalloc(sizeof *module);
    *module = (struct placed_module){
        .base = mapping->base,
        .size = mapping->size,
        .bias = mapping->base - catalog.origin,
        .name = name ? name : xstrdup("?"),
        .file = path ? code_file_open(space->code_files, path, build_id) : NULL};
    free(path);
    free(build_id);
    return module;
}

static const struct placed_module *find_module(void *context, uint64_t address)
{
    struct address_space *space = context;
    for (uint32_t i = 0; i < MAPPING_LIMIT; i++) {
        struct mapping mapping = {0};
        if (i == space->mappings.count) {
            if (!space->next || !read_quietly(space->file, space->next, &mapping, sizeof mapping))
                break;
            ARRAY_PUSH(space->mappings, (struct known_mapping){mapping, NULL});
            space->next = mapping.next;
        }
        struct known_mapping *known = &space->mappings.items[i];
        if (address - known->mapping.base >= known->mapping.size)
            continue;
        if (!known->module)
            known->module = place(space, &known->mapping);
        return known->module;
    }
    return NULL;
}

/* What calls main() or a thread's function says nothing about the program. */
static bool is_start_up_code(const struct unwound_frame *frame)
{
    return libc_starts_threads(frame->module->name) ||
           (frame->module->file && frame->function_start == code_file_entry(frame->module->file));
}

static void add_text(byte_array *names, const char *text)
{
    bytes_append(names, text ? text : "", text ? strlen(text) + 1 : 1, 1);
}

static void add_frame(byte_array *names, const struct unwound_frame *frame)
{
    const struct placed_module *module = frame->module;
    char *selector = name_of_address(frame->function_start ? frame->function_start : frame->address,
                                     module->name);
    const code_place_array unknown = {&(struct code_place){0}, 1, 1};
    /* Unpacking the C library's debug information would take longer than all the rest. */
    const code_place_array *places =
        module->file ? code_file_describe(module->file, frame->address,
                                          !libc_starts_threads(frame->module->name))
                     : &unknown;
    ARRAY_EACH (place, *places) {
        add_text(names, place->function ? place->function : selector);
        char *source = place->file ? xasprintf("%s:%" PRIu32, place->file, place->line) : NULL;
        add_text(names, place->is_inlined ? NULL : module->name);
        add_text(names, source);
        free(source);
    }
    free(selector);
}

static void make_names(const struct journal_file *file, struct code_files *code_files,
                       const struct kept_stack *stack, byte_array *names)
{
    struct address_space space = {.file = file, .code_files = code_files, .next = stack->mappings};
    unwound_frame_array frames = {0};
    const bool is_whole =
        unwinder_walk(stack, (struct module_finder){find_module, &space}, &frames);
    while (is_whole && frames.count > 1 && is_start_up_code(&frames.items[frames.count - 1]))
        frames.count--;
    ARRAY_PUSH(*names, !is_whole);
    ARRAY_EACH (frame, frames)
        add_frame(names, frame);
    free(frames.items);
    ARRAY_EACH (known, space.mappings) {
        if (known->module)
            free(known->module->name);
        free(known->module);
    }
    free(space.mappings.items);
}

static char *take_text(struct obstack *memory, const char **at)
{
    const char *text = *at;
    *at += strlen(text) + 1;
    return proto_text(memory, text, LARGEST_NAMES);
}

void stack_names_read(struct harvest *harvest, const struct kept_stack *stack,
                      Stored__SlowCall *call)
{
    struct journal_file *file = harvest->file;
    struct obstack *memory = &harvest->memory;
    byte_array names = {0};
    if (!stack->names)
        make_names(file, harvest->code_files, stack, &names);
    else if (stack->names_size < LARGEST_NAMES)
        journal_file_read(file, stack->names,
                          memset(ARRAY_EXTEND(names, stack->names_size), 0, stack->names_size),
                          stack->names_size);
    const uint32_t size = names.count;
    bytes_append(&names, NULL, 3, 1); /* so that a damaged frame has its three strings */
    call->is_stack_cut = names.items[0] != 0;
    for (const char *at = (const char *)names.items + 1; at < (const char *)names.items + size;) {
        Stored__Frame *frame = PROTO_NEW(memory, frame);
        frame->function = take_text(memory, &at);
        frame->module = take_text(memory, &at);
        frame->source = take_text(memory, &at);
        frame->is_inlined = !*frame->module;
        PROTO_PUSH(memory, call, stack, frame);
    }
    for (size_t i = call->n_stack; i-- > 1;)
        if (call->stack[i - 1]->is_inlined)
            call->stack[i - 1]->module = call->stack[i]->module;
    free(names.items);
}

struct named_stack {
    heap_ref ref;
    struct kept_stack *stack;
};

void stack_names_store(struct journal_file *file, struct code_files *code_files,
                       const struct recorder_block *recorder,
                       uint64_t (*append)(void *context, const byte_array *bytes), void *context)
{
    ARRAY_OF(struct named_stack) named = {0};
    byte_array names = {0};
    struct kept_stack header = {.next = recorder->fold.stacks};
    for (heap_ref ref = UINT32_MAX; header.next && header.next < ref;) {
        ref = header.next;
        if (!stored_heap_read(file, recorder, ref, &header, sizeof header) ||
            header.size > header.capacity || header.capacity > LARGEST_NAMES)
            break;
        struct kept_stack *stack = xmalloc(sizeof header + header.capacity);
        if (header.names || !stored_heap_read(file, recorder, ref, stack,
                                              (uint32_t)sizeof header + header.capacity)) {
            free(stack);
            continue;
        }
        const uint32_t start = names.count;
        make_names(file, code_files, stack, &names);
        memset(stack->bytes, 0, header.capacity);
        *stack = (struct kept_stack){.next = header.next,
                                     .capacity = header.capacity,
                                     .names_size = names.count - start,
                                     .names = start};
        ARRAY_PUSH(named, (struct named_stack){ref, stack});
    }
    const uint64_t offset = names.count ? append(context, &names) : 0;
    ARRAY_EACH (entry, named) {
        /* On a full disk the names are lost, and the copy is wiped all the same. */
        entry->stack->names = offset ? entry->stack->names + offset : 0;
        stored_heap_write(file, recorder, entry->ref, entry->stack,
                          (uint32_t)sizeof header + entry->stack->capacity);
        free(entry->stack);
    }
    free(named.items);
    free(names.items);
}
