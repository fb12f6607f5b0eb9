#include "runtime/reports/views/view.h"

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
