gjs = find_program('gjs', required: false)

if gjs.found() and introspection.allowed()
  gjs_env = binding_env
  gjs_env.set('G_DEBUG', 'fatal-criticals')
  gjs_override_env = gjs_env
  gjs_override_env.prepend('GJS_PATH', meson.project_source_root() / 'bindings/gjs')

  foreach area, env : {'introspection': gjs_env, 'override': gjs_override_env}
    test(area, gjs, args: ['-m', files(area + '.js')], depends: gsched_gir, env: env, suite: 'gjs', protocol: 'tap', timeout: 300)
  endforeach
endif
