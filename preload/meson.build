# Each folder adds its own sources: for libprobe.so, and for probe.
preload_library_sources = []
preload_cli_sources = []
subdir('library')
subdir('helper')
subdir('steering')
subdir('cli')
