py.extension_module('text', 'text.pyx', kwargs: kernel_defaults)
