runtime_live_sources += files('trampoline.S')
