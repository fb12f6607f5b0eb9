#include "runtime/reports/report.h"

const struct report_format report_formats[] = {
    {"text", "report.txt", .write = report_write_text},
    {"json", "report.json", .write = report_write_json},
    {"csv", "report.csv", .write = report_write_csv},
    {"folded", "report.folded", .write = report_write_folded,
     .write_notes = report_write_folded_notes, .needs_tree = true},
    {"html", "report.html", .write = report_write_html, .needs_tree = true},
    {"pprof", "report.pb.gz", .write = report_write_pprof, .needs_tree = true, .is_binary = true},
    {"perfetto", "report.pftrace", .write = report_write_perfetto, .needs_probes = "timeline",
     .is_binary = true},
    {"perf-stat", "report.perf-stat.csv", .write = report_write_perf_stat,
     .write_notes = report_write_perf_stat_notes, .needs_probes = "counters"},
    {"xml", "report.xml", .write = report_write_xml},
    {0},
};
