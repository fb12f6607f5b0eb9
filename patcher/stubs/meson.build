patcher_offline_sources += files(
  'arena_file.c',
  'catalog_builder.c',
  'image_builder.c',
  'image_check.c',
  'point_stubs.c',
  'stubs.c',
  'unwind_info.c',
)
