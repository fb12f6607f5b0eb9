preload_library_sources += files(
  'glibc.c',
  'glibc_first_place.c',
  'libc.c',
)
