runtime_offline_sources += files(
  'family.c',
  'out_folder.c',
  'run_folder.c',
)
