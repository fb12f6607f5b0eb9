runtime_offline_sources += files(
  'csv.c',
  'fields.c',
  'folded.c',
  'json.c',
  'report.c',
  'table.c',
  'text.c',
  'units.c',
)
