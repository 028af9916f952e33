onnx_option = get_option('onnx')
protobuf_dep = dependency('libprotobuf-c', required: onnx_option)
protoc_plugin = find_program('protoc-gen-c', required: onnx_option)
# protoc-c, which comes with the plugin, does the same work, but newer versions warn that it is deprecated.
protoc = find_program('protoc', 'protoc-c', required: onnx_option)
has_onnx = protobuf_dep.found() and protoc_plugin.found() and protoc.found()

if has_onnx
  onnx_sources = files(
    'gsched-onnx-blocks.c',
    'gsched-onnx-builder.c',
    'gsched-onnx-conditions.c',
    'gsched-onnx-expansions.c',
    'gsched-onnx-inputs.c',
    'gsched-onnx-load.c',
    'gsched-onnx-loops.c',
    'gsched-onnx-model.c',
    'gsched-onnx-operators.c',
    'gsched-onnx-parse.c',
    'gsched-onnx-reader.c',
    'gsched-onnx-rounds.c',
    'gsched-onnx-support.c',
    'gsched-onnx-tensors.c',
  )
  onnx_sources += custom_target(
    input: 'onnx.proto',
    output: ['onnx.pb-c.c', 'onnx.pb-c.h'],
    command: [protoc, '--c_out=@OUTDIR@', '--proto_path=@CURRENT_SOURCE_DIR@', '@INPUT@'],
  )
else
  onnx_sources = files('gsched-onnx-absent.c')
endif
