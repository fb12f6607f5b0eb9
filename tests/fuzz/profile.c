/* Reads a .probe file, and writes it in every report format. */
#include "runtime/harvest/harvest.h"
#include "runtime/inside/journal/format.h"
#include "runtime/model/trace.h"
#include "runtime/reports/report.h"
#include "tests/fuzz/fuzz.h"

#include <unistd.h>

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

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const int file = fuzz_file(data, size);
    /* The checksum of a sealed file would turn every change away. */
    const size_t seal = offsetof(struct profile_header, sealed_size);
    if (size >= sizeof(struct profile_header) && pwrite(file, &(uint64_t){0}, 8, (off_t)seal) != 8)
        abort();
    struct profile profile;
    profile_begin(&profile);
    profile.wants_tree = true;
    char *problem = reader_add_file(&profile, file, 0);
    if (!problem) {
        profile_settle(&profile);
        write_reports(&profile);
    }
    free(problem);
    profile_free(&profile);
    close(file);
    return 0;
}
