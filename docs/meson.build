docs = get_option('docs').require(introspection.allowed(), error_message: 'The reference is made from the GIR')
gi_docgen = find_program('gi-docgen', required: docs)

if gi_docgen.found()
  reference_config = configure_file(input: 'reference.toml.in', output: 'reference.toml', configuration: {'VERSION': meson.project_version()})

  custom_target(
    'reference',
    input: gsched_gir[0],
    output: 'gsched-' + api_version,
    depend_files: 'reference/start.md',
    command: [
      gi_docgen, 'generate', '--quiet', '--fatal-warnings', '--no-namespace-dir',
      '--config', reference_config, '--content-dir', meson.current_source_dir() / 'reference',
      '--output-dir', '@OUTPUT@', '@INPUT@',
    ],
    build_by_default: true,
    install: true,
    install_dir: get_option('datadir') / 'doc',
  )

  if get_option('tests')
    test('reference', gi_docgen, args: ['check', '--fatal-warnings', '--config', reference_config, gsched_gir[0]], suite: 'docs')
  endif
endif
