subdir('simd')

kernels = {
  'calibration': 'calibration.pyx',
  'counts': 'counts.pyx',
  'cpu': 'cpu.pyx',
  'delimited': 'delimited.pyx',
  'dense_shifts': 'dense_shifts.pyx',
  'densities': 'densities.pyx',
  'dirichlet': 'dirichlet.pyx',
  'downdates': 'downdates.pyx',
  'labels': 'labels.pyx',
  'left_out': 'left_out.pyx',
  'linear': 'linear.pyx',
  'logistic': 'logistic.pyx',
  'moments': 'moments.pyx',
  'packing': 'packing.pyx',
  'pairs': 'pairs.pyx',
  'posterior': 'posterior.pyx',
  'quadratic': 'quadratic.pyx',
  'rows': 'rows.pyx',
  'shifts': 'shifts.pyx',
  'tables': 'tables.pyx',
  'text': 'text/text.pyx',
  'vectors': 'vectors.pyx',
  'viterbi': 'viterbi.pyx',
}

# Cython's support for memoryviews, which would be three quarters of each kernel.
py.extension_module(
  '_cyutility',
  custom_target(
    output: '_cyutility.c',
    command: [
      meson.get_compiler('cython').cmd_array(),
      '-3',
      '--generate-shared=@OUTPUT@',
      '--module-name=probclf._kernels._cyutility',
    ],
  ),
  subdir: 'probclf/_kernels',
  install: true,
)

libm = meson.get_compiler('c').find_library('m', required: false)
foreach name, source : kernels
  py.extension_module(
    name,
    source,
    cython_args: [
      '-Werror',
      '-I' + meson.current_source_dir(),
      '-Xboundscheck=False,wraparound=False,initializedcheck=False,cdivision=True',
      '-Xautotestdict=False,auto_pickle=False',
      '--shared=probclf._kernels._cyutility',
      # Or the kernel would also take its bare name in sys.modules.
      '--module-name=probclf._kernels.' + name,
    ],
    # Cython writes conversions that nothing calls.
    c_args: ['-ffp-contract=off', '-Wno-unused-function'],
    dependencies: libm,
    link_with: name == 'cpu' ? simd_libraries : [],
    subdir: 'probclf/_kernels',
    install: true,
  )
endforeach

custom_target(
  output: 'build_info.py',
  command: [py, files('../probclf/_kernels/_sources.py'), meson.project_version()],
  capture: true,
  build_always_stale: true,
  install: true,
  install_dir: py.get_install_dir() / 'probclf/_kernels',
  install_tag: 'python-runtime',
)
