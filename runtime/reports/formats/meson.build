protoc = find_program('protoc-c')
foreach schema, folder : {'pprof': meson.current_source_dir(),
                          'perfetto': meson.current_source_dir() / 'perfetto'}
  generated = custom_target(input: folder / schema + '.proto',
    output: [schema + '.pb-c.c', schema + '.pb-c.h'],
    command: [protoc, '--proto_path', folder, '--c_out', '@OUTDIR@', folder / schema + '.proto'])
  # A library of its own, since generated code does not meet our strict warnings.
  protobuf = dependency('libprotobuf-c', static: true)
  runtime_offline_dependencies += declare_dependency(sources: generated[1], dependencies: protobuf,
    link_with: static_library(schema, generated, dependencies: protobuf))
endforeach

runtime_offline_sources += files(
  'counter_formats.c',
  'csv.c',
  'folded.c',
  'hwpc_report.c',
  'json.c',
  'pprof.c',
  'text.c',
)
subdir('html')
subdir('perfetto')
