overrides = get_option('overrides').require(introspection.allowed(), error_message: 'The overrides need the typelib')

if overrides.allowed() and not is_wheel
  install_subdir('gjs/overrides', install_dir: get_option('datadir') / 'gjs-1.0')
endif

# There is no __init__.py: PyGObject looks for overrides in every gi/overrides on the path.
if overrides.require(python.found(), error_message: 'Python is missing').allowed()
  python.install_sources(
    'python/gi/overrides/Gsched.py',
    'python/gi/overrides/_gsched_arguments.py',
    'python/gi/overrides/_gsched_arrays.py',
    'python/gi/overrides/_gsched_asyncio.py',
    'python/gi/overrides/_gsched_buffers.py',
    'python/gi/overrides/_gsched_callbacks.py',
    'python/gi/overrides/_gsched_common.py',
    'python/gi/overrides/_gsched_comparisons.py',
    'python/gi/overrides/_gsched_events.py',
    'python/gi/overrides/_gsched_filters.py',
    'python/gi/overrides/_gsched_formulas.py',
    'python/gi/overrides/_gsched_graphs.py',
    'python/gi/overrides/_gsched_indexing.py',
    'python/gi/overrides/_gsched_keywords.py',
    'python/gi/overrides/_gsched_plans.py',
    'python/gi/overrides/_gsched_scheduler.py',
    'python/gi/overrides/_gsched_values.py',
    'python/gi/overrides/_gsched_waits.py',
    subdir: 'gi/overrides',
  )
  subdir('python/gsched')
endif

# `meson devenv` finds the library and the typelibs by itself.
devenv = environment()
devenv.prepend('GJS_PATH', meson.current_source_dir() / 'gjs')
devenv.prepend('GST_PLUGIN_PATH', meson.current_build_dir() / 'gstreamer')
devenv.prepend('PYTHONPATH', meson.current_source_dir() / 'python')
meson.add_devenv(devenv)
