subdir('simd')

kernel_defaults = {
  'cython_args': [
    '-Werror',
    '-I' + meson.current_source_dir(),
    '-Xboundscheck=False,wraparound=False,initializedcheck=False,cdivision=True',
    '-Xautotestdict=False,auto_pickle=False',
  ],
  'c_args': ['-ffp-contract=off'],
  'include_directories': include_directories('.'),
  'dependencies': meson.get_compiler('c').find_library('m', required: false),
  'subdir': 'probclf/_kernels',
  'install': true,
}

py.extension_module('cpu', 'cpu.pyx', link_with: simd_libraries, kwargs: kernel_defaults)
foreach name : ['counts', 'labels', 'linear', 'posterior', 'rows', 'shifts']
  py.extension_module(name, name + '.pyx', kwargs: kernel_defaults)
endforeach
subdir('text')

custom_target(
  output: 'build_info.py',
  command: [py, files('../probclf/_kernels/_sources.py'), meson.project_version()],
  capture: true,
  build_always_stale: true,
  install: true,
  install_dir: py.get_install_dir() / 'probclf/_kernels',
  install_tag: 'python-runtime',
)
