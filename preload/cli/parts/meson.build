preload_cli_sources += files(
  'child.c',
  'command.c',
  'list_points.c',
  'live_process.c',
  'live_statistics.c',
  'program_file.c',
  'reading.c',
  'run_flags.c',
  'sample_names.c',
  'timed_run.c',
  'transaction_flags.c',
)
