gjs = find_program('gjs', required: false)

if gjs.found() and introspection.allowed()
  gjs_env = binding_env
  gjs_env.set('G_DEBUG', 'fatal-criticals')
  gjs_override_env = gjs_env
  gjs_override_env.prepend('GJS_PATH', meson.project_source_root() / 'bindings/gjs')

  foreach script, env : {'introspection.js': gjs_env, 'override.js': gjs_override_env, '../released/program-1.js': gjs_override_env}
    test(import('fs').stem(script), gjs, args: ['-m', files(script)], depends: gsched_gir, env: env, suite: 'gjs', protocol: 'tap', timeout: 300)
  endforeach
endif
