runtime_offline_sources += files('screen.c', 'view.c')

# An archive, since every profiled program would otherwise wait for it to load.
runtime_offline_dependencies += [
  compiler.find_library('ncursesw', has_headers: 'curses.h', static: true),
  compiler.find_library('tinfo', static: true),
]
