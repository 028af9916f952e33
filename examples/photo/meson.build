photo_id = 'org.gsched.Photo'

examples += {'photo': executable(
  'gsched-photo',
  'effect.vala',
  'main.vala',
  'picture.vala',
  'slider.vala',
  'viewer.vala',
  'window.vala',
  gnome.compile_resources('photo-resources', 'photo.gresource.xml', source_dir: ['.', '../../data/examples']),
  c_args: ['-DGETTEXT_PACKAGE="gsched"', '-DLOCALE_DIR="@0@"'.format(get_option('prefix') / get_option('localedir'))],
  # Later versions deprecate the dialogs of GTK 4.8 and libadwaita 1.2, which have no others.
  vala_args: '--enable-deprecated',
  dependencies: [vala_gtk_dep, adwaita_dep, math_dep],
  install: true,
)}

install_data(photo_id + '.desktop', install_dir: get_option('datadir') / 'applications')
install_data(photo_id + '.metainfo.xml', install_dir: get_option('datadir') / 'metainfo')
install_data(photo_id + '.svg', install_dir: get_option('datadir') / 'icons/hicolor/scalable/apps')
