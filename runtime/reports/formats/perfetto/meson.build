runtime_offline_sources += files(
  'perfetto.c',
  'perfetto_transactions.c',
  'perfetto_writer.c',
  'start_order.c',
  'stencil.c',
)
