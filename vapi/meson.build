vapi = get_option('vapi').require(introspection.allowed(), error_message: 'The vapi is made from the GIR')
has_vapi = find_program('vapigen', required: vapi).found()

if has_vapi
  gsched_vapi = gnome.generate_vapi(
    'gsched-' + api_version,
    sources: gsched_gir[0],
    packages: ['gio-2.0'],
    metadata_dirs: meson.current_source_dir(),
    install: true,
  )
endif
