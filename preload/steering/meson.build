preload_cli_sources += files(
  'attaching.c',
  'borrowing.c',
  'handover.c',
  'host.c',
  'injection.c',
  'places.c',
  'remote.c',
  'replanning.c',
  'resident.c',
  'steering.c',
  'survey.c',
  'threads.c',
  'waits.c',
  'worker.c',
)
subdir('arch' / architecture)
subdir('libc')
