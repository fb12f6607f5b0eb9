runtime_offline_sources += files(
  'records.c',
  'sampled_run.c',
  'sampler.c',
  'tally.c',
  'warnings.c',
)
