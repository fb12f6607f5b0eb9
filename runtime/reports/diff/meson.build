runtime_offline_sources += files(
  'comparison_output.c',
)
