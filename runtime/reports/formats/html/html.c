/* The HTML report: one file that holds the page, its libraries and the profile as JSON. */
#include "runtime/reports/formats/formats.h"
#include "runtime/reports/formats/html/page_data.h"
#include "runtime/reports/views/counters.h"
#include "runtime/reports/views/json_rows.h"
#include "runtime/reports/views/transactions.h"

extern const char html_page[], html_styles[], html_scripts[], html_licenses[];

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

static void write_json(FILE *out, const struct profile *profile,
                       void (*write)(FILE *out, const struct profile *profile))
{
    FILE *escaped = fopencookie(out, "w", (cookie_io_functions_t){.write = write_escaped});
    if (!escaped)
        xmalloc_failed(sizeof(FILE *));
    write(escaped, profile);
    fclose(escaped);
}

static void write_report(FILE *out, const struct profile *profile)
{
    report_begin_json(out, profile);
    json_write_origin(out, profile);
    page_write_functions(out, profile);
    counters_write_json(out, profile);
    transactions_write_json(out, profile);
    json_write_member(out, "lost_events", json_object_new_uint64(profile->lost_events));
    report_end_json(out, profile);
}

static void write_details(FILE *out, const struct profile *profile)
{
    json_begin_document(out);
    page_write_units(out);
    page_write_percentiles(out);
    page_write_summary(out, profile);
    page_write_samples(out, profile);
    page_write_counters(out, profile);
    page_write_transactions(out, profile);
    page_write_contexts(out, profile);
    json_end_document(out);
}

/* In the order of page.html. Each has a text or a writer. */
static const struct {
    const char *marker;
    const char *text;
    void (*write)(FILE *out, const struct profile *profile);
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
        if (slots[i].write)
            write_json(out, profile, slots[i].write);
    }
    fputs(page, out);
    return NULL;
}
