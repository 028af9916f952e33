onnx_option = get_option('onnx')
protobuf_dep = dependency('libprotobuf-c', required: onnx_option)
protoc = find_program('protoc-c', required: onnx_option)

schema = ''
foreach folder : [get_option('prefix') / get_option('includedir'), '/usr/local/include', '/usr/include']
  if schema == '' and import('fs').is_file(folder / 'onnx/onnx.proto')
    schema = folder / 'onnx/onnx.proto'
  endif
endforeach

has_onnx = onnx_option.require(
  protobuf_dep.found() and protoc.found() and schema != '',
  error_message: 'It needs protobuf-c, and onnx/onnx.proto from the headers of ONNX',
).allowed()

if has_onnx
  onnx_sources = files('gsched-onnx-graph.c', 'gsched-onnx-nodes.c', 'gsched-onnx-parse.c', 'gsched-onnx-tensors.c')
  onnx_sources += custom_target(
    input: schema,
    output: ['onnx.pb-c.c', 'onnx.pb-c.h'],
    command: [protoc, '--c_out=@OUTDIR@', '--proto_path', import('fs').parent(schema), '@INPUT@'],
  )
else
  onnx_sources = files('gsched-onnx-absent.c')
endif
