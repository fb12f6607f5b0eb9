runtime_shared_sources += files(
  'clock.c',
  'clone.S',
  'system.c',
)
runtime_live_sources += files('strings.c')
