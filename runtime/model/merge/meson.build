runtime_offline_sources += files(
  'baseline.c',
  'builder.c',
  'counts.c',
  'functions.c',
  'merge.c',
  'samples.c',
  'settling.c',
  'slow_calls.c',
  'traces.c',
  'transactions.c',
  'warnings.c',
)
