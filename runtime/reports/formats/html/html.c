/* The HTML report: one file that holds the page, its libraries and the profile as JSON. */
#include "runtime/model/transaction_lines.h"
#include "runtime/reports/formats/formats.h"
#include "runtime/reports/writing/json_output.h"
#include "runtime/reports/writing/numbering.h"
#include "runtime/support/hash.h"

#include <math.h>

extern const char html_page[], html_styles[], html_scripts[], html_licenses[];

enum {
    /* The functions after these, unless they are named, get coarser bins, to bound the file. */
    DETAILED_FUNCTIONS = 2000,
};

static const double coarse_bin_ratio = 1.09;

/* In JSON, < is only found in strings, where its escape means the same and ends no <script>. */
static ssize_t write_escaped(void *out, const char *text, size_t size)
{
    for (const char *end = text + size; text < end;) {
        const char *bracket = memchr(text, '<', (size_t)(end - text));
        fwrite(text, 1, (size_t)((bracket ? bracket : end) - text), out);
        fputs(bracket ? "\\u003c" : "", out);
        text = bracket ? bracket + 1 : end;
    }
    return (ssize_t)size;
}

static char *write_report(FILE *out, const struct profile *profile)
{
    FILE *escaped = fopencookie(out, "w", (cookie_io_functions_t){.write = write_escaped});
    if (!escaped)
        xmalloc_failed(sizeof(FILE *));
    char *problem = report_write_json(escaped, profile);
    fclose(escaped);
    return problem;
}

/* Ascending durations, each followed by its count. */
static json_object *bins_of(const struct distribution *durations, double ratio)
{
    json_object *row = json_object_new_array();
    const struct bin *bins = durations->bins.items;
    for (uint32_t i = 0; i < durations->bins.count;) {
        const double limit = bins[i].ns * ratio;
        double sum = 0;
        uint64_t count = 0;
        do {
            sum += bins[i].ns * (double)bins[i].count;
            count += bins[i].count;
        } while (++i < durations->bins.count && bins[i].ns < limit);
        json_object_array_add(row, json_tenths(sum / (double)count));
        json_object_array_add(row, json_object_new_uint64(count));
    }
    return row;
}

static json_object *distribution_row(const struct distribution *durations, bool is_coarse)
{
    json_object *row = json_object_new_object();
    json_put(row, "bins", bins_of(durations, is_coarse ? coarse_bin_ratio : 1));
    if (is_coarse)
        json_put(row, "coarse", json_object_new_boolean(true));
    return row;
}

/* A row for each of the report's functions, in the same order. */
static void write_distributions(FILE *out, const struct profile *profile)
{
    struct json_list list = json_begin_list(out, "distributions");
    for (uint32_t i = 0; i < profile->called.count; i++) {
        const struct profile_function *function = profile->called.items[i];
        json_object *row =
            distribution_row(&function->durations, i >= DETAILED_FUNCTIONS && !function->is_named);
        if (function->has_cut_durations)
            json_put(row, "cut", json_object_new_boolean(true));
        json_write_row(&list, row);
    }
    json_end_list(&list);
}

static void write_transaction_distributions(FILE *out, const struct profile *profile)
{
    struct json_list list = json_begin_list(out, "transaction_distributions");
    line_array lines = transaction_lines_of(profile);
    for (uint32_t i = 0; i < lines.count; i++)
        json_write_row(&list, distribution_row(lines.items[i].durations, i >= DETAILED_FUNCTIONS));
    free(lines.items);
    json_end_list(&list);
}

/* Rows of parent, function, calls and self time. The first two count from 1, and 0 is none. */
static void write_contexts(FILE *out, const struct profile *profile)
{
    struct numbering functions = {0};
    struct numbering contexts = {0};
    ARRAY_EACH (function, profile->called)
        numbering_of(&functions, *function);
    struct json_list list = json_begin_list(out, "contexts");
    HASH_EACH (context, profile->contexts) {
        const struct context_key key = context->key;
        numbering_of(&contexts, context);
        json_object *row = json_object_new_array_ext(4);
        json_object_array_add(
            row, json_object_new_int64(key.parent ? numbering_of(&contexts, key.parent) : 0));
        json_object_array_add(
            row, json_object_new_int64(key.function ? numbering_of(&functions, key.function) : 0));
        json_object_array_add(row, json_object_new_uint64(context->calls));
        json_object_array_add(row, json_tenths(fmax(context->self_ns, 0)));
        json_write_row(&list, row);
    }
    json_end_list(&list);
    numbering_free(&functions);
    numbering_free(&contexts);
}

/* What the charts need beyond the JSON report. It holds numbers only. */
static char *write_details(FILE *out, const struct profile *profile)
{
    json_begin_document(out);
    write_distributions(out, profile);
    write_transaction_distributions(out, profile);
    write_contexts(out, profile);
    json_end_document(out);
    return NULL;
}

/* In the order of page.html. Each has a text or a writer. */
static const struct {
    const char *marker;
    const char *text;
    char *(*write)(FILE *out, const struct profile *profile);
} slots[] = {
    {"<!-- styles -->", .text = html_styles},     {"<!-- report -->", .write = write_report},
    {"<!-- details -->", .write = write_details}, {"<!-- licenses -->", .text = html_licenses},
    {"<!-- scripts -->", .text = html_scripts},
};

char *report_write_html(FILE *out, const struct profile *profile)
{
    const char *page = html_page;
    for (size_t i = 0; i < COUNT_OF(slots); i++) {
        const char *marker = strstr(page, slots[i].marker);
        fwrite(page, 1, (size_t)(marker - page), out);
        page = marker + strlen(slots[i].marker);
        fputs(slots[i].text ? slots[i].text : "", out);
        char *problem = slots[i].write ? slots[i].write(out, profile) : NULL;
        if (problem)
            return problem;
    }
    fputs(page, out);
    return NULL;
}
