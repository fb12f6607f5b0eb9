runtime_offline_sources += files(
  'report.c',
  'view_output.c',
)
subdir('diff')
subdir('formats')
subdir('top')
subdir('views')
subdir('writing')
