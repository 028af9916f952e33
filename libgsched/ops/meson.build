generated_sources += gnome.compile_resources(
  'gsched-shaders',
  'shaders/shaders.gresource.xml',
  source_dir: 'shaders',
  c_name: 'gsched_shaders',
  extra_args: ['--internal'],
)

ops_args = cc.get_supported_arguments('-fno-math-errno', '-fno-trapping-math', '-ftree-vectorize')

if get_option('cblas').allowed()
  ops_args += '-DGSCHED_USE_BLAS'
endif
