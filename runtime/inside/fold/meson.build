# It runs in the program, and again in the reader for what a ring still holds.
runtime_shared_sources += files(
  'call_tree.c',
  'call_values.c',
  'durations.c',
  'fold.c',
  'fold_records.c',
  'named_calls.c',
  'parking.c',
  'reset.c',
  'trace_writer.c',
)
