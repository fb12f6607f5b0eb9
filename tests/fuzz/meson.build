# Every build compiles the targets, so that they keep up with the code. Linking them needs clang
# and the sanitizers, so only tests/fuzz/run asks for that.
foreach name, more_sources : {'elf': ['files.c'], 'profile': ['files.c', 'reading.c'], 'archive': ['files.c', 'reading.c'], 'selectors': [],
                              'plan': ['../../preload/helper/reply_check.c']}
  target = static_library(name, name + '.c', more_sources, c_args: strict_warnings,
    dependencies: offline)
  executable('fuzz-' + name, link_whole: target, link_args: ['-fsanitize=fuzzer', '-no-pie'],
    dependencies: offline, build_by_default: false)
endforeach
