/* What reflection finds of images, samplers, uniform blocks and buffer references, and the variants that it makes.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "api/gsched-kernel-private.h"
#include "kernel/gsched-fold.h"
#include "kernel/gsched-variant.h"
#include "support/eager.h"

#define HEAD                                                                                                           \
  "#version 460\n"                                                                                                     \
  "#extension GL_EXT_buffer_reference : require\n"                                                                     \
  "#extension GL_EXT_nonuniform_qualifier : require\n"                                                                 \
  "#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require\n"
#define RESULT "layout (local_size_x = 1) in; layout (binding = 9) buffer Y { vec4 y; };"
#define AT(number) "layout (binding = " #number ") uniform "
#define IMAGE(number, format) "layout (binding = " #number ", " format ") uniform "
#define SPOT "ivec2 (0)"
#define MIDDLE "vec2 (0.5)"

static GschedKernel *
try_kernel (const char *declarations, const char *body, GError **error)
{
  g_autofree char *source = g_strdup_printf (HEAD "%s\n" RESULT "void main () { %s; }", declarations, body);

  return gsched_kernel_new_from_glsl ("k", source, error);
}

static GschedKernel *
kernel_of (const char *declarations, const char *body)
{
  return KEEP (try_kernel (declarations, body, ERROR));
}

static const GschedKernelDef *
def_of (GschedKernel *kernel)
{
  return gsched_kernel_get_def (kernel, NULL);
}

static void
free_settings (gpointer settings)
{
  gsched_arg_settings_clear (settings);
  g_free (settings);
}

/* With NULL @names, there is one tensor for each argument. */
static GschedArgSettings *
settings_of (GschedKernel *kernel, const char *const *names)
{
  GschedArgSettings *settings = keep_full (g_new0 (GschedArgSettings, 1), free_settings);

  settings->is_named = names != NULL;
  for (; names != NULL && *names != NULL; names++)
    {
      GschedArgId id;

      OK (gsched_kernel_def_find_arg (def_of (kernel), *names, &id, ERROR));
      gsched_vector_push (&settings->ids, id);
    }
  return settings;
}

/* The variant's shader, whose code is checked to be valid. */
static const GschedShader *
variant_of (GschedKernel *kernel, const GschedArgSettings *settings)
{
  const GschedKernelDef *def = def_of (kernel);
  GschedVariant variant;
  GschedShader *reread;

  OK (gsched_variant_init (&variant, def, def->shader->default_constants, settings, ERROR));
  reread = OK (gsched_shader_new (variant.shader->code, ERROR));
  g_assert_false (reread->needs_pruning);
  gsched_shader_unref (reread);
  return keep_full (variant.shader, (GDestroyNotify) gsched_shader_unref);
}

/* Takes over @names. */
static void
assert_names (char **names, const char *expected)
{
  g_autofree char *joined = g_strjoinv (" ", names);

  g_assert_cmpstr (joined, ==, expected);
  g_strfreev (names);
}

TEST (an_image_tells_its_type_and_access, ONCE)
{
  static const struct
  {
    const char *declarations;
    const char *body;
    const char *type;
    GschedAccess access;
  } cases[] = {
    { IMAGE (0, "rgba8") "image2D x;", "y = imageLoad (x, " SPOT ")", "rgba8 image2D", GSCHED_ACCESS_READ },
    { AT (0) "writeonly image3D x;", "imageStore (x, ivec3 (0), y)", "image3D", GSCHED_ACCESS_WRITE },
    { IMAGE (0, "r32ui") "uimage1D x;", "imageAtomicAdd (x, 0, 1)", "r32ui uimage1D", GSCHED_ACCESS_READ_WRITE },
    { IMAGE (0, "r16f") "imageCube x;", "y.xy = imageSize (x)", "r16f imageCube", GSCHED_ACCESS_NONE },
    { AT (0) "isampler2DArray x[3];", "y = textureGather (x[1], vec3 (0))", "isampler2DArray[3]", GSCHED_ACCESS_READ },
    { AT (0) "sampler2D x; vec4 f (sampler2D s) { return texture (s, " MIDDLE
             "); } vec4 g (sampler2D s) { return f (s); }",
      "y = g (x)", "sampler2D", GSCHED_ACCESS_READ },
    { AT (0) "writeonly image2D x; void put (writeonly image2D to) { imageStore (to, " SPOT ", vec4 (1)); }", "put (x)",
      "image2D", GSCHED_ACCESS_WRITE },
    { IMAGE (0, "r32f") "image2D x;" AT (0) "writeonly image2D to;",
      "y = imageLoad (x, " SPOT "); imageStore (to, " SPOT ", y)", "r32f image2D or image2D",
      GSCHED_ACCESS_READ_WRITE },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++)
    {
      GschedKernel *kernel = kernel_of (cases[i].declarations, cases[i].body);
      g_autofree char *type = gsched_kernel_describe_arg (kernel, 0);

      g_assert_cmpuint (gsched_kernel_get_n_args (kernel), ==, 2);
      g_assert_cmpstr (type, ==, cases[i].type);
      g_assert_cmpint (gsched_kernel_get_arg_access (kernel, 0), ==, cases[i].access);
      g_assert_false (variant_of (kernel, NULL)->bindings.data[0].is_unused);
      g_assert_cmpuint (settings_of (kernel, STRINGS ("x"))->ids.data[0].index, ==, 0);
    }
}

TEST (what_no_tensor_can_be_is_refused_only_if_used, ON_GPU)
{
  static const struct
  {
    const char *declaration;
    const char *use;
    const char *error;
  } cases[] = {
    { AT (0) "samplerBuffer x;", "y = texelFetch (x, 0)", "“x”, which is a texel buffer" },
    { IMAGE (0, "r32f") "image2DMSArray x;", "y = imageLoad (x, ivec3 (0), 0)", "multisampled" },
    { AT (0) "sampler2DShadow x;", "y.x = texture (x, vec3 (0))", "shadow" },
    { "#extension GL_EXT_ray_query : require\n" AT (0) "accelerationStructureEXT x;",
      "rayQueryEXT q; rayQueryInitializeEXT (q, x, 0, 0, vec3 (0), 0, vec3 (1), 1)", "acceleration structure" },
  };
  GschedScheduler *scheduler = new_scheduler (0, 0);

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++)
    {
      GschedKernel *kernel = kernel_of (cases[i].declaration, "y = uintBitsToFloat (uvec4 (5, 6, 7, 8))");
      GschedLaunch *launch = KEEP (gsched_launch_new (kernel, ERROR));
      GschedBuffer *args[] = { ramp (4, 0, 1), ramp (4, 0, 1) };
      guint n_args = gsched_kernel_get_n_args (kernel);

      FAILS (try_kernel (cases[i].declaration, cases[i].use, ERROR), UNSUPPORTED, cases[i].error);
      variant_of (kernel, settings_of (kernel, STRINGS ("y")));
      enqueue (scheduler, launch, args, n_args, NULL);
      assert_ramp (args[n_args - 1], 5, 1);
    }
}

TEST (only_floats_that_are_sampled_are_filtered, ONCE)
{
  GschedKernel *kernel =
      kernel_of (AT (0) "sampler2D sampled;" AT (1) "sampler2D fetched;" AT (2) "usampler2D whole;" AT (
                     3) "texture2D a;" AT (4) "utexture2D b;" AT (5) "sampler soft;" AT (6) "sampler hard;",
                 "y = texture (sampled, " MIDDLE ") + texelFetch (fetched, " SPOT ", 0) + texture (whole, " MIDDLE ")"
                 "+ texture (sampler2D (a, soft), " MIDDLE ") + texture (usampler2D (b, hard), " MIDDLE ")"
                 "+ texelFetch (usampler2D (b, soft), " SPOT ", 0)");
  GschedArgSettings *settings = settings_of (kernel, NULL);
  const GschedShader *shader = variant_of (kernel, settings);
  const GschedShader *changed;

  assert_names (gsched_kernel_list_samplers (kernel), "sampled fetched whole soft hard");
  g_assert_cmpint (gsched_kernel_get_arg_kind (kernel, 3), ==, GSCHED_ARG_KIND_TEXTURE);
  for (guint i = 0; i < 5; i++)
    g_assert_cmpint (shader->bindings.data[i].is_filtered, ==, i == 0 || i == 3);
  g_assert_cmpint (shader->bindings.data[2].sampler.filter, ==, GSCHED_SAMPLER_FILTER_NEAREST);
  g_assert_cmpint (shader->fixed_bindings.data[0].sampler.filter, ==, GSCHED_SAMPLER_FILTER_LINEAR);
  g_assert_cmpint (shader->fixed_bindings.data[1].sampler.filter, ==, GSCHED_SAMPLER_FILTER_NEAREST);

  /* A texture's setting reaches its sampler, and a sampler's decoding its texture. */
  OK (gsched_arg_settings_set_sampler (settings, def_of (kernel), "a",
                                       (GschedSamplerState){ .filter = GSCHED_SAMPLER_FILTER_NEAREST }, ERROR));
  OK (gsched_arg_settings_set_sampler (settings, def_of (kernel), "soft", (GschedSamplerState){ .is_srgb = TRUE },
                                       ERROR));
  changed = variant_of (kernel, settings);
  g_assert_false (changed->bindings.data[3].is_filtered);
  g_assert_true (changed->bindings.data[3].sampler.is_srgb);
  g_assert_cmpstr (changed->checksum, !=, shader->checksum);
}

TEST (pixels_are_refused_where_vulkan_forbids_them, ONCE)
{
  GschedKernel *kernel =
      kernel_of (AT (0) "sampler2D plain;" AT (1) "sampler2D moved;" AT (2) "texture3D deep;" AT (3) "sampler bare;",
                 "y = texture (plain, " MIDDLE ") + textureOffset (moved, " MIDDLE ", ivec2 (1))"
                 "+ texture (sampler3D (deep, bare), vec3 (0))");
  const GschedKernelDef *def = def_of (kernel);
  GschedArgSettings *settings = settings_of (kernel, NULL);
  GschedSamplerState pixels = { .coordinates = GSCHED_SAMPLER_COORDINATES_PIXELS };

  OK (gsched_arg_settings_set_sampler (settings, def, "plain", pixels, ERROR));
  FAILS (gsched_arg_settings_set_sampler (settings, def, "moved", pixels, ERROR), INVALID, "offset");
  FAILS (gsched_arg_settings_set_sampler (settings, def, "bare", pixels, ERROR), INVALID, "“deep”");
  FAILS (gsched_arg_settings_set_sampler (settings, def, "plane", pixels, ERROR), NOT_FOUND, "plain");
  pixels.address = GSCHED_SAMPLER_ADDRESS_REPEAT;
  FAILS (gsched_arg_settings_set_sampler (settings, def, "plain", pixels, ERROR), INVALID, "clamp or border");
}

TEST (an_array_is_as_long_as_its_tensors_need, ONCE)
{
  GschedKernel *fixed =
      kernel_of (AT (0) "sampler2D x[1000];", "y = texture (x[1], " MIDDLE ") + texture (x[700], " MIDDLE ")");
  GschedKernel *open = kernel_of (AT (0) "sampler2D x[];", "y = texture (x[int (y.x)], " MIDDLE ")");
  const GschedShader *shader = variant_of (fixed, settings_of (fixed, STRINGS ("y", "x[1]")));
  GschedArgId id;

  g_assert_cmpuint (shader->bindings.data[1].element, ==, 1);
  g_assert_cmpuint (shader->fixed_bindings.len, ==, 2);
  g_assert_cmpuint (shader->fixed_bindings.data[1].element, ==, 2);
  g_assert_cmpuint (shader->features & GSCHED_FEATURE_BIT (TEXTURE_DYNAMIC_INDEXING), ==, 0);
  FAILS (gsched_kernel_def_find_arg (def_of (fixed), "x[1000]", &id, ERROR), INVALID, "at most 1000");

  shader = variant_of (open, settings_of (open, STRINGS ("x[0]", "x[1]", "y")));
  g_assert_cmpuint (shader->fixed_bindings.len, ==, 1);
  g_assert_cmpuint (shader->features & GSCHED_FEATURE_BIT (TEXTURE_DYNAMIC_INDEXING), !=, 0);
  shader = variant_of (open, settings_of (open, STRINGS ("y")));
  g_assert_cmpuint (shader->features & GSCHED_FEATURE_BIT (TEXTURE_DYNAMIC_INDEXING), ==, 0);

  FAILS (gsched_arg_settings_check (settings_of (open, STRINGS ("x", "x[0]", "y")), def_of (open), ERROR), INVALID,
         "twice");
  FAILS (gsched_arg_settings_check (settings_of (open, STRINGS ("x")), def_of (open), ERROR), INVALID, "“y”");
}

/* @sum is a statement that adds to s, which the kernel then stores in y. */
static GschedLaunch *
sum_blocks (const char *declarations, const char *sum, const char *const *names)
{
  g_autofree char *body = g_strdup_printf ("uvec4 s = uvec4 (0); %s; y = uintBitsToFloat (s)", sum);
  GschedKernel *kernel = kernel_of (declarations, body);
  GschedLaunch *launch = KEEP (gsched_launch_new (kernel, ERROR));

  g_assert_cmpuint (gsched_kernel_get_n_args (kernel), ==, 2);
  OK (gsched_launch_set_arg_names (launch, names, ERROR));
  return launch;
}

static void
set_length (GschedLaunch *launch, int length)
{
  g_auto (GValue) value = G_VALUE_INIT;

  g_value_set_int (g_value_init (&value, G_TYPE_INT), length);
  OK (gsched_launch_set_constant (launch, "N", &value, ERROR));
}

TEST (an_array_of_blocks_with_no_fixed_length_takes_a_list, ON_GPU)
{
  const char *open = "layout (binding = 0) buffer X { uvec4 v; } x[];"
                     "layout (binding = 0) buffer W { uint w[]; } words[];";
  const char *uniform = AT (0) "X { uvec4 v; } x[];";
  const char *specialized =
      "layout (constant_id = 0) const int N = 2; layout (binding = 0) buffer X { uvec4 v; } x[N];";
  const char *first_three = "for (int i = 0; i < 3; i++) s += x[i].v";
  const char *const *three = STRINGS ("y", "x[0]", "x[1]", "x[2]");
  GschedScheduler *scheduler = new_scheduler (0, 0);
  GschedBuffer *y = ramp (4, 0, 0);
  GschedBuffer *ones = ramp (4, 1, 1);
  GschedBuffer *tens = ramp (4, 10, 10);
  GschedBuffer *hundreds = ramp (4, 100, 100);
  GschedLaunch *launch;

  enqueue (scheduler, sum_blocks (open, first_three, three), BUFFERS (y, ones, tens, hundreds), NULL);
  assert_ramp (y, 111, 111);
  enqueue (scheduler, sum_blocks (uniform, first_three, STRINGS ("y", "x[1]", "x[0]")), BUFFERS (y, tens, ones), NULL);
  assert_ramp (y, 21, 21);

  /* The constant index gives the alias a fixed length. */
  launch = sum_blocks (open, "s = x[gl_WorkGroupID.y].v + words[2].w[0]", three);
  enqueue (scheduler, launch, BUFFERS (y, ones, tens, hundreds), NULL);
  assert_ramp (y, 101, 1);
  OK (gsched_launch_set_arg_names (launch, STRINGS ("y", "x[0]"), ERROR));
  FAILS (gsched_scheduler_launch (scheduler, launch, BUFFERS (y, ones), NULL, ERROR), INVALID, "its 3 elements");

  launch = sum_blocks (open, first_three, STRINGS ("y", "x[1]"));
  FAILS (gsched_scheduler_launch (scheduler, launch, BUFFERS (y, ones), NULL, ERROR), INVALID, "its 2 elements");

  launch = sum_blocks (specialized, "for (int i = 0; i < N; i++) s += x[i].v", three);
  enqueue (scheduler, launch, BUFFERS (y, ones, tens, hundreds), NULL);
  assert_ramp (y, 11, 11);
  set_length (launch, 3);
  enqueue (scheduler, launch, BUFFERS (y, ones, tens, hundreds), NULL);
  assert_ramp (y, 111, 111);
  set_length (launch, 4);
  FAILS (gsched_scheduler_launch (scheduler, launch, BUFFERS (y, ones, tens, hundreds), NULL, ERROR), INVALID,
         "its 4 elements");
}

TEST (of_a_uniform_and_a_storage_block_on_one_binding_the_used_one_counts, ON_GPU)
{
  const char *both = AT (0) "U { uvec4 constant; }; layout (binding = 0) buffer S { uvec4 stored; };";
  GschedKernel *kernels[] = {
    kernel_of (both, "y = uintBitsToFloat (constant)"),
    kernel_of (both, "y = uintBitsToFloat (stored)"),
  };
  GschedScheduler *scheduler = new_scheduler (0, 0);
  GschedBuffer *y = ramp (4, 0, 0);

  g_assert_cmpint (gsched_kernel_get_arg_kind (kernels[0], 0), ==, GSCHED_ARG_KIND_UNIFORM);
  g_assert_cmpint (gsched_kernel_get_arg_kind (kernels[1], 0), ==, GSCHED_ARG_KIND_STORAGE);
  for (guint i = 0; i < G_N_ELEMENTS (kernels); i++)
    {
      enqueue (scheduler, KEEP (gsched_launch_new (kernels[i], ERROR)), BUFFERS (ramp (4, 5 + i, 1), y), NULL);
      assert_ramp (y, 5 + i, 1);
    }
  FAILS (try_kernel (both, "y = constant + stored", ERROR), SHADER, "uses both");
}

/* Each layout makes a type of its own for the structure, and each leads to a reference that leads to itself. */
TEST (a_structure_with_a_linked_list_may_have_several_layouts, ONCE)
{
  GschedKernel *kernel =
      kernel_of ("layout (buffer_reference) buffer Link; layout (buffer_reference) buffer Link { Link next; vec4 v; };"
                 "struct List { Link head; float weights[2]; };"
                 "layout (push_constant) uniform P { List pushed; };" AT (0) "U { List kept; };",
                 "y = pushed.head.next.v + kept.head.v");

  assert_names (gsched_kernel_list_params (kernel), "pushed.head pushed.weights");
  assert_names (gsched_kernel_list_arg_params (kernel, 0), "kept.head kept.weights");
}

TEST (members_of_uniform_blocks_are_parameters, ONCE)
{
  GschedKernel *kernel = kernel_of ("layout (push_constant) uniform P { float gain; };" AT (
                                        0) "A { float gain; vec3 lift; } a;" AT (1) "B { vec4 many[4096]; };",
                                    "y = many[1] + gain + a.gain + a.lift.z");
  const GschedKernelDef *def = def_of (kernel);
  const GschedField *lift = OK (gsched_layout_find (def->params, "lift", "parameter", ERROR));
  GschedArgSettings *settings = settings_of (kernel, STRINGS ("many", "y"));
  const GschedBinding *block = &variant_of (kernel, settings)->fixed_bindings.data[0];

  assert_names (gsched_kernel_list_params (kernel), "gain");
  assert_names (gsched_kernel_list_arg_params (kernel, 0), "a.gain lift");
  assert_names (gsched_kernel_list_arg_params (kernel, 1), "");
  g_assert_cmpuint (lift->offsets.data[2], ==, block->param_offset + 24);
  g_assert_true (gsched_arg_settings_takes_param (settings, def, lift));
  g_assert_false (gsched_arg_settings_takes_param (NULL, def, lift));
  FAILS (gsched_arg_settings_check (settings_of (kernel, STRINGS ("a", "y")), def, ERROR), INVALID, "too large");
}

TEST (a_reference_has_the_access_of_its_type, ONCE)
{
  GschedKernel *kernel = kernel_of (
      "layout (buffer_reference) readonly buffer R { vec4 v; };"
      "layout (buffer_reference) writeonly buffer W { vec4 v; };"
      "layout (buffer_reference) buffer Link; layout (buffer_reference) buffer Link { Link next; vec4 v; };"
      "layout (push_constant) uniform P { R from; W to[2]; uint64_t raw; uint n; };" AT (0) "U { Link list; } u;",
      "to[1].v = from.v + R (raw).v + u.list.next.v");
  const GschedShader *shader = variant_of (kernel, settings_of (kernel, STRINGS ("to[1]", "list")));

  g_assert_cmpint (gsched_kernel_get_param_access (kernel, "from"), ==, GSCHED_ACCESS_READ);
  g_assert_cmpint (gsched_kernel_get_param_access (kernel, "to"), ==, GSCHED_ACCESS_WRITE);
  g_assert_cmpint (gsched_kernel_get_param_access (kernel, "raw"), ==, GSCHED_ACCESS_READ_WRITE);
  g_assert_cmpint (gsched_kernel_get_param_access (kernel, "list"), ==, GSCHED_ACCESS_READ_WRITE);
  g_assert_cmpint (gsched_kernel_get_param_access (kernel, "n"), ==, GSCHED_ACCESS_NONE);
  g_assert_cmpuint (shader->bindings.data[0].param_offset, ==, 16);
  g_assert_cmpuint (shader->bindings.data[1].param_offset, ==, shader->fixed_bindings.data[0].param_offset);
  FAILS (gsched_arg_settings_check (settings_of (kernel, STRINGS ("u", "list")), def_of (kernel), ERROR), INVALID,
         "only one of the two");
}

TEST (a_limit_or_a_format_that_is_lacking_is_named, ONCE)
{
  GschedKernel *kernel =
      kernel_of ("layout (set = 0, binding = 0) uniform sampler2D x;", "y = texture (x, " MIDDLE ")");
  const GschedShader *shader = variant_of (kernel, NULL);
  GschedImageType type = {
    .width = 9, .height = 1, .depth = 1, .layers = 1, .dimensions = 2, .format = GSCHED_FORMAT_R32F
  };
  GschedFootprint footprint = { .workgroup = { 1, 1, 1 } };
  GschedLimits limits;
  GschedBinding counts;

  gsched_limits_init (&limits);
  OK (gsched_binding_check_image (&shader->bindings.data[0], &type, &limits, ERROR));
  g_assert_true (gsched_fold_choose_binding (shader, &limits, &counts));
  g_assert_cmpuint (counts.binding, ==, 1);

  limits.max_image_2d = 8;
  FAILS (gsched_binding_check_image (&shader->bindings.data[0], &type, &limits, ERROR), UNSUPPORTED,
         "maxImageDimension2D");
  limits.formats[GSCHED_FORMAT_USE_FILTERED] = 0;
  FAILS (gsched_binding_check_image (&shader->bindings.data[0], &type, &limits, ERROR), UNSUPPORTED,
         "linearly in the format r32f");
  limits.max_samplers = 0;
  FAILS (gsched_shader_check_limits (shader, &footprint, &limits, ERROR), UNSUPPORTED, "maxPerStageDescriptorSamplers");
}

static GschedKernel *
try_subgroup_size (guint size, GError **error)
{
  GschedKernelOptions *options = keep (gsched_kernel_options_new ());

  gsched_kernel_options_set_subgroup_size (options, size);
  return gsched_kernel_new_from_glsl_with_options (
      "k",
      "#version 450\n#extension GL_KHR_shader_subgroup_basic : require\n" RESULT
      "void main () { y = uintBitsToFloat (uvec4 (gl_SubgroupSize)); }",
      options, error);
}

TEST (a_kernel_gets_the_subgroup_size_that_it_asks_for, ON_GPU)
{
  guint size = gsched_device_get_subgroup_size (OK (gsched_context_get_device (the_context (), the_device, ERROR)));
  GschedKernel *kernel = KEEP (try_subgroup_size (size, ERROR));
  GschedLaunch *tiny = KEEP (gsched_launch_new (KEEP (try_subgroup_size (1, ERROR)), ERROR));
  GschedScheduler *scheduler = new_scheduler (0, 0);
  GschedBuffer *y = ramp (4, 0, 1);

  g_assert_cmpuint (gsched_kernel_get_subgroup_size (kernel), ==, size);
  enqueue (scheduler, KEEP (gsched_launch_new (kernel, ERROR)), BUFFERS (y), NULL);
  assert_ramp (y, size, 0);
  FAILS (gsched_scheduler_launch (scheduler, tiny, BUFFERS (y), NULL, ERROR), UNSUPPORTED, "minSubgroupSize");
  FAILS (try_subgroup_size (24, ERROR), INVALID, "power of two");
}
