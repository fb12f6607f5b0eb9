preload_library_sources = files(
  'library/confinement.c',
  'library/exec.c',
  'library/finish.c',
  'library/helper.c',
  'library/hooks.c',
  'library/modules.c',
  'library/start.c',
  'library/text.c',
  'library/unwinders.c',
)

preload_cli_sources = files(
  'cli/clock_choice.c',
  'cli/conclusion.c',
  'cli/helper.c',
  'cli/list.c',
  'cli/main.c',
  'cli/messages.c',
  'cli/options.c',
  'cli/plan_cache.c',
  'cli/program_file.c',
  'cli/reading.c',
  'cli/reply.c',
  'cli/report.c',
  'cli/run.c',
  'cli/selector_source.c',
)
