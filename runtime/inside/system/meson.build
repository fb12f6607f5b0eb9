runtime_shared_sources += files(
  'clock.c',
  'system.c',
)
runtime_live_sources += files('strings.c')
subdir('arch' / architecture)
