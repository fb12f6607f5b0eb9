#include "runtime/reports/view_output.h"

#include "runtime/reports/views/json_rows.h"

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

char *view_write(FILE *out, struct profile *profile, const struct report_view *view,
                 const struct report_format *format, struct listing listing)
{
    const bool is_text = format->write == report_write_text;
    if (!listing.top)
        listing.top = is_text ? view->text_top : LISTING_ALL;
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
