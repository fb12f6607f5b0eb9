preload_library_sources += files(
  'confinement.c',
  'control.c',
  'control_note.S',
  'exec.c',
  'finish.c',
  'helper.c',
  'hooks.c',
  'modules.c',
  'presence.c',
  'start.c',
  'successor.c',
  'tasks.c',
  'text.c',
  'unwinders.c',
  'variants.c',
)
subdir('arch' / architecture)
subdir('libc')
