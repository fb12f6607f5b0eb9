runtime_offline_sources += files(
  'comparison.c',
  'comparison_counters.c',
  'comparison_noise.c',
  'comparison_samples.c',
  'comparison_waiting.c',
)
