runtime_shared_sources = []
subdir('counting')
subdir('fold')
subdir('join')
subdir('record')
subdir('system')
runtime_live_sources += runtime_shared_sources
runtime_offline_sources += runtime_shared_sources
