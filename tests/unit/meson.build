unit_sources = files(
  'decoder.c',
  'fold.c',
  'histogram.c',
  'main.c',
  'names.c',
  'recording.c',
  'selectors.c',
  'units.c',
  'window_shapes.S',
  'windows.c',
  'writer.c',
)
test('unit', executable('unit', unit_sources, dependencies: [offline, check]))
