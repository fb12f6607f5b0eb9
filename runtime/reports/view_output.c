#include "runtime/reports/view_output.h"

#include "runtime/reports/views/json_rows.h"
#include "runtime/reports/views/samples.h"

bool view_fits_format(const struct report_format *format)
{
    return format->write == report_write_text || format->write == report_write_json ||
           format->write == report_write_csv;
}

static void write_rows(FILE *out, struct profile *profile, const struct report_view *view,
                       const struct listing *listing, bool is_json)
{
    if (is_json) {
        json_begin_document(out);
        json_write_member(out, "view", json_text(view->name));
        json_write_origin(out, profile);
    }
    struct rows rows = is_json ? rows_begin_json(out, "rows") : rows_begin_csv(out);
    view->write_rows(&rows, profile, listing);
    rows_end(&rows);
    if (is_json) {
        json_write_texts(out, "warnings", &profile->warnings);
        json_end_document(out);
    }
}

char *view_refusal(const struct report_view *view, const struct report_format *format,
                   bool is_sampled)
{
    const char *lacked = view->needs_probes ? view->needs_probes : format->needs_probes;
    if (is_sampled && lacked)
        return xasprintf("a sampled run has no %s, which %s %s shows; record one with probe run",
                         lacked, view->needs_probes ? "the view" : "the format",
                         view->needs_probes ? view->name : format->name);
    if (!is_sampled && view->needs_samples)
        return xasprintf("a probed run has no samples, which the view %s shows; record one with "
                         "probe sample",
                         view->name);
    return NULL;
}

static char *write_sampled(FILE *out, struct profile *profile, const struct report_format *format,
                           const struct listing *listing)
{
    const uint32_t rest = listing_apply(listing, &profile->called);
    if (format->write == report_write_text) {
        report_write_sampled_text(out, profile, rest, listing->top);
        return NULL;
    }
    samples_choose_lines(profile->sampling, listing->top);
    return format->write(out, profile);
}

char *view_write(FILE *out, struct profile *profile, const struct report_view *view,
                 const struct report_format *format, struct listing listing)
{
    const bool is_text = format->write == report_write_text;
    const bool has_lines = profile->sampling && view == &report_views[VIEW_FUNCTIONS];
    if (!listing.top)
        listing.top = !is_text    ? LISTING_ALL
                      : has_lines ? report_views[VIEW_LINES].text_top
                                  : view->text_top;
    if (has_lines)
        return write_sampled(out, profile, format, &listing);
    if (view == &report_views[VIEW_FUNCTIONS]) {
        listing_apply(&listing, &profile->called);
        if (!is_text)
            return format->write(out, profile);
        report_write_sorted_text(out, profile, sort_table[listing.sort].title);
    } else if (is_text) {
        view->write_text(out, profile, &listing);
        report_write_warnings(out, &profile->warnings);
    } else {
        write_rows(out, profile, view, &listing, format->write == report_write_json);
    }
    return NULL;
}
