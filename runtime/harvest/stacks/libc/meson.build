runtime_offline_sources += files('glibc.c')
