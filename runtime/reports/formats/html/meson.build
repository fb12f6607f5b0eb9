# In the order in which the page loads them. A new section is a script here, and a <section> in
# page/page.html.
page_styles = ['vendor/uPlot.min.css', 'page/page.css']
page_scripts = [
  'vendor/d3-array.min.js',
  'vendor/d3-color.min.js',
  'vendor/d3-dispatch.min.js',
  'vendor/d3-ease.min.js',
  'vendor/d3-format.min.js',
  'vendor/d3-hierarchy.min.js',
  'vendor/d3-interpolate.min.js',
  'vendor/d3-scale.min.js',
  'vendor/d3-selection.min.js',
  'vendor/d3-timer.min.js',
  'vendor/d3-transition.min.js',
  'vendor/d3-flamegraph.umd.min.js',
  'vendor/uPlot.iife.min.js',
  'page/dom.js',
  'page/profile.js',
  'page/units.js',
  'page/table.js',
  'page/charts.js',
  'page/overview.js',
  'page/counters.js',
  'page/transactions.js',
  'page/functions.js',
  'page/samples.js',
  'page/flame.js',
  'page/slowest.js',
  'page/run.js',
]

# Meson cannot see what .incbin reads, so this names those files itself.
runtime_offline_sources += custom_target(input: 'assets.S', output: 'html_assets.o',
  command: compiler.cmd_array() + ['-c', '@INPUT@', '-o', '@OUTPUT@',
    '-I' + meson.current_source_dir(),
    '-DSTYLES=' + ','.join(page_styles), '-DSCRIPTS=' + ','.join(page_scripts)],
  depend_files: page_styles + page_scripts + ['page/page.html', 'vendor/LICENSES.txt'])
runtime_offline_sources += files(
  'html.c',
  'page_cells.c',
  'page_charts.c',
  'page_counters.c',
  'page_functions.c',
  'page_samples.c',
  'page_transactions.c',
)
