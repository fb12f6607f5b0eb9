unit_sources = files(
  'comparison.c',
  'decoder.c',
  'fold.c',
  'histogram.c',
  'main.c',
  'names.c',
  'recording.c',
  'selectors.c',
  'units.c',
  'windows.c',
  'writer.c',
)
window_shapes = shared_module('window_shapes', 'window_shapes.S')
test('unit', executable('unit', unit_sources, counter_test_sources, dependencies: [offline, check],
  c_args: '-DWINDOW_SHAPES="' + window_shapes.full_path() + '"',
  link_args: '-no-pie', link_depends: window_shapes))
