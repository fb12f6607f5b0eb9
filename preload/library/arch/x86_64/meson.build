preload_library_sources += files('control_code.S')
