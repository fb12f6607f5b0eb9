#include "runtime/archive/run_files.h"

#include "runtime/model/merge/merge.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

struct run_reading {
    struct profile_builder *builder;
    struct code_files code_files;
    const struct file_start *start;
};

char *run_files_visit_one(const struct run_folder *run, const char *name, int access,
                          file_visitor *visit, void *context)
{
    struct probe_file file;
    const int descriptor = openat(run->descriptor, name, OPEN_FILE | access);
    char *problem =
        descriptor < 0 ? xstrdup(strerror(errno)) : probe_file_open(&file, descriptor, name);
    if (!problem)
        problem = visit(&file, name, context);
    if (descriptor >= 0)
        close(descriptor);
    return problem ? reconcat(problem, run->path, "/", name, ": ", problem, NULL) : NULL;
}

char *run_files_visit(const struct run_folder *run, int access, file_visitor *visit, void *context)
{
    string_array names = run_folder_list_profiles(run);
    char *first_problem = NULL;
    ARRAY_EACH (name, names) {
        char *problem = run_files_visit_one(run, *name, access, visit, context);
        if (first_problem)
            free(problem);
        else
            first_problem = problem;
    }
    strings_free(&names);
    return first_problem;
}

static char *describe_clock(struct probe_file *file, const char *name, void *described)
{
    (void)name;
    *(struct clock_file *)described = run_clock_describe(&file->summary);
    return NULL;
}

/* What is wrong with a file is said when it is read. */
static struct clock_file *place_files(const struct run_folder *run, const string_array *names)
{
    struct clock_file *files = xcalloc(names->count, sizeof *files);
    for (uint32_t i = 0; i < names->count; i++)
        free(run_files_visit_one(run, names->items[i], O_RDONLY, describe_clock, &files[i]));
    run_clock_place(files, names->count);
    return files;
}

static char *merge_file(struct probe_file *file, const char *name, void *context)
{
    (void)name;
    struct run_reading *reading = context;
    struct profile_builder *builder = reading->builder;
    char *problem =
        probe_file_read(file, &reading->code_files, merge_begin(builder, reading->start));
    return problem || !builder->refusal
               ? problem
               : concat("it cannot be merged with those before it: ", builder->refusal, NULL);
}

char *run_files_read(const struct run_folder *run, struct profile_builder *builder)
{
    string_array names = run_folder_list_profiles(run);
    struct clock_file *clocks = place_files(run, &names);
    struct run_reading reading = {.builder = builder};
    char *problem = NULL;
    builder->started_programs = 1; /* the first */
    builder->programs_at_risk = 0;
    for (uint32_t i = 0; i < names.count && !problem; i++) {
        reading.start = &clocks[i].start;
        problem = run_files_visit_one(run, names.items[i], O_RDONLY, merge_file, &reading);
    }
    /* Any other that has no file has yet to begin, was killed first, or is `probe` itself. */
    const uint32_t absent =
        builder->started_programs > names.count ? builder->started_programs - names.count : 0;
    builder->missing_programs +=
        absent < builder->programs_at_risk ? absent : builder->programs_at_risk;
    code_files_close(&reading.code_files);
    free(clocks);
    strings_free(&names);
    return problem ? reconcat(problem, "cannot read ", problem, NULL) : NULL;
}
