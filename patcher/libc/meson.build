patcher_offline_sources += files(
  'glibc.c',
)
