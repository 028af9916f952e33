glslang = find_program('glslangValidator')

foreach name, recipe : {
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
