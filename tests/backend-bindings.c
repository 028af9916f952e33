/* What the Vulkan backend binds, through its own interface: samplers, arrays, uniform blocks and addresses.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "api/gsched-kernel-private.h"
#include "support/image-commands.h"
#include "support/shim.h"

static void
check_samplers (void)
{
  static const char source[] = HEAD OUT "layout (binding = 1) uniform sampler2D x;\n"
                                        "layout (push_constant) uniform Params { vec2 at; };\n"
                                        "void main () { y[0] = textureLod (x, at, 0); }";
  static const struct
  {
    GschedSamplerState state;
    float at[2];
    float red;
  } cases[] = {
    { { 0 }, { 0.5F, 0.5F }, 0.6F },
    { { 0 }, { 1.25F, 0.5F }, 1 },
    { { .filter = GSCHED_SAMPLER_FILTER_NEAREST }, { 0.45F, 0.5F }, 0.2F },
    { { .address = GSCHED_SAMPLER_ADDRESS_REPEAT }, { 1.25F, 0.5F }, 0.2F },
    { { .address = GSCHED_SAMPLER_ADDRESS_MIRROR }, { 1.75F, 0.5F }, 0.2F },
    { { .address = GSCHED_SAMPLER_ADDRESS_BORDER }, { 1.75F, 0.5F }, 0 },
    { { .coordinates = GSCHED_SAMPLER_COORDINATES_PIXELS }, { 1, 0.5F }, 0.6F },
    { { .is_srgb = TRUE }, { 0.25F, 0.5F }, 0.033F },
  };
  GschedRegion image = place (flat (GSCHED_FORMAT_RGBA8, 2, 1));

  memcpy (the_gpu.staging->mapped, (guint8[]){ 51, 0, 0, 0, 255, 0, 0, 0 }, 8);
  add_upload (0, image);
  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++)
    {
      GschedPipeline *pipeline = compile_pipeline (source, STRINGS ("y", "x"), &cases[i].state);

      add_kernel (pipeline, 1, 1, REGIONS (results (16), image))->data = (const guint8 *) cases[i].at;
      assert_vec4 (run_commands (), cases[i].red, 0, 0, 0);
    }
}

TEST (samplers_follow_their_state, ONCE)
{
  open_gpu ();
  check_samplers ();
}

static void
check_kinds (void)
{
  static const char source[] =
      HEAD OUT "layout (binding = 1) uniform texture2D t[3];\n"
               "layout (binding = 2) uniform sampler s;\n"
               "layout (binding = 3) uniform sampler3D unused;\n"
               "layout (binding = 4) uniform samplerCube cubes[2];\n"
               "layout (binding = 5) uniform sampler2DArray layers;\n"
               "layout (binding = 6, r32f) uniform image1D lines[2];\n"
               "#define T(i) texelFetch (sampler2D (t[i], s), ivec2 (0), 0).r\n"
               "#define C(i) textureLod (cubes[i], vec3 (0, -1, 0), 0).r\n"
               "void main () {\n"
               "  y[0] = vec4 (T (0), T (1), T (2), texelFetch (layers, ivec3 (0, 0, 5), 0).r);\n"
               "  y[1] = vec4 (C (0), C (1), imageLoad (lines[0], 0).r, imageLoad (lines[1], 0).r);\n"
               "  imageStore (lines[1], 0, vec4 (9));\n"
               "}";
  GschedPipeline *pipeline = compile_pipeline (source, STRINGS ("cubes[1]", "t[2]", "y", "layers", "t[0]"), NULL);
  GschedImageType faces = flat (GSCHED_FORMAT_RGBA8, 1, 1);
  GschedRegion texel = place (faces);
  GschedRegion cube;
  const float *got;

  faces.layers = 6;
  cube = place (faces);
  for (gsize i = 0; i < 6; i++)
    the_gpu.staging->mapped[4 * i] = 51 * i;
  add_upload (0, cube);
  add_upload (16, texel);

  /* An element with an empty tensor reads as zero, as one that is left out does, whatever was stored in it. */
  for (guint i = 0; i < 2; i++)
    add_kernel (pipeline, 1, 1, REGIONS (cube, texel, results (32), cube, { 0 }));
  got = run_commands ();
  assert_vec4 (got, 0, 0, 0.8F, 1);
  assert_vec4 (got + 4, 0, 0.6F, 0, 0);
}

TEST (descriptors_of_every_kind_come_in_any_order, ONCE) { on_each_driver (check_kinds); }

static void
check_array_of_buffers (void)
{
  static const char source[] = HEAD OUT "layout (binding = 1) readonly buffer X { float v; } x[3];\n"
                                        "void main () { y[0] = vec4 (x[0].v, x[1].v, x[2].v, 0); }";
  float *given = (float *) the_gpu.staging->mapped;

  given[0] = 1;
  given[64] = 2;
  given[128] = 3;
  add_kernel (compile_pipeline (source, STRINGS ("3", "0", "1", "2"), NULL), 1, 1,
              REGIONS (linear (512, 4, GSCHED_ACCESS_READ), results (16), linear (0, 4, GSCHED_ACCESS_READ),
                       linear (256, 4, GSCHED_ACCESS_READ)));
  assert_vec4 (run_commands (), 1, 2, 3, 0);
}

TEST (each_element_of_an_array_of_buffers_is_its_own, ONCE) { on_each_driver (check_array_of_buffers); }

static const char with_references[] = HEAD OUT "layout (buffer_reference) readonly buffer R { float v[]; };\n"
                                               "layout (push_constant) uniform Params { R first; };\n"
                                               "layout (binding = 1) uniform U { R second; float gain; };\n"
                                               "void main () { y[0] = vec4 (first.v[1], second.v[1], gain, 0); }";

/* Lays out the parameters of that shader. */
static const guint8 *
make_params (float gain)
{
  GschedKernel *kernel = KEEP (gsched_kernel_new_from_glsl ("k", with_references, ERROR));
  const GschedLayout *layout = &gsched_kernel_get_def (kernel, NULL)->shader->params;
  guint8 *params = keep_full (g_malloc0 (layout->bytes), g_free);

  GSCHED_EACH (field, &layout->fields)
    if (g_str_equal (field->name, "gain"))
      memcpy (params + field->offsets.data[0], &gain, sizeof gain);
  return params;
}

static void
check_references (void)
{
  GschedPipeline *pipeline = compile_pipeline (with_references, STRINGS ("second", "y", "first"), NULL);
  const guint8 *params[] = { make_params (2), make_params (3) };
  float *given = (float *) the_gpu.staging->mapped;
  int n_allocations = shim.n_live_allocations;
  const float *got;

  given[1] = 5;
  given[65] = 7;
  shim.n_compute_barriers = 0;
  for (gsize i = 0; i < MAX_COMMANDS; i++)
    {
      GschedCommand *command =
          add_kernel (pipeline, 1, 1,
                      REGIONS (linear (256, 8, GSCHED_ACCESS_READ), linear (RESULTS + 256 * i, 16, GSCHED_ACCESS_WRITE),
                               linear (0, 8, GSCHED_ACCESS_READ)));

      command->data = params[i % 2];
      command->barrier = FALSE;
    }
  got = run_commands ();
  for (gsize i = 0; i < MAX_COMMANDS; i++)
    assert_vec4 (got + 64 * i, 5, 7, i % 2 == 0 ? 2 : 3, 0);
  g_assert_cmpint (shim.n_compute_barriers, ==, 0);
  g_assert_cmpint (shim.n_live_allocations, ==, n_allocations + 1);
}

TEST (uniform_blocks_and_addresses_are_parameters, ONCE) { on_each_driver (check_references); }

TEST (imported_memory_has_its_own_address, ONCE)
{
  const gsize bytes = 65536;
  float *host = keep_full (g_aligned_alloc0 (1, bytes, bytes), g_aligned_free);
  GschedImport import = { .fd = -1, .pointer = (guint8 *) host, .size = bytes };
  GschedRegion region = { .offset = 256, .size = 8, .access = GSCHED_ACCESS_READ };
  GschedPipeline *pipeline;

  open_gpu ();
  if (!(gsched_vulkan_get_adapter (the_vulkan, 0)->interop & GSCHED_INTEROP_IMPORT_HOST_POINTER))
    {
      g_test_skip ("The driver imports no host pointers");
      return;
    }
  pipeline = compile_pipeline (with_references, STRINGS ("y", "first", "second"), NULL);
  host[65] = 11;
  region.block = OK (the_backend->klass->import (the_backend, &import, ERROR));
  add_kernel (pipeline, 1, 1, REGIONS (results (16), region, region))->data = make_params (1);
  assert_vec4 (run_commands (), 11, 11, 1, 0);
  the_backend->klass->free_block (region.block);
}

TEST (each_failed_call_leaves_nothing_behind, ONCE)
{
  static const char source[] =
      HEAD OUT "layout (binding = 1) uniform sampler2D x[2];\n"
               "layout (binding = 2) uniform U { float gain; };\n"
               "void main () { y[0] = texture (x[0], vec2 (0)) + texture (x[1], vec2 (0)) + gain; }";
  static const float gain[4] = { 2 };
  static const char *const calls[] = { "vkCreateImage", "vkBindImageMemory", "vkCreateImageView", "vkCreateSampler",
                                       "vkAllocateMemory" };

  shim.hidden_extension = "VK_EXT_robustness2";
  for (gsize i = 0; i < G_N_ELEMENTS (calls); i++)
    {
      GschedPipeline *pipeline;
      GschedRegion image;

      open_gpu ();
      pipeline = compile_pipeline (source, STRINGS ("y", "x[0]"), NULL);
      image = place (flat (GSCHED_FORMAT_RGBA8, 2, 2));
      shim.fault = (ShimFault){ .result = VK_ERROR_OUT_OF_DEVICE_MEMORY, .countdown = 1, .only = calls[i] };
      for (guint attempt = 0; attempt < 2; attempt++)
        {
          add_fill (image, "\xff\xff\xff\xff\xff\xff\xff\xff");
          add_kernel (pipeline, 1, 1, REGIONS (results (16), image))->data = (const guint8 *) gain;
          if (attempt == 0)
            FAILS (record_commands (ERROR), NO_MEMORY, calls[i]);
        }
      assert_vec4 (run_commands (), 3, 3, 3, 3);
      drop (the_backend);
    }
}
