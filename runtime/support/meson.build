runtime_offline_sources += files(
  'array.c',
  'elf_file.c',
  'messages.c',
  'names.c',
  'parallel.c',
  'paths.c',
  'procfs.c',
  'progress.c',
  'text_file.c',
)
