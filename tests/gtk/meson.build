# GTK and its fonts keep much until the program ends, which LeakSanitizer would report.
if not gtk_dep.found() or get_option('b_sanitize') != 'none'
  subdir_done()
endif

with_display = files('with-display')
with_new_gtk = files('with-new-gtk')
gtk_tests = executable('gsched-gtk-tests', 'gtk.c', dependencies: gsched_gtk_dep)
gtk_test = {'depends': libgsched, 'env': test_env, 'suite': 'gtk', 'protocol': 'tap', 'timeout': 600}
exposure = files('../../examples/exposure.comp')

test('gtk', with_display, args: [gtk_tests, exposure], kwargs: gtk_test)
test('new-gtk', with_new_gtk, args: [meson.project_build_root(), with_display, '{}', exposure], kwargs: gtk_test)
