runtime_offline_sources += files('registers.c')
