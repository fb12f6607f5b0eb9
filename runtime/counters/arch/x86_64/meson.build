runtime_offline_sources += files('cpuid.c')
