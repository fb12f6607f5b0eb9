preload_cli_sources += files(
  'loading.c',
  'registers.c',
  'signal_frame.c',
)
