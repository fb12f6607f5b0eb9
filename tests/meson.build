# The product builds without Check.
check = dependency('check', required: false)
if check.found()
  subdir('counters')
  subdir('unit')
endif
subdir('fuzz')
