install_data('completion.bash', rename: 'probe',
  install_dir: get_option('datadir') / 'bash-completion/completions')

documents = get_option('datadir') / 'doc/libprobe'
install_subdir(meson.project_source_root() / 'docs', install_dir: documents, strip_directory: true)
install_data('../../LICENSE', install_dir: documents)
install_data('../../runtime/reports/formats/html/vendor/LICENSES.txt', install_dir: documents)

# Only the command knows which pages there are, so they are made when it is installed.
meson.add_install_script('install-manual', find_program('help2man').full_path(),
  probe.full_path(),
  get_option('prefix') / get_option('mandir') / 'man1',
  get_option('prefix') / documents)
meson.add_install_script('update-loader-cache', get_option('prefix') / get_option('libdir'))
