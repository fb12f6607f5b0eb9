patcher_offline_sources = []
subdir('libc')
subdir('elf')
subdir('code')
subdir('writer')
subdir('arch' / architecture)
subdir('plan')
subdir('stubs')
subdir('inside/live')
