generated = custom_target(input: 'recording.proto', output: ['recording.pb-c.c', 'recording.pb-c.h'],
  command: protoc + ['--proto_path', meson.current_source_dir(), meson.current_source_dir() / 'recording.proto'])
runtime_schemas += {'recording': generated}

runtime_offline_sources += files(
  'call_values.c',
  'counts.c',
  'distribution.c',
  'figure.c',
  'machine.c',
  'profile.c',
  'profile_figures.c',
  'proto.c',
  'recording.c',
  'route_shaping.c',
  'run_clock.c',
  'samples.c',
  'slow_call.c',
  'trace.c',
  'transaction.c',
  'transaction_lines.c',
  'transaction_selection.c',
)
subdir('comparison')
subdir('merge')
