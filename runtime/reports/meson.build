runtime_offline_sources += files(
  'csv.c',
  'fields.c',
  'folded.c',
  'json.c',
  'json_output.c',
  'json_rows.c',
  'report.c',
  'slowest_text.c',
  'table.c',
  'text.c',
  'units.c',
)
