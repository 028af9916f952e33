binding_env = environment(test_env + {
  'GSCHED_BUILD': meson.project_build_root(),
  'GSCHED_DEBUG': 'validate,poison',
  'PYTHONDONTWRITEBYTECODE': '1',
})
binding_env.prepend('GI_TYPELIB_PATH', meson.project_build_root() / 'introspection')
binding_env.prepend('LD_LIBRARY_PATH', meson.project_build_root() / 'libgsched')
binding_env.prepend('GI_TYPELIB_PATH', meson.project_build_root() / 'bindings/gtk')
binding_env.prepend('LD_LIBRARY_PATH', meson.project_build_root() / 'bindings/gtk')

test_python = import('python').find_installation(modules: ['gi', 'jsonschema', 'numpy', 'PIL', 'tap'], required: false)

if test_python.found() and introspection.allowed() and pixbuf_dep.found()
  override_env = binding_env
  override_env.prepend('PYTHONPATH', meson.project_source_root() / 'bindings/python')
  override_env.prepend('GJS_PATH', meson.project_source_root() / 'bindings/gjs')

  python_areas = {
    'arrays': override_env,
    'control': override_env,
    'examples': override_env,
    'images': override_env,
    'includes': binding_env,
    'inspect': binding_env,
    'introspection': binding_env,
    'keywords': override_env,
    'layers': binding_env,
    'manual': override_env,
    'module_exchange': override_env,
    'module_functions': override_env,
    'module_install': test_env + {'GSCHED_BUILD': meson.project_build_root(), 'PYTHONDONTWRITEBYTECODE': '1'},
    'module_lazy': override_env,
    'module_programs': override_env,
    'module_traces': override_env,
    'packaging': test_env + {'GSCHED_BUILD': meson.project_build_root(), 'PYTHONDONTWRITEBYTECODE': '1'},
    'pictures': binding_env,
    'released': binding_env,
    'released_files': override_env,
    'reports': binding_env,
    'shipping': binding_env,
    'user_files': binding_env,
    'waits': override_env,
  }
  if has_onnx and run_command(test_python, '-c', 'import onnx', check: false).returncode() == 0
    python_areas += {'filters': override_env, 'formulas': override_env, 'model_operators': override_env, 'onnx': override_env}
    python_areas += {'module_calls': override_env, 'onnx_control': override_env, 'onnx_suite': override_env}
  endif
  if has_gstreamer
    video_env = binding_env
    video_env.set('GST_PLUGIN_PATH', meson.project_build_root() / 'bindings/gstreamer')
    video_env.set('GST_REGISTRY', meson.current_build_dir() / 'gstreamer-registry')
    python_areas += {'gstreamer': video_env}
  endif
  if 'photo' in examples and 'onnx' in python_areas
    python_areas += {'photo': override_env, 'released_programs': override_env}
  endif

  foreach area, env : python_areas
    test(
      area,
      test_python,
      args: [files('tap_main.py'), 'test_' + area],
      depends: [gsched_gir, gsched_inspect],
      env: env,
      suite: [area, 'python'],
      protocol: 'tap',
      priority: area in ['module_install', 'packaging'] ? 2 : 0,
      timeout: 900,
    )
  endforeach
endif
