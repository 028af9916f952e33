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

has_vala_gtk = has_vala and gtk_dep.found()
if has_vala_gtk
  vala_gtk_dep = declare_dependency(dependencies: [vala_dep, gsched_gtk_dep, gsched_gtk_vapi])
  if get_option('tests')
    foreach name : ['export', 'slider']
      examples += {name + '-vala': executable(name + '-vala', 'vala' / name + '.vala', dependencies: vala_gtk_dep)}
    endforeach
  endif
endif

photo = get_option('photo').require(has_vala_gtk, error_message: 'It needs the vapi and libgsched-gtk')
photo = photo.require(get_option('glsl'), error_message: 'Its filters are GLSL')
adwaita_dep = dependency('libadwaita-1', version: '>= 1.2', required: photo)
if adwaita_dep.found()
  subdir('photo')
endif
