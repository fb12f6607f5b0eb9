/* The text report of a sampled profile. */
#include "runtime/reports/formats/formats.h"
#include "runtime/reports/views/samples.h"
#include "runtime/reports/writing/table.h"

void report_write_sampled_text(FILE *out, const struct profile *profile, uint32_t more_functions,
                               uint32_t top_lines)
{
    const struct profile_sampling *sampling = profile->sampling;
    samples_write_heading(out, profile);
    fputc('\n', out);
    if (profile->called.count) {
        samples_write_functions(out, sampling, &profile->called, sampling->all.events);
        listing_write_rest(out, more_functions);
        fputc('\n', out);
    }
    if (samples_write_lines(out, sampling, top_lines))
        fputc('\n', out);
    samples_write_legend(out, sampling);
    samples_write_missing_lines(out, sampling);
    ARRAY_EACH (warning, profile->warnings)
        table_write_note(out, "warning: %s", *warning);
}
