#include "tests/fuzz/fuzz.h"

#include "runtime/archive/probe_file.h"
#include "runtime/model/merge/merge.h"
#include "runtime/model/trace.h"
#include "runtime/reports/report.h"

static void print_calls(void *out, const struct traced_thread *thread,
                        const struct traced_call *calls, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        fprintf(out, "%s %s %s\n", thread->command, thread->name, calls[i].function->name);
}

static void write_reports(const struct profile *profile)
{
    FILE *out = fopen("/dev/null", "we");
    if (!out)
        abort();
    for (const struct report_format *format = report_formats; format->name; format++)
        free(format->write(out, profile));
    report_write_summary(out, profile);
    if (trace_extent_of(profile) != TRACE_NONE)
        free(trace_visit(profile, &(struct trace_visitor){.take = print_calls, .context = out}));
    fclose(out);
}

void fuzz_read_profile(struct probe_file *file)
{
    struct profile profile;
    struct profile_builder builder =
        builder_begin(&profile, (struct profile_query){.wants_tree = true, .split = SPLIT_THREADS});
    struct code_files code_files = {0};
    char *problem = probe_file_read(file, &code_files, merge_begin(&builder, NULL));
    builder_settle(&builder);
    if (!problem)
        write_reports(&profile);
    free(problem);
    code_files_close(&code_files);
    profile_free(&profile);
}
