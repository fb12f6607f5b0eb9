runtime_offline_sources += files(
  'archiving.c',
  'catalogs.c',
  'container.c',
  'family.c',
  'out_folder.c',
  'probe_file.c',
  'reader.c',
  'run_files.c',
  'run_folder.c',
  'writer.c',
)
runtime_offline_dependencies += dependency('libzstd', static: true)
