project(
  'probclf',
  'c',
  'cython',
  version: '0.1.0',
  meson_version: '>=1.2',
  default_options: ['buildtype=release', 'c_std=gnu11'],
)

py = import('python').find_installation(pure: false)

install_subdir(
  'probclf',
  install_dir: py.get_install_dir(),
  exclude_directories: ['__pycache__'],
)

subdir('src')
