#include "runtime/model/merge/samples.h"

#include "runtime/inside/journal/counter.h"
#include "runtime/support/hash.h"
#include "runtime/support/names.h"

static struct profile_sampling *new_sampling(const Stored__Sampling *stored, bool is_whole)
{
    Stored__Counter unnamed;
    stored__counter__init(&unnamed);
    const Stored__Counter *event = stored->event ? stored->event : &unnamed;
    struct profile_sampling *sampling = xmalloc(sizeof *sampling);
    *sampling = (struct profile_sampling){.command = name_printable(stored->command),
                                          .event = name_printable(event->name),
                                          .type = event->type,
                                          .config = event->config,
                                          .config1 = event->config1,
                                          .modes = event->modes,
                                          .is_clock = counter_spec_is_clock(&(struct counter_spec){
                                              .type = event->type, .config = event->config}),
                                          .period = stored->period,
                                          .lost = stored->lost,
                                          .throttles = stored->throttles,
                                          .elapsed_ns = is_whole ? (double)stored->elapsed_ns : NAN,
                                          .user_ns = is_whole ? (double)stored->user_ns : NAN,
                                          .system_ns = is_whole ? (double)stored->system_ns : NAN};
    return sampling;
}

static void add_run(struct profile_sampling *sum, const struct profile_sampling *run)
{
    sum->period = sum->period == run->period ? sum->period : 0;
    sum->lost += run->lost;
    sum->throttles += run->throttles;
    sum->elapsed_ns += run->elapsed_ns;
    sum->user_ns += run->user_ns;
    sum->system_ns += run->system_ns;
}

void merge_sampling(const struct merge *merge)
{
    struct profile_builder *builder = merge->builder;
    const Stored__Sampling *stored = merge->program->sampling;
    struct profile_sampling *sampling =
        stored ? new_sampling(stored, !builder->query.only_pid && !builder->query.only_tid) : NULL;
    if (!builder->has_program) {
        builder->has_program = true;
        merge->profile->sampling = sampling;
        return;
    }
    if (!builder->refusal)
        builder->refusal = sampling_mismatch(merge->profile->sampling, sampling);
    if (!builder->refusal && sampling)
        add_run(merge->profile->sampling, sampling);
    sampling_free(sampling);
}

static byte_array key_of(const struct profile_function *function, const Stored__Spot *spot)
{
    byte_array key = {0};
    bytes_append(&key, &(uintptr_t){(uintptr_t)function}, sizeof(uintptr_t), 1);
    for (size_t i = 0; i < spot->n_sources; i++) {
        const Stored__Source *source = spot->sources[i];
        bytes_append(&key, source->function, strlen(source->function) + 1, 1);
        bytes_append(&key, source->file, strlen(source->file) + 1, 1);
        bytes_append(&key, &source->line, sizeof source->line, 1);
    }
    return key;
}

static struct profile_line *line_of(struct profile_sampling *sampling,
                                    const struct profile_function *function,
                                    const Stored__Spot *spot)
{
    const byte_array key = key_of(function, spot);
    struct profile_line *line = NULL;
    HASH_FIND(hh, sampling->lines_by_key, key.items, key.count, line);
    if (line) {
        free(key.items);
        return line;
    }
    line = xmalloc(sizeof *line);
    *line = (struct profile_line){.function = function, .key = key};
    for (size_t i = 0; i < spot->n_sources; i++) {
        const Stored__Source *source = spot->sources[i];
        const bool is_inlined = i + 1 < spot->n_sources;
        const struct source_place place = {
            is_inlined ? name_printable(source->function) : xstrdup(function->name),
            *source->file ? name_printable(source->file) : NULL, source->line};
        ARRAY_PUSH(line->places, place);
    }
    if (!line->places.count)
        ARRAY_PUSH(line->places, (struct source_place){.function = xstrdup(function->name)});
    HASH_ADD_KEYPTR(hh, sampling->lines_by_key, key.items, key.count, line);
    ARRAY_PUSH(sampling->lines, line);
    return line;
}

/* Only a clock's events are time. */
static void add_counts(const struct profile_sampling *sampling, struct profile_function *function,
                       struct sample_counts counts)
{
    sample_counts_add(&function->sampled, counts);
    if (sampling->is_clock) {
        function->self_ns = (double)function->sampled.events;
        function->is_self_estimated = true;
    }
}

void merge_samples(const struct merge *merge, const Stored__Thread *thread)
{
    struct profile_sampling *sampling = merge->profile->sampling;
    sampling->threads += thread->threads;
    for (size_t i = 0; i < thread->n_spots; i++) {
        const Stored__Spot *spot = thread->spots[i];
        struct profile_function *function = merge_function(merge, spot->function);
        if (!function || !spot->samples)
            continue;
        const struct sample_counts counts = {spot->samples, spot->in_kernel, spot->events};
        struct profile_line *line = line_of(sampling, function, spot);
        sample_counts_add(&line->counts, counts);
        sample_counts_add(&sampling->all, counts);
        sampling->without_line += line->places.items->file ? 0 : counts.samples;
        add_counts(sampling, function, counts);
        if (merge->part)
            add_counts(sampling, builder_share(merge->part, function), counts);
    }
}

static int compare_lines(const void *left_item, const void *right_item)
{
    const struct profile_line *left = *(const struct profile_line *const *)left_item;
    const struct profile_line *right = *(const struct profile_line *const *)right_item;
    int order = COMPARE(right->counts.events, left->counts.events);
    order = order ? order : strcmp(left->function->module->name, right->function->module->name);
    for (uint32_t i = 0; i < left->places.count && i < right->places.count && !order; i++)
        order = source_place_compare(&left->places.items[i], &right->places.items[i]);
    order = order ? order : COMPARE(left->places.count, right->places.count);
    return order ? order : COMPARE(left->function->address, right->function->address);
}

void sampling_settle(struct profile_sampling *sampling)
{
    if (sampling)
        ARRAY_SORT(sampling->lines, compare_lines);
}
