if has_vala
  test(
    'vala',
    executable('gsched-vala-tests', 'vapi.vala', dependencies: vala_dep),
    env: test_env + {'GSCHED_DEBUG': 'validate,poison'},
    suite: 'vala',
    protocol: 'tap',
    timeout: 300,
  )
endif
