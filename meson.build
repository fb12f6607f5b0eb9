project('libprobe', 'c',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>= 0.61',
  default_options: ['c_std=gnu11', 'warning_level=2', 'optimization=2', 'debug=true'])

# Names the folder to build under each arch/.
architecture = host_machine.cpu_family()
if host_machine.system() != 'linux' or architecture != 'x86_64'
  error('libprobe is for Linux on x86-64')
endif

compiler = meson.get_compiler('c')
add_project_arguments('-D_GNU_SOURCE', '-DARCHITECTURE=' + architecture, language: 'c')
# Time arithmetic wraps by design, and the fold's heap and the file hold objects of many types.
add_project_arguments('-fwrapv', '-fno-strict-aliasing', language: 'c')
strict_warnings = compiler.get_supported_arguments(
  '-Wconversion', '-Wsign-conversion', '-Wshadow', '-Wstrict-prototypes', '-Wmissing-prototypes',
  '-Wcast-qual', '-Wwrite-strings', '-Wvla', '-Wundef', '-Wpointer-arith',
  # Integer constants are enumerators here, which are plain ints in C.
  '-Wno-enum-float-conversion')

# libprobe.so and probe find each other by relative paths, so any prefix works.
configuration = configuration_data()
configuration.set_quoted('LIBPROBE_VERSION', meson.project_version())
foreach name, ends : {'BINDIR_FROM_LIBDIR': ['libdir', 'bindir'],
                      'LIBDIR_FROM_BINDIR': ['bindir', 'libdir']}
  configuration.set_quoted(name, run_command('realpath', '--canonicalize-missing',
    '--relative-to', get_option('prefix') / get_option(ends[0]),
    get_option('prefix') / get_option(ends[1]), check: true).stdout().strip())
endforeach
configure_file(output: 'config.h', configuration: configuration)

root = include_directories('.')
subdir('runtime')
subdir('patcher')
subdir('preload')

# What enters the profiled program: no libc, no vector registers, no exported symbol.
library = shared_library('probe', runtime_live_sources, patcher_live_sources, preload_library_sources,
  c_args: strict_warnings + ['-ffreestanding', '-mgeneral-regs-only', '-fno-stack-protector',
                             '-ftls-model=initial-exec', '-U_FORTIFY_SOURCE', '-fcf-protection=none',
                             '-fasynchronous-unwind-tables', '-fno-lto'],
  link_args: ['-nostdlib', '-Wl,-z,initfirst,-z,now,-z,nodelete,--build-id',
              '-Wl,--version-script=' + meson.current_source_dir() / 'preload/library/exports.map'],
  link_depends: 'preload/library/exports.map',
  gnu_symbol_visibility: 'hidden',
  override_options: ['b_sanitize=none', 'b_coverage=false'],
  install: true)

# libprobe.so runs probe at every start and exit, and loading shared libraries would take most of
# that time. So archives are preferred, in a program at a fixed address.
capstone = dependency('capstone', version: '>= 4', static: true)
# Its flags name the folder of the headers, and not the one above, so <capstone/capstone.h> could be
# another release's, which numbers the instructions differently.
capstone_headers = capstone.get_variable('includedir')
capstone_major = capstone.version().split('.')[0]
capstone = declare_dependency(dependencies: capstone, compile_args:
  '-I' + (capstone_headers.endswith('/capstone') ? capstone_headers / '..' : capstone_headers))
if compiler.get_define('CS_API_MAJOR', prefix: '#include <capstone/capstone.h>',
                       dependencies: capstone) != capstone_major
  error('<capstone/capstone.h> does not belong to the library, which is Capstone ' + capstone_major)
endif
# The archives of elfutils 0.192, which Debian 13 has, lack one of their own objects.
elfutils = dependency('libdw', static: true)
if not compiler.links('''#include <elfutils/libdw.h>
    int main(void) { return dwarf_end(dwarf_begin(0, DWARF_C_READ)); }''',
    dependencies: elfutils, name: 'static elfutils')
  elfutils = dependency('libdw', static: false)
endif
offline_dependencies = [
  capstone,
  elfutils,
  dependency('json-c', version: '>= 0.14', static: true),
  dependency('zlib', static: true),
  dependency('threads'),
  # Before libiberty, whose own obstacks take other types than <obstack.h> declares.
  compiler.find_library('c'),
  compiler.find_library('iberty', has_headers: 'libiberty/demangle.h'),
  compiler.find_library('m'),
] + runtime_offline_dependencies
compiler.has_header('uthash.h', required: true)

offline = declare_dependency(
  link_with: static_library('offline', runtime_offline_sources, patcher_offline_sources,
    c_args: strict_warnings, dependencies: offline_dependencies),
  include_directories: root,
  dependencies: offline_dependencies)

library_note = custom_target(output: 'library_note.h', capture: true,
  command: ['sh', '-c', 'od -An -v -tu1 "$0" | sed -E "s/[0-9]+/&,/g"',
    custom_target(input: library, output: 'library_note', command: [find_program('objcopy'),
      '-O', 'binary', '--only-section=.note.gnu.build-id', '@INPUT@', '@OUTPUT@'])])

# The map tells whose code is in it, and so which licences apply.
probe = executable('probe', preload_cli_sources, library_note, c_args: strict_warnings,
  dependencies: offline, link_args: ['-no-pie', '-Wl,-Map=probe.map'], install: true)

subdir('preload/packaging')
subdir('samples')
subdir('tests')
