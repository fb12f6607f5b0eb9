preload_library_sources += files('glibc_first_place.c')
