#include "runtime/model/comparison/comparison.h"

#include <math.h>

static const struct measurement absent = {
    .total = NAN, .self = NAN, .off_cpu = NAN, .durations = {.min = NAN, .max = NAN}};

struct entry {
    const struct profile_function *function;
    const char *module; /* what it is matched by */
    enum side side;
};

/* libssl.so.3 is a later build of libssl.so.1.1. */
static int compare_modules(const char *left, const char *right)
{
    const char *suffix = strstr(left, ".so.");
    const char *other = strstr(right, ".so.");
    const size_t length = suffix ? (size_t)(suffix - left) + 3 : strlen(left);
    const size_t other_length = other ? (size_t)(other - right) + 3 : strlen(right);
    return length != other_length ? COMPARE(length, other_length) : memcmp(left, right, length);
}

static int compare_entries(const void *left_item, const void *right_item)
{
    const struct entry *left = left_item;
    const struct entry *right = right_item;
    const int order = strcmp(left->function->name, right->function->name);
    return order ? order : compare_modules(left->module, right->module);
}

/* Builds that are compared are often called app-old and app-new. NULL unless there is just one. */
static const char *only_program(const struct profile *profile)
{
    const char *name = NULL;
    ARRAY_EACH (module, profile->modules) {
        if (strstr((*module)->name, ".so") || *(*module)->name == '[')
            continue;
        if (name && strcmp(name, (*module)->name) != 0)
            return NULL;
        name = (*module)->name;
    }
    return name;
}

static void add_to(struct measurement *side, const struct profile_function *function)
{
    side->total = side->is_present ? side->total + function->total_ns : function->total_ns;
    side->self = side->is_present ? side->self + function->self_ns : function->self_ns;
    side->off_cpu = (side->is_present ? side->off_cpu : 0) + function->off_cpu_ns;
    side->is_present = true;
    side->is_estimated |= function->is_estimated;
    side->duration_mark = mark_of_sum(side->duration_mark, function_durations(function).mark);
    side->total_mark = mark_of_sum(side->total_mark, function_total(function).mark);
    side->count += function->calls;
    side->timed += function->timed;
    sample_counts_add(&side->sampled, function->sampled);
    distribution_merge(&side->durations, &function->durations);
}

static void add_functions(struct comparison *comparison, const struct profile profiles[SIDES])
{
    const char *programs[] = {only_program(&profiles[SIDE_BASE]),
                              only_program(&profiles[SIDE_NEW])};
    ARRAY_OF(struct entry) entries = {0};
    for (enum side side = SIDE_BASE; side < SIDES; side++) {
        ARRAY_EACH (function, profiles[side].called) {
            const char *module = (*function)->module->name;
            if (programs[SIDE_BASE] && programs[SIDE_NEW] && strcmp(module, programs[side]) == 0)
                module = programs[SIDE_NEW];
            if (!(*function)->is_hidden)
                ARRAY_PUSH(entries, (struct entry){*function, module, side});
        }
    }
    ARRAY_SORT(entries, compare_entries);
    ARRAY_EACH (entry, entries) {
        if (entry == entries.items || compare_entries(entry - 1, entry) != 0)
            ARRAY_PUSH(comparison->rows,
                       (struct comparison_row){.kind = "function",
                                               .name = xstrdup(entry->function->name),
                                               .module = entry->module,
                                               .sides = {absent, absent}});
        add_to(&comparison->rows.items[comparison->rows.count - 1].sides[entry->side],
               entry->function);
    }
    free(entries.items);
}

static char *name_of(const struct transaction_line *line)
{
    const bool is_overall = line->category == line->transaction->overall;
    char *name = is_overall ? xstrdup(line->transaction->name)
                            : concat(line->transaction->name, " [",
                                     transaction_category_name(line->category), "]", NULL);
    return line->segment ? reconcat(name, name, ": ", line->from, " > ", line->to, NULL) : name;
}

/* A segment is one row, whichever routes it lies on. Rows from `first` on are transactions'. */
static void add_line(struct comparison *comparison, uint32_t first, enum side side,
                     const struct transaction_line *line)
{
    char *name = name_of(line);
    uint32_t index = first;
    while (index < comparison->rows.count && strcmp(comparison->rows.items[index].name, name) != 0)
        index++;
    if (index == comparison->rows.count)
        ARRAY_PUSH(
            comparison->rows,
            (struct comparison_row){.kind = line->kind,
                                    .name = xstrdup(name),
                                    .whole_ns = (double)line->transaction->overall->durations.sum,
                                    .sides = {absent, absent}});
    add_to(&comparison->rows.items[index].sides[side],
           &(struct profile_function){.calls = line->durations->count,
                                      .timed = line->durations->count,
                                      .total_ns = (double)line->durations->sum,
                                      .self_ns = NAN,
                                      .off_cpu_ns = NAN,
                                      .is_estimated = line->is_estimated,
                                      .is_total_estimated = line->is_estimated,
                                      .durations = *line->durations});
    free(name);
}

static void add_transactions(struct comparison *comparison, const struct profile profiles[SIDES])
{
    const uint32_t first = comparison->rows.count;
    for (enum side side = SIDE_BASE; side < SIDES; side++) {
        line_array lines = transaction_lines_of(&profiles[side]);
        ARRAY_EACH (line, lines)
            if (!line->route || (line->segment && line->category == line->transaction->overall &&
                                 line->transaction->points.count > 2))
                add_line(comparison, first, side, line);
        free(lines.items);
    }
}

static struct cpu_use cpu_use_of(const struct profile *profile)
{
    const struct machine_load *load = &profile->load;
    const uint32_t processes = profile->processes.count;
    double elapsed_ns = NAN;
    ARRAY_EACH (process, profile->processes)
        if (process->fate == FATE_FINISHED)
            elapsed_ns = fmax(elapsed_ns, (double)(process->ended_ns - process->started_ns));
    if (load->processes < processes)
        return (struct cpu_use){elapsed_ns, NAN, NAN, NAN, false};
    return (struct cpu_use){elapsed_ns, (double)load->running_ns, (double)load->waiting_ns,
                            (double)load->preemptions, load->lone_processes == load->processes};
}

void comparison_add_profiles(struct comparison *comparison, const struct profile profiles[SIDES])
{
    add_functions(comparison, profiles);
    add_transactions(comparison, profiles);
    for (enum side side = SIDE_BASE; side < SIDES; side++) {
        comparison->samplings[side] = profiles[side].sampling;
        comparison->cpu_uses[side] = cpu_use_of(&profiles[side]);
        ARRAY_EACH (warning, profiles[side].warnings)
            ARRAY_PUSH(comparison->warnings, concat(comparison->names[side], ": ", *warning, NULL));
    }
}

void comparison_free(struct comparison *comparison)
{
    ARRAY_EACH (row, comparison->rows) {
        for (int side = 0; side < SIDES; side++)
            free(row->sides[side].durations.bins.items);
        free(row->name);
    }
    free(comparison->counters.items);
    free(comparison->rows.items);
    strings_free(&comparison->warnings);
}
