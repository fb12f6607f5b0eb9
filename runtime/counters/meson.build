runtime_offline_sources += files(
  'event_list.c',
  'known_events.c',
  'metrics.c',
  'model_events.c',
  'naming.c',
  'perf_stat_csv.c',
  'perf_stat_json.c',
  'perf_stat_names.c',
  'perf_stat_reader.c',
  'perf_stat_row.c',
  'processor.c',
  'reading.c',
  'trial.c',
  'tsc_rate.c',
)
subdir('arch' / architecture)

# Archives, since every profiled program would otherwise wait for these to load.
runtime_offline_dependencies += [
  compiler.find_library('expat', has_headers: 'expat.h', static: true),
  compiler.find_library('pfm', has_headers: 'perfmon/pfmlib.h', static: true),
]
