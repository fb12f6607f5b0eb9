/* A sampled program by function and by source line, and its formats. Every string is printable. */
#ifndef RUNTIME_SAMPLING_SAMPLES_H
#define RUNTIME_SAMPLING_SAMPLES_H

#include "runtime/reports/formats/hwpc_report.h"
#include "runtime/sampling/sampler.h"

/* A function's place in the source. */
struct sample_place {
    const char *function;
    const char *file; /* NULL if it is not known */
    uint32_t line;
};

struct sample_row {
    const char *module; /* its path, or a word in brackets */
    uint64_t address; /* of the function that holds the code, which tells those of one name apart */
    struct sample_place place;
    /* If the place is in an inlined function: the calls that lead to it, the innermost first. */
    const struct sample_place *callers;
    uint32_t caller_count;
    struct sample_counts counts;
};

typedef ARRAY_OF(struct sample_row) sample_row_array;

struct samples {
    const struct sampler *sampler;
    struct hwpc_facts facts;
    struct sample_counts all;
    sample_row_array functions; /* the largest first */
    sample_row_array lines;     /* the same; a function's unknown lines are one row */
    string_array warnings;
    string_array strings;                    /* that the rows use */
    ARRAY_OF(struct sample_place *) callers; /* the same */
};

/* Returns a printable copy, which lives as long as the samples. */
const char *samples_keep(struct samples *samples, const char *text);

/* Zeroed places, which live as long. */
struct sample_place *samples_add_callers(struct samples *samples, uint32_t count);

/* Once `lines` has a row for each address: merges those, and works out the rest. */
void samples_settle(struct samples *samples);
void samples_free(struct samples *samples);

/* Makes one of equal rows, and sorts by module, file, function and line. */
void sample_rows_merge(sample_row_array *rows);

/* With a frequency it is the mean, and NAN without samples. */
double samples_period(const struct samples *samples);

/* `top` is how many rows a table has. XML always has all. */
typedef void samples_writer(FILE *out, const struct samples *samples, uint32_t top);
samples_writer samples_write_text, samples_write_json, samples_write_xml;

#endif
