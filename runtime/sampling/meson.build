runtime_offline_sources += files(
  'records.c',
  'sample_json.c',
  'sample_text.c',
  'sample_xml.c',
  'sampler.c',
  'samples.c',
  'tally.c',
)
