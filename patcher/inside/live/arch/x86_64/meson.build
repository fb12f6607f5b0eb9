patcher_live_sources += files(
  'patches.c',
)
