runtime_shared_sources += files('clone.S')
runtime_live_sources += files('memory.c')
