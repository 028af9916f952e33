internal_sources += files(
  'gsched-block-reader.c',
  'gsched-graph-args.c',
  'gsched-graph-reader.c',
  'gsched-graph-writer.c',
  'gsched-json-guard.c',
  'gsched-json-reader.c',
  'gsched-json-writer.c',
  'gsched-machine-file.c',
  'gsched-node-reader.c',
  'gsched-npy.c',
  'gsched-param-reader.c',
)

subdir('onnx')
