# All of the patcher that enters the program.
patcher_live_sources = files(
  'arena.c',
  'commit.c',
  'timestamps.c',
)
subdir('arch' / architecture)
