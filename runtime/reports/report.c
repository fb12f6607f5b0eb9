#include "runtime/reports/report.h"

const struct report_format report_formats[] = {
    {"text", "report.txt", .write = report_write_text},
    {"json", "report.json", .write = report_write_json},
    {"csv", "report.csv", .write = report_write_csv},
    {"folded", "report.folded", .write = report_write_folded, .needs_tree = true},
    {0},
};
