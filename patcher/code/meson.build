patcher_offline_sources += files(
  'module.c',
  'region.c',
  'regions.c',
)
