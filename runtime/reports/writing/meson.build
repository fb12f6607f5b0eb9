runtime_offline_sources += files(
  'fields.c',
  'grid.c',
  'histogram.c',
  'json_output.c',
  'numbering.c',
  'perf_stat_writer.c',
  'rows.c',
  'table.c',
  'units.c',
)
