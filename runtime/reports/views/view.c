#include "runtime/reports/views/view.h"

#include "runtime/reports/views/json_rows.h"

const struct report_view report_views[VIEW_COUNT] = {
    [VIEW_FUNCTIONS] = {"functions", "a row for each function (default)", .text_top = LISTING_ALL},
    [VIEW_TREE] = {"tree", "the call tree", view_tree_text, view_tree_rows, 100,
                   .needs_tree = true},
    [VIEW_CALLERS] = {"callers", "who called each function", view_callers_text, view_callers_rows,
                      20, .needs_tree = true},
    [VIEW_CALLEES] = {"callees", "what each function called", view_callees_text, view_callees_rows,
                      20, .needs_tree = true},
    [VIEW_THREADS] = {"threads", "each thread's functions", view_parts_text, view_parts_rows, 10,
                      .split = SPLIT_THREADS},
    [VIEW_PROCESSES] = {"processes", "each process's functions", view_parts_text, view_parts_rows,
                        10, .split = SPLIT_PROCESSES},
    [VIEW_MODULES] = {"modules", "each module's functions", view_parts_text, view_parts_rows, 10,
                      .split = SPLIT_MODULES},
    [VIEW_SPREAD] = {"spread", "how each function differs between processes", view_spread_text,
                     view_spread_rows, .text_top = LISTING_ALL},
    [VIEW_COUNTERS] = {"counters", "counters of the program, its threads and named functions",
                       view_counters_text, view_counters_rows, .text_top = LISTING_ALL},
    [VIEW_TRANSACTIONS] = {"transactions", "each category, route and segment, and the slowest",
                           view_transactions_text, view_transactions_rows, .text_top = 20},
};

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
