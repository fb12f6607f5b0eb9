runtime_offline_sources += files(
  'code_file.c',
  'source_scopes.c',
  'unwinder.c',
)
subdir('arch' / architecture)
subdir('libc')
runtime_offline_dependencies += dependency('libunwind-generic', static: true)
