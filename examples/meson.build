examples = {}

if get_option('tests')
  foreach name : ['scale', 'share-frame']
    examples += {name: executable(name, 'c' / name + '.c', dependencies: gsched_dep)}
  endforeach
endif

has_vala = has_vapi and add_languages('vala', native: false, required: get_option('photo'))
if has_vala
  # The C that valac writes has warnings of its own.
  vala_dep = declare_dependency(dependencies: [gsched_dep, gsched_vapi], compile_args: '-w')
  if get_option('tests')
    examples += {'scale-vala': executable('scale-vala', 'vala/scale.vala', dependencies: vala_dep)}
  endif
endif

gtk_dep = dependency('gtk4', version: '>= 4.8', required: get_option('photo').require(has_vala, error_message: 'It needs the vapi'))
if gtk_dep.found()
  examples += {'photo': executable('gsched-photo', 'photo/main.vala', 'photo/renderer.vala', 'photo/window.vala', dependencies: [vala_dep, gtk_dep])}
endif
