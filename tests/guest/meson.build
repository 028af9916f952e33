guest_tests = executable(
  'gsched-guest-tests',
  files('dma-bufs.c', 'fences.c', 'kernel.c', 'nodes.c', 'rows.c'),
  has_gstreamer ? files('frames.c') : [],
  enum_types[1],
  link_args: ['-Wl,--wrap=ioctl', '-Wl,--wrap=mmap64'],
  kwargs: test_program + {'objects': [test_program['objects'], gsched_tests.extract_objects(support_sources)]},
)

# Debian's lavapipe imports host pointers. The newer one has Vulkan's own dma-bufs and sync_files.
foreach driver : ['system', 'new']
  test(
    driver + '-lavapipe',
    files('boot'),
    args: ['env', 'G_SLICE=always-malloc', 'GSCHED_GUEST_DRIVER=' + driver, guest_tests],
    suite: 'guest',
    protocol: 'tap',
    priority: 1,
    timeout: 900,
  )
endforeach

test('example', files('boot'), args: ['sh', '-c', '"$0" | grep -qx 2046 && printf "1..1\\nok 1\\n"', examples['share-frame']], suite: 'guest', protocol: 'tap', timeout: 300)
