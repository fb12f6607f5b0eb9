runtime_shared_sources += files(
  'core_kinds.c',
  'events.c',
  'group.c',
)
