# Each folder adds its own sources and libraries: for libprobe.so, and for probe.
runtime_live_sources = []
runtime_offline_sources = []
runtime_offline_dependencies = []
subdir('inside')
subdir('archive')
subdir('counters')
subdir('harvest')
subdir('model')
subdir('model/comparison')
runtime_offline_sources += files('model/transaction_lines.c')
subdir('reports')
subdir('sampling')
subdir('support')
