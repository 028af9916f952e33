install_subdir('examples', install_dir: get_option('datadir') / 'gsched-' + api_version)
install_data('graph.schema.json', install_dir: get_option('datadir') / 'gsched-' + api_version)

if pixbuf_dep.found()
  install_man('gsched-inspect.1')
  install_data('gsched-inspect.bash', rename: 'gsched-inspect', install_dir: get_option('datadir') / 'bash-completion/completions')
endif
