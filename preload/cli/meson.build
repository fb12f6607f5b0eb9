preload_cli_sources += files(
  'attach.c',
  'ctl.c',
  'diff.c',
  'events.c',
  'info.c',
  'latency.c',
  'list.c',
  'main.c',
  'report.c',
  'run.c',
  'sample.c',
  'stat.c',
  'top.c',
)
subdir('parts')
