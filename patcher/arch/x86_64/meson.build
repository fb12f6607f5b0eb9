patcher_offline_sources += files(
  'decoder.c',
  'doors.c',
  'encoder.c',
  'probes.c',
  'prologue.c',
  'shape.c',
  'tables.c',
  'value_probes.c',
  'windows.c',
)
