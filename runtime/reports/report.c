#include "runtime/reports/report.h"

const struct report_format report_formats[] = {
    {"text", "report.txt", false, report_write_text},
    {"json", "report.json", false, report_write_json},
    {"csv", "report.csv", false, report_write_csv},
    {"folded", "report.folded", true, report_write_folded},
    {0},
};
