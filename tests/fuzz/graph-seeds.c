/* Small graph files, machine files and shaders, which use every key between them.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "fuzz/targets.h"

#include "api/gsched-kernel-private.h"

/* In these, ' stands for ". */
static const char *const graphs[] = {
  "{'gsched': 1, 'params': {'p': 2, 'q': [1, 2.5]}, 'tensors': {'x': {'dtype': 'f32', 'shape': ['p * 4', 3], 'role': "
  "'input'},"
  " 'v': {'view': 'x', 'offset': 'min(p, 3)', 'shape': [4]}, 't': {'dtype': 'i4', 'shape': [32], 'zero': true},"
  " 'y': {'dtype': 'u8', 'shape': [16], 'role': 'output'}}, 'nodes': [{'name': 'a', 'copy': ['v', 't'], 'device': "
  "'gpu'},"
  " {'fill': 'v', 'value': 'p / 3.0', 'after': ['a']}, {'reads': ['t'], 'writes': ['y'], 'cost_us': {'cpu': 3, 'g': "
  "1.5}}]}",
  "{'gsched': 1, 'params': {'m': {'default': 2, 'min': 1, 'max': 9.5, 'label': 'M', 'description': 'Any'},"
  " 'r': 'm >= 2 ? clamp(round(exp(log(m))), 1, 4) : abs(floor(-sqrt(m)))'}, 'tensors': {"
  " 'x': {'dtype': 'f32', 'shape': ['pow(r, 2)', 'w != 0 ? ceil(w / 2.0) : 1'], 'role': 'input'}}, 'nodes': ["
  " {'op': 'Concat', 'args': ['x', 'x'], 'results': ['y'], 'attributes': {'axis': 0}}]}",
  "{'gsched': 1, 'params': {'n': 5}, 'tensors': {'x': {'dtype': 'f32', 'shape': [1, 2, 'n', 4], 'role': 'input'},"
  " 'y': {'dtype': 'f32', 'shape': [2], 'role': 'output'}}, 'nodes': ["
  " {'op': 'Constant', 'results': ['w'], 'attributes': {'value': [1, 2, 3, 4], 'shape': [2, 1, 2, 1]}},"
  " {'op': 'Conv', 'args': ['x', 'w'], 'results': ['a'], 'attributes': {'group': 2, 'pads': [1, 0, 1, 2], 'strides': "
  "[2, 1]}},"
  " {'op': 'Resize', 'args': ['a'], 'results': ['b'], 'attributes': {'scales': [1, 1, 2, 1.5], 'mode': 'cubic'}},"
  " {'op': 'Slice', 'args': ['b'], 'results': ['c'], 'attributes': {'starts': -1, 'ends': 0, 'steps': -2, 'axes': 3}},"
  " {'op': 'ReduceMax', 'args': ['c'], 'results': ['y'], 'attributes': {'axes': [0, 2, 3], 'keepdims': 0}}]}",
  "{'gsched': 1, 'kernels': {'k': {'source': '#version 450\\n#extension GL_EXT_buffer_reference : require\\n"
  "layout (buffer_reference) buffer R { float v[]; }; layout (push_constant) uniform P { R r; R q; };"
  " layout (binding = 0) uniform U { float g; }; layout (binding = 1) uniform sampler2D x[3];"
  " layout (binding = 2, rgba8) uniform image2D y;"
  " void main () { imageStore (y, ivec2 (0), g * texture (x[2], vec2 (r.v[0], q.v[0]))); }'}},"
  " 'tensors': {'x': {'dtype': 'u8', 'shape': ['h', 5, 3], 'role': 'input'},"
  " 't': {'dtype': 'f32', 'shape': [8], 'zero': true}, 'v': {'view': 't', 'offset': 4, 'shape': [2]},"
  " 'y': {'dtype': 'u8', 'shape': [2, 'h', 4], 'role': 'output'}}, 'nodes': [{'kernel': 'k',"
  " 'args': [null, ['x', null, 'x'], 'y'], 'params': {'g': 2, 'r': 't', 'q': {'tensor': 'v'}},"
  " 'samplers': {'x': {'filter': 'nearest', 'address': 'mirror', 'coordinates': 'normalized', 'srgb': true}}}]}",
  "{'gsched': 1, 'params': {'rounds': 3}, 'kernels': {'k': {'source': '#version 450\\n"
  "layout (binding = 0) buffer B { float b[]; }; void main () { b[gl_GlobalInvocationID.x]++; }'}},"
  " 'tensors': {'x': {'dtype': 'f32', 'shape': [4], 'role': 'input'}, 'f': {'view': 'x', 'offset': 1, 'shape': [1]},"
  " 'i': {'dtype': 'u32', 'shape': [1]}, 'y': {'dtype': 'f32', 'shape': [4], 'role': 'output'}}, 'nodes': ["
  " {'name': 'l', 'repeat': 'rounds + 1', 'while': 'f', 'index': 'i', 'nodes': ["
  " {'if': 'i', 'nodes': [{'copy': ['x', 'y']}], 'else': [{'op': 'Neg', 'args': ['x'], 'results': ['y']}]},"
  " {'repeat': 2, 'device': 'gpu', 'nodes': [{'kernel': 'k', 'args': ['y'], 'size': [4], 'size_from': 'i'}]}]},"
  " {'op': 'Add', 'args': ['y', 'x'], 'results': ['y'], 'after': ['l']}]}",
  /* A filter that can run in tiles. */
  "{'gsched': 1, 'params': {'gain': {'default': 1.5, 'min': 0, 'max': 4}, 'h_origin': 0, 'w_total': 1,"
  " 'preview_scale': 1.0, 'tile_overlap': 'ceil(gain)'}, 'kernels': {'k': {'glsl': 'k.comp', 'include': ['.'],"
  " 'defines': {'A': 2, 'B': null}, 'entry': 'main', 'subgroup_size': 32}},"
  " 'tensors': {'x': {'dtype': 'u8', 'shape': ['h', 'w', 4], 'role': 'input'},"
  " 't': {'dtype': 'f16', 'shape': ['h', 'w', 3]}, 'y': {'dtype': 'u8', 'shape': ['2 * h', 'w', 4], 'role': 'output'}},"
  " 'nodes': [{'kernel': 'k', 'args': ['x', 't'], 'params': {'g': 'gain + h_origin'}, 'constants': {'N': 'w_total'},"
  " 'samplers': {'x': {'filter': 'linear', 'address': 'border', 'coordinates': 'pixels', 'srgb': false}}},"
  " {'kernel': 'k', 'args': ['t', 'y'], 'params': {'g': 'preview_scale'}, 'samplers': {'x': {'address': 'clamp'}}}]}",
  "{'$schema': '', 'gsched': 1, 'kernels': {'k': {'spirv': 'k.spv'}}, 'tensors': {"
  " 'x': {'dtype': 'f32', 'shape': ['h', 4], 'role': 'input'}, 'c': {'role': 'constant', 'file': 'c.npy'},"
  " 'y': {'dtype': 'f32', 'shape': ['h', 4], 'role': 'output'}, 'i': {'dtype': 'i32', 'shape': [2], 'zero': true}},"
  " 'nodes': [{'copy_rectangle': ['c', 'y'], 'from_origin': [0, 1], 'to_origin': ['h - 2', 2], 'size': [2, 1]},"
  " {'kernel': 'k', 'args': [['x', 'y', 'x']], 'size': [4, 'h'], 'size_from': 'i', 'cost_us': 2},"
  " {'copy_rectangle': ['y', 'y'], 'to_origin': [1, 0], 'size': [1, 4]}]}",
  "{'gsched': 1, 'tensors': {'x': {'dtype': 'f16', 'shape': [64, 64], 'role': 'input'},"
  " 'y': {'dtype': 'f16', 'shape': [64, 64], 'role': 'output'}}, 'nodes': ["
  " {'op': 'MatMul', 'args': ['x', 'x'], 'results': ['a']}, {'op': 'Softmax', 'args': ['a'], 'results': ['y']}]}",
  "{'gsched': 1, 'tensors': {'x': {'dtype': 'f32', 'shape': ['n', 4], 'role': 'input'},"
  " 'y': {'dtype': 'f32', 'shape': ['n', 4], 'role': 'output'}}, 'nodes': ["
  " {'op': 'Einsum', 'args': ['x', 'x'], 'results': ['a'], 'attributes': {'equation': 'ij,ik->jk'}},"
  " {'op': 'Split', 'args': ['a'], 'results': ['b', 'c'], 'attributes': {'num_outputs': 2}},"
  " {'op': 'NonZero', 'args': ['b'], 'results': ['t']}, {'op': 'Clip', 'args': ['x', '', ''], 'results': ['y']}]}",
};

static const char machine_file[] =
    "{'gsched-machine': 1, 'devices': [{'id': 'cpu', 'kind': 'cpu', 'launch_us': 0.5, 'alignment': 64},"
    " {'id': 'g', 'kind': 'gpu', 'software': true, 'sharing': 'staged', 'memory_bytes': 4096, 'max_allocation': 2048,"
    " 'coherence_bytes': 16, 'bytes_per_us': 100, 'barrier_us': 2, 'features': ['shaderInt8'], 'max_storage_range': "
    "65536},"
    " {'id': 'h', 'kind': 'gpu', 'name': 'H', 'usable': true, 'sharing': 'shared', 'cores': 8, 'uniform_alignment': 16,"
    " 'matrix': {'rows': 16, 'columns': 16, 'depth': 16, 'subgroup_size': 32}, 'formats': {'sampled': ['rgba8', "
    "'rgba16f'],"
    " 'filtered': ['rgba8', 'rgba16f'], 'srgb': ['rgba8'], 'storage': ['rgba8', 'rgba16f'], 'atomic': []},"
    " 'max_image_1d': 64, 'max_image_2d': 64, 'max_image_3d': 8, 'max_image_cube': 8, 'max_image_layers': 8,"
    " 'max_storage_images': 4, 'max_textures': 4, 'max_samplers': 4, 'min_subgroup_size': 16, 'max_subgroup_size': 32,"
    " 'max_uniform_range': 16384, 'max_storage_buffers': 8, 'max_uniform_buffers': 2, 'max_sets': 4,"
    " 'max_push_bytes': 128, 'max_shared_bytes': 16384, 'max_invocations': 256, 'max_workgroup_size_x': 256,"
    " 'max_workgroup_size_y': 256, 'max_workgroup_size_z': 64, 'max_workgroups_x': 65535, 'max_workgroups_y': 65535,"
    " 'max_workgroups_z': 65535}], 'notes': {},"
    " 'links': [{'from': 'cpu', 'to': 'g', 'bytes_per_us': 12, 'latency_us': 3}]}";

static const char slowest_machine_file[] =
    "{'gsched-machine': 1, 'devices': [{'id': 'cpu', 'kind': 'cpu', 'launch_us': 1e12, 'bytes_per_us': 1e-06},"
    " {'id': 'g', 'kind': 'gpu', 'launch_us': 1e12, 'barrier_us': 1e12, 'submit_us': 1e12, 'bytes_per_us': 1e-06}],"
    " 'links': [{'from': 'g', 'to': 'cpu', 'bytes_per_us': 1e-06, 'latency_us': 1e12}]}";

#define PICTURE_SHADER                                                                                                 \
  "layout (constant_id = 0) const int N = 1;\nlayout (push_constant) uniform P { float g; };\n"                        \
  "layout (binding = 0) uniform sampler2D x;\nlayout (binding = 1) writeonly uniform image2D y;\n"                     \
  "void main () { imageStore (y, ivec2 (gl_GlobalInvocationID), g * textureLod (x, vec2 (N), 0)); }\n"
#define LIST_SHADER                                                                                                    \
  "#version 450\n#extension GL_EXT_nonuniform_qualifier : require\n"                                                   \
  "layout (binding = 0) buffer B { float b[]; } bs[];\nvoid main () { bs[gl_WorkGroupID.x].b[0] = 1; }\n"

static const char *const shaders[] = {
  "#version 450\n" PICTURE_SHADER,
  LIST_SHADER,
  "#version 450\n#extension GL_EXT_buffer_reference : require\nlayout (buffer_reference) readonly buffer R { int v[]; "
  "};\n"
  "layout (push_constant) uniform P { R r[2]; };\nlayout (binding = 0) uniform textureCube t[2];\n"
  "layout (binding = 1) uniform sampler s;\nlayout (binding = 2, r32i) uniform iimage2DArray a;\n"
  "void main () { imageAtomicAdd (a, ivec3 (texture (samplerCube (t[1], s), vec3 (1))), r[1].v[0]); }\n",
  "#version 450\nlayout (local_size_x_id = 0) in;\nlayout (constant_id = 1) const int N = 3;\nshared float s[N * 2];\n"
  "struct T { mat2 m; uint u[2]; };\nlayout (push_constant) uniform P { vec3 v; T t; };\nlayout (binding = 0) uniform "
  "U { vec4 u; };\n"
  "layout (set = 1, binding = 2) buffer B { uint b[]; } bs[2];\n"
  "void f (inout uint x) { x++; }\nvoid main () { s[0] = v.x + u.x; f (bs[0].b[t.u[1]]); atomicAdd (bs[1].b[0], uint "
  "(s[1])); }\n",
  "#version 450\n#extension GL_EXT_shader_explicit_arithmetic_types : require\nlayout (local_size_x = 8, local_size_y "
  "= 2) in;\n"
  "layout (binding = 0) buffer A { double d; int8_t a[]; };\nlayout (binding = 0) buffer B { float16_t b[]; };\n"
  "void main () { b[a.length ()] = float16_t (a[1] + d); }\n",
};

GFile *
fuzz_make_folder (void)
{
  GFile *folder = g_file_new_build_filename (g_get_user_cache_dir (), "fuzzed", NULL);

  g_assert_no_errno (g_mkdir_with_parents (g_file_peek_path (folder), 0700));
  return folder;
}

static void
write_file (const char *name, gconstpointer data, gsize size)
{
  g_autoptr (GFile) folder = fuzz_make_folder ();
  g_autofree char *path = g_build_filename (g_file_peek_path (folder), name, NULL);

  g_assert_true (g_file_set_contents (path, data, (gssize) size, NULL));
}

static GBytes *
compile_shader (const char *source)
{
  g_autoptr (GschedKernel) kernel = gsched_kernel_new_from_glsl ("seed", source, NULL);

  return g_bytes_ref (gsched_kernel_get_def (kernel, NULL)->shader->module);
}

static void
add_text (GPtrArray *seeds, const char *text)
{
  g_ptr_array_add (seeds, g_bytes_new_take (g_strdelimit (g_strdup (text), "'", '"'), strlen (text)));
}

void
fuzz_add_graphs (GPtrArray *seeds)
{
  static const char shader[] = "#version 450\n#include <k.glsl>\n";
  static const char array[] = "\x93NUMPY\1\0\x39\0{'descr': '<f4', 'fortran_order': False, 'shape': (2, 2)}"
                              "\0\0\0\0\0\0\x80\x3f\0\0\0\x40\0\0\x40\x40";
  g_autoptr (GBytes) module = compile_shader (LIST_SHADER);

  write_file ("k.comp", shader, strlen (shader));
  write_file ("k.glsl", PICTURE_SHADER, strlen (PICTURE_SHADER));
  write_file ("k.spv", g_bytes_get_data (module, NULL), g_bytes_get_size (module));
  write_file ("c.npy", array, sizeof array - 1);
  for (gsize i = 0; i < G_N_ELEMENTS (graphs); i++)
    add_text (seeds, graphs[i]);
}

void
fuzz_add_machines (GPtrArray *seeds)
{
  add_text (seeds, machine_file);
  add_text (seeds, slowest_machine_file);
}

void
fuzz_add_modules (GPtrArray *seeds)
{
  for (gsize i = 0; i < G_N_ELEMENTS (shaders); i++)
    g_ptr_array_add (seeds, compile_shader (shaders[i]));
}
