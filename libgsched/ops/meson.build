generated_sources += gnome.compile_resources(
  'gsched-shaders',
  'shaders/shaders.gresource.xml',
  source_dir: 'shaders',
  c_name: 'gsched_shaders',
  extra_args: ['--internal'],
)

ops_args = cc.get_supported_arguments('-fno-math-errno', '-fno-trapping-math', '-ftree-vectorize')

# gsched has workers of its own, so it prefers Debian's build without threads, which lies beside the default one.
cblas_dep = dependency('openblas', required: get_option('cblas'))
if cblas_dep.found()
  serial = cblas_dep.get_variable('libdir', default_value: '/usr/lib') / '../openblas-serial/libopenblas.so.0'
  ops_args += '-DGSCHED_CBLAS_LIBRARIES="@0@", "libopenblas.so.0", "libcblas.so.3"'.format(serial)
endif
