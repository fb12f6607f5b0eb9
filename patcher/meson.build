patcher_offline_sources = []
subdir('elf')
subdir('code')
subdir('arch' / architecture)
subdir('plan')
subdir('image')
subdir('live')
