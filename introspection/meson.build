introspection = get_option('introspection').require(
  find_program('g-ir-scanner', required: get_option('introspection')).found(),
).disable_auto_if(get_option('b_sanitize') != 'none')

if introspection.allowed()
  gsched_gir = gnome.generate_gir(
    libgsched,
    sources: [public_headers, public_sources, enum_types, version_header],
    namespace: 'Gsched',
    nsversion: api_version,
    identifier_prefix: 'Gsched',
    symbol_prefix: 'gsched',
    header: 'gsched.h',
    export_packages: 'gsched-' + api_version,
    includes: ['Gio-2.0'],
    extra_args: ['-DGSCHED_COMPILATION', '--warn-all', '--quiet'],
    fatal_warnings: get_option('werror'),
    install: not is_wheel,
  )
endif
