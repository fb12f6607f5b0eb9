preload_cli_sources += files('glibc.c', 'libc.c')
