# Folding runs in the program, and again in the reader for what a ring still holds.
fold_sources = files(
  'recording/call_tree.c',
  'recording/call_values.c',
  'recording/clock.c',
  'recording/durations.c',
  'recording/fold.c',
  'recording/fold_records.c',
  'recording/named_calls.c',
  'recording/parking.c',
  'recording/trace_writer.c',
  'transactions/groups.c',
  'transactions/join.c',
  'transactions/merge.c',
  'transactions/open_table.c',
)

runtime_live_sources = fold_sources + files(
  'recording/calibration.c',
  'recording/code_map.c',
  'recording/cpu_samples.c',
  'recording/fold_thread.c',
  'recording/lane.c',
  'recording/off_cpu.c',
  'recording/pacing.c',
  'recording/peek.c',
  'recording/point_queue.c',
  'recording/points.c',
  'recording/process.c',
  'recording/recording.c',
  'recording/ring.c',
  'recording/slow_path.c',
  'recording/store.c',
  'recording/thread_events.c',
  'recording/trace_chunks.c',
  'recording/trampoline.S',
  'system/clone.S',
  'system/strings.c',
  'system/system.c',
)

runtime_offline_sources = fold_sources + files(
  'profile/distribution.c',
  'profile/machine.c',
  'profile/probe_file.c',
  'profile/profile.c',
  'profile/reader.c',
  'profile/recorder_reader.c',
  'profile/run_folder.c',
  'profile/sealing.c',
  'profile/slow_call_reader.c',
  'profile/stored_heap.c',
  'profile/thread_totals.c',
  'profile/trace.c',
  'profile/trace_sources.c',
  'profile/value_reader.c',
  'profile/warnings.c',
    'stacks/code_file.c',
  'stacks/stack_names.c',
  'stacks/unwinder.c',
  'support/array.c',
  'support/names.c',
  'support/parallel.c',
  'support/progress.c',
  'support/text_file.c',
)

# A folder adds its own sources and libraries to these.
runtime_offline_dependencies = [dependency('libunwind-generic', static: true)]
subdir('counters')
subdir('reports')
