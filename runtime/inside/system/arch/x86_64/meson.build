runtime_shared_sources += files('clone.S')
