runtime_shared_sources += files(
  'groups.c',
  'join.c',
  'merge.c',
  'open_table.c',
  'whole.c',
)
