patcher_offline_sources += files(
  'module.c',
  'regions.c',
)
