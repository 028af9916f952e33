glslang = find_program('glslangValidator')

# In the order of GschedVkBuiltin.
builtins = {
  'copy-box-bytes': ['copy-box.comp', ['-DBYTES', '--target-env', 'vulkan1.2']],
  'copy-box-atomic-bytes': ['copy-box.comp', ['-DATOMIC_BYTES', '-DELEMENT=uint']],
  'copy-box-words': ['copy-box.comp', '-DELEMENT=uint'],
  'copy-box-vectors': ['copy-box.comp', '-DELEMENT=uvec4'],
  'copy-words': ['copy.comp', '-DELEMENT=uint'],
  'copy-vectors': ['copy.comp', '-DELEMENT=uvec4'],
  'fill': ['fill.comp', []],
  'fill-bytes': ['fill-bytes.comp', []],
  'test': ['test.comp', []],
  'size': ['size.comp', []],
}
foreach stores : [0, 1]
  foreach dimensions : [1, 2, 3]
    foreach bits : [8, 16, 32]
      defines = [f'-DSTORES=@stores@', f'-DDIMENSIONS=@dimensions@', f'-DBITS=@bits@']
      builtins += {f'convert-@stores@-@dimensions@-@bits@': ['convert.comp', defines]}
    endforeach
  endforeach
endforeach

builtin_arrays = []
builtin_codes = []
foreach name, recipe : builtins
  array = name.underscorify() + '_code'
  builtin_arrays += f'static const guint32 @array@[] = {\n#include "@name@.spv.inc"\n};'
  builtin_codes += f'{ @array@, sizeof @array@ }'
  generated_sources += custom_target(
    input: recipe[0],
    output: name + '.spv.inc',
    command: [glslang, '--quiet', '-V', '-x', recipe[1], '-o', '@OUTPUT@', '@INPUT@'],
  )
endforeach

configure_file(
  input: 'builtins.inc.in',
  output: 'builtins.inc',
  configuration: {'ARRAYS': '\n'.join(builtin_arrays), 'CODES': ', '.join(builtin_codes)},
)
