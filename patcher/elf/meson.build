patcher_offline_sources += files(
  'binary.c',
  'encoded.c',
  'frames.c',
  'lines.c',
  'markers.c',
  'relocations.c',
  'symbols.c',
)
