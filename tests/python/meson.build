python = import('python').find_installation(modules: ['gi', 'numpy', 'PIL', 'tap'], required: false)

if python.found() and introspection.allowed() and pixbuf_dep.found()
  python_env = environment(test_env + {
    'GSCHED_BUILD': meson.project_build_root(),
    'GSCHED_DEBUG': 'validate,poison',
    'PYTHONDONTWRITEBYTECODE': '1',
  })
  python_env.prepend('GI_TYPELIB_PATH', meson.project_build_root() / 'introspection')
  python_env.prepend('LD_LIBRARY_PATH', meson.project_build_root() / 'libgsched')

  foreach area : ['inspect', 'introspection', 'packaging']
    test(
      area,
      python,
      args: [files('tap_main.py'), 'test_' + area],
      depends: [gsched_gir, gsched_inspect],
      env: python_env,
      suite: [area, 'python'],
      protocol: 'tap',
      timeout: 600,
    )
  endforeach
endif
