# Each folder adds its own sources and libraries: for libprobe.so, and for probe.
runtime_live_sources = []
runtime_offline_sources = []
runtime_offline_dependencies = []
runtime_schemas = {}
protoc = [find_program('protoc-c'), '--c_out', '@OUTDIR@']
subdir('inside')
subdir('archive')
subdir('counters')
subdir('harvest')
subdir('model')
subdir('reports')
subdir('sampling')
subdir('support')

# Libraries of their own, since generated code does not meet our strict warnings.
protobuf = dependency('libprotobuf-c', static: true)
foreach schema, generated : runtime_schemas
  runtime_offline_dependencies += declare_dependency(sources: generated[1], dependencies: protobuf,
    link_with: static_library(schema, generated, dependencies: protobuf))
endforeach
