glslang = find_program('glslangValidator')

foreach name, recipe : {
  'copy-box-bytes': ['copy-box.comp', ['-DBYTES', '--target-env', 'vulkan1.2']],
  'copy-box-words': ['copy-box.comp', '-DELEMENT=uint'],
  'copy-box-vectors': ['copy-box.comp', '-DELEMENT=uvec4'],
  'copy-words': ['copy.comp', '-DELEMENT=uint'],
  'copy-vectors': ['copy.comp', '-DELEMENT=uvec4'],
  'fill': ['fill.comp', []],
}
  generated_sources += custom_target(
    input: recipe[0],
    output: name + '.spv.inc',
    command: [glslang, '--quiet', '-V', '-x', recipe[1], '-o', '@OUTPUT@', '@INPUT@'],
  )
endforeach
