patcher_offline_sources += files(
  'writer.c',
)
