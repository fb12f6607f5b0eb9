counter_test_sources = files(
  'counter_formats.c',
  'counter_group.c',
  'counter_hardware.c',
  'counter_metrics.c',
  'counter_naming.c',
  'counting.c',
)
