# These need clang and the sanitizers, so only tests/fuzz/run asks for them.
foreach name, more_sources : {'elf': ['files.c'], 'profile': ['files.c'], 'selectors': []}
  executable('fuzz-' + name, name + '.c', more_sources, c_args: strict_warnings,
    link_args: ['-fsanitize=fuzzer', '-no-pie'], dependencies: offline,
    build_by_default: false)
endforeach
