protoc = find_program('protoc-c')
foreach schema : ['pprof', 'perfetto']
  generated = custom_target(input: schema + '.proto',
    output: [schema + '.pb-c.c', schema + '.pb-c.h'],
    command: [protoc, '--proto_path', meson.current_source_dir(), '--c_out', '@OUTDIR@',
              meson.current_source_dir() / schema + '.proto'])
  # A library of its own, since generated code does not meet our strict warnings.
  protobuf = dependency('libprotobuf-c', static: true)
  runtime_offline_dependencies += declare_dependency(sources: generated[1], dependencies: protobuf,
    link_with: static_library(schema, generated, dependencies: protobuf))
endforeach

runtime_offline_sources += files(
  'numbering.c',
  'perfetto.c',
  'perfetto_transactions.c',
  'perfetto_writer.c',
  'pprof.c',
  'start_order.c',
  'stencil.c',
)
