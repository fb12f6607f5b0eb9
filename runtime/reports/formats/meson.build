foreach schema, folder : {'pprof': meson.current_source_dir(),
                          'perfetto': meson.current_source_dir() / 'perfetto'}
  generated = custom_target(input: folder / schema + '.proto',
    output: [schema + '.pb-c.c', schema + '.pb-c.h'],
    command: protoc + ['--proto_path', folder, folder / schema + '.proto'])
  runtime_schemas += {schema: generated}
endforeach

runtime_offline_sources += files(
  'counter_formats.c',
  'csv.c',
  'folded.c',
  'hwpc_profile.c',
  'hwpc_report.c',
  'json.c',
  'pprof.c',
  'sampled_text.c',
  'text.c',
)
subdir('html')
subdir('perfetto')
