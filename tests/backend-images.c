/* The Vulkan backend's images, samplers, uniform blocks and addresses, through its own interface.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "api/gsched-kernel-private.h"
#include "device/vulkan/gsched-vulkan.h"
#include "kernel/gsched-variant.h"
#include "support/backends.h"
#include "support/harness.h"
#include "support/shim.h"

#define STAGING_BYTES (4 * GSCHED_MIB)
#define IMAGE_BYTES (32 * GSCHED_MIB)
/* Tests read the first half of the staging block, and write the second. */
#define RESULTS (STAGING_BYTES / 2)
#define UNTOUCHED 0xa5
#define MAX_COMMANDS 64
#define MAX_REGIONS 6

#define HEAD                                                                                                           \
  "#version 450\n#extension GL_EXT_buffer_reference : enable\nlayout (local_size_x = 1) in;\n"                         \
  "#define P ivec2 (gl_GlobalInvocationID.xy)\n"
#define OUT "layout (binding = 0) writeonly buffer Y { vec4 y[]; };\n"
#define REGIONS(...) (const GschedRegion[]){ __VA_ARGS__ }, G_N_ELEMENTS (((const GschedRegion[]){ __VA_ARGS__ }))

typedef struct
{
  GschedVulkan *vulkan;
  const GschedLimits *limits;
  GschedBackend *backend;
  const GschedBackendClass *klass;
  GschedBlock *staging;
  GschedBlock *images;
  guint64 images_used;
  GPtrArray *pipelines;
  guint64 point;
  GschedCommand commands[MAX_COMMANDS];
  GschedRegion regions[MAX_COMMANDS][MAX_REGIONS];
  guint32 count;
} Fixture;

static Fixture fixture;

static void
close_fixture (gpointer unused)
{
  fixture.klass->stop (fixture.backend);
  g_ptr_array_unref (fixture.pipelines);
  g_clear_pointer (&fixture.images, fixture.klass->free_block);
  fixture.klass->free_block (fixture.staging);
  fixture.klass->free (fixture.backend);
  gsched_vulkan_free (fixture.vulkan);
  g_assert_cmpint (shim.n_live_objects, ==, 0);
  g_assert_cmpint (shim.n_violations, ==, 0);
}

/* Returns the bytes of the staging block, whose first half is random. */
static guint8 *
open_fixture (void)
{
  g_autoptr (GRand) random = g_rand_new_with_seed (1);
  const GschedAdapter *adapter;

  fixture = (Fixture){ .vulkan = OK (gsched_vulkan_new (the_flags, ERROR)) };
  adapter = gsched_vulkan_get_adapter (fixture.vulkan, 0);
  fixture.limits = &adapter->limits;
  fixture.backend = OK (gsched_vulkan_open (adapter, ignore_loss, NULL, ERROR));
  fixture.klass = fixture.backend->klass;
  fixture.staging = OK (fixture.klass->allocate (fixture.backend, GSCHED_MEMORY_KIND_STAGING, STAGING_BYTES, ERROR));
  fixture.images = OK (fixture.klass->allocate_for_images (fixture.backend, IMAGE_BYTES, ERROR));
  fixture.pipelines = g_ptr_array_new_with_free_func ((GDestroyNotify) fixture.klass->unref_pipeline);
  keep_full (&fixture, close_fixture);

  for (gsize i = 0; i < RESULTS / sizeof (guint32); i++)
    ((guint32 *) fixture.staging->mapped)[i] = g_rand_int (random);
  memset (fixture.staging->mapped + RESULTS, UNTOUCHED, RESULTS);
  return fixture.staging->mapped;
}

/* Runs @check on the driver as it is, and as older ones would be. */
static void
on_each_driver (void (*check) (void))
{
  static const char *const hidden[] = { NULL, "VK_KHR_push_descriptor", "VK_EXT_robustness2" };

  for (gsize i = 0; i < G_N_ELEMENTS (hidden); i++)
    {
      shim.hidden_extension = hidden[i];
      open_fixture ();
      check ();
      drop (&fixture);
    }
}

static GschedRegion
linear (guint64 offset, guint64 size, GschedAccess access)
{
  return (GschedRegion){ .block = fixture.staging, .offset = offset, .size = size, .access = access };
}

static GschedRegion
results (guint64 size)
{
  return linear (RESULTS, size, GSCHED_ACCESS_WRITE);
}

static GschedImageType
flat (GschedFormat format, guint32 width, guint32 height)
{
  return (
      GschedImageType){ .width = width, .height = height, .depth = 1, .layers = 1, .dimensions = 2, .format = format };
}

/* An image after the ones before it. */
static GschedRegion
place (GschedImageType type)
{
  GschedRegion region = { .block = fixture.images, .access = GSCHED_ACCESS_READ };
  GschedImageMemory memory;

  OK (fixture.klass->measure_image (fixture.backend, &type, &memory, ERROR));
  g_assert_cmpuint (memory.bytes, >=, gsched_image_type_get_linear_bytes (&type));
  region.image = keep_full (g_memdup2 (&type, sizeof type), g_free);
  region.offset = gsched_align_up (fixture.images_used, memory.alignment);
  region.size = memory.bytes;
  fixture.images_used = region.offset + region.size;
  g_assert_cmpuint (fixture.images_used, <=, IMAGE_BYTES);
  return region;
}

static GschedRegion
fresh (GschedRegion image)
{
  image.is_fresh = TRUE;
  image.access = GSCHED_ACCESS_WRITE;
  return image;
}

/* Each command follows the one before. */
static GschedCommand *
add (GschedCommandKind kind, const GschedRegion *regions, guint32 n_regions)
{
  guint32 index = fixture.count++;

  memcpy (fixture.regions[index], regions, n_regions * sizeof *regions);
  fixture.commands[index] = (GschedCommand){
    .kind = kind,
    .barrier = index > 0,
    .n_regions = n_regions,
    .regions = fixture.regions[index],
  };
  return &fixture.commands[index];
}

static void
add_upload (guint64 offset, GschedRegion image)
{
  guint64 bytes = gsched_image_type_get_linear_bytes (image.image);

  add (GSCHED_COMMAND_COPY, REGIONS (linear (offset, bytes, GSCHED_ACCESS_READ), fresh (image)));
}

static void
add_download (GschedRegion image)
{
  add (GSCHED_COMMAND_COPY, REGIONS (image, results (gsched_image_type_get_linear_bytes (image.image))));
}

static void
add_fill (GschedRegion image, const char *pattern)
{
  GschedCommand *command = add (GSCHED_COMMAND_FILL, REGIONS (fresh (image)));

  command->data = (const guint8 *) pattern;
  command->n_data = pattern != NULL ? 8 : 0;
}

static GschedCommand *
add_kernel (GschedPipeline *pipeline, guint64 width, guint64 height, const GschedRegion *regions, guint32 n_regions)
{
  GschedCommand *command = add (GSCHED_COMMAND_KERNEL, regions, n_regions);

  command->pipeline = pipeline;
  command->size[0] = width;
  command->size[1] = height;
  command->size[2] = 1;
  return command;
}

/* The pipeline for tensors of those @names, with @state for the binding "x" if that is not NULL. */
static GschedPipeline *
compile (const char *source, const char *const *names, const GschedSamplerState *state)
{
  GschedKernelDef *kernel = gsched_kernel_get_def (KEEP (gsched_kernel_new_from_glsl ("k", source, ERROR)), NULL);
  g_auto (GschedArgSettings) settings = { .is_named = TRUE };
  GschedPipeline *pipeline;
  GschedVariant variant;

  for (; *names != NULL; names++)
    {
      GschedArgId id;

      OK (gsched_kernel_def_find_arg (kernel, *names, &id, ERROR));
      gsched_vector_push (&settings.ids, id);
    }
  if (state != NULL)
    OK (gsched_arg_settings_set_sampler (&settings, kernel, "x", *state, ERROR));
  OK (gsched_variant_init (&variant, kernel, kernel->shader->default_constants, &settings, ERROR));
  pipeline = OK (fixture.klass->get_pipeline (fixture.backend, variant.shader, variant.constants, ERROR));
  gsched_variant_clear (&variant);
  g_ptr_array_add (fixture.pipelines, pipeline);
  return pipeline;
}

static GschedRecording *
record (GError **error)
{
  GschedCommandList list = { .commands = fixture.commands, .count = fixture.count };

  fixture.count = 0;
  return fixture.klass->record (fixture.backend, GSCHED_QUEUE_COMPUTE, &list, error);
}

static void
replay (GschedRecording *recording)
{
  GschedRegion all = linear (0, STAGING_BYTES, GSCHED_ACCESS_READ_WRITE);
  GschedSubmission submission = { .recordings = &recording, .n_recordings = 1, .point = ++fixture.point };

  OK (gsched_region_sync (&all, GSCHED_ACCESS_WRITE, ERROR));
  submit_and_wait (fixture.backend, submission);
  OK (gsched_region_sync (&all, GSCHED_ACCESS_READ, ERROR));
}

/* Runs the commands, and returns the results. */
static gpointer
perform (void)
{
  GschedRecording *recording = OK (record (ERROR));

  replay (recording);
  gsched_recording_unref (recording);
  return fixture.staging->mapped + RESULTS;
}

static void
assert_vec4 (const float *got, float r, float g, float b, float a)
{
  const float expected[] = { r, g, b, a };

  for (gsize i = 0; i < G_N_ELEMENTS (expected); i++)
    g_assert_cmpfloat_with_epsilon (got[i], expected[i], 0.01);
}

static void
check_round_trip (GschedImageType type)
{
  guint64 bytes = gsched_image_type_get_linear_bytes (&type);
  GschedRegion image;
  guint8 *got;

  fixture.images_used = 0;
  image = place (type);
  memset (fixture.staging->mapped + RESULTS, UNTOUCHED, bytes + 8);
  add_upload (16, image);
  add_download (image);
  got = perform ();
  g_assert_cmpmem (got, bytes, fixture.staging->mapped + 16, bytes);
  for (guint i = 0; i < 8; i++)
    g_assert_cmpuint (got[bytes + i], ==, UNTOUCHED);
}

static const GschedImageType shapes[] = {
  { .dimensions = 2, .width = 1, .height = 1, .depth = 1, .layers = 1 },
  { .dimensions = 2, .width = 53, .height = 37, .depth = 1, .layers = 1 },
  { .dimensions = 2, .width = 5, .height = 5, .depth = 1, .layers = 6 },
  { .dimensions = 1, .width = 9, .height = 1, .depth = 1, .layers = 3 },
  { .dimensions = 3, .width = 7, .height = 3, .depth = 5, .layers = 1 },
};

TEST (every_format_keeps_its_bytes, ONCE)
{
  const GschedFormat usual[] = { GSCHED_FORMAT_RGBA8, GSCHED_FORMAT_RGBA16F, GSCHED_FORMAT_R32F };

  open_fixture ();
  for (gsize i = 0; i < G_N_ELEMENTS (usual); i++)
    g_assert_true (fixture.limits->formats[GSCHED_FORMAT_USE_STORAGE] & GSCHED_FORMAT_BIT (usual[i]));
  for (GschedFormat format = 0; format < GSCHED_N_FORMATS; format++)
    {
      GschedImageType type = shapes[format % G_N_ELEMENTS (shapes)];

      type.format = format;
      if (fixture.limits->formats[GSCHED_FORMAT_USE_SAMPLED] & GSCHED_FORMAT_BIT (format))
        check_round_trip (type);
    }
}

static void
check_three_channels (const GschedImageType *types, gsize count)
{
  const GschedFormat formats[] = { GSCHED_FORMAT_RGBA8, GSCHED_FORMAT_RGBA16F, GSCHED_FORMAT_RGBA32F };

  for (gsize i = 0; i < count * G_N_ELEMENTS (formats); i++)
    {
      GschedImageType type = types[i % count];

      type.format = formats[i / count];
      type.lacks_alpha = TRUE;
      check_round_trip (type);
    }
}

TEST (three_channels_keep_exactly_their_bytes, ONCE)
{
  open_fixture ();
  check_three_channels (shapes, G_N_ELEMENTS (shapes));
}

TEST (three_channels_are_converted_in_parts, ONCE)
{
  shim.max_storage_range = 4096;
  shim.max_workgroups[0] = 8;
  shim.hidden_extension = "VK_EXT_robustness2";
  shim.weak_format = VK_FORMAT_R8G8B8A8_UNORM;
  shim.hidden_format_features = VK_FORMAT_FEATURE_STORAGE_IMAGE_BIT;
  open_fixture ();
  g_assert_false (fixture.limits->formats[GSCHED_FORMAT_USE_STORAGE] & GSCHED_FORMAT_BIT (GSCHED_FORMAT_RGBA8));
  check_three_channels (&shapes[1], 1);
}

TEST (fills_repeat_their_pattern, ONCE)
{
  static const char *const patterns[] = { "abcdefgh", "\xff\xff\xff\xff\xff\xff\xff\xff", "\0\0\0\0\0\0\0\0" };
  const GschedFormat formats[] = { GSCHED_FORMAT_R8, GSCHED_FORMAT_RGBA8, GSCHED_FORMAT_RGBA32F };
  const GschedImageType types[] = { shapes[3], shapes[4], flat (0, 301, 251) };

  open_fixture ();
  for (guint i = 0; i < 27; i++)
    {
      const char *pattern = patterns[i % 3];
      GschedImageType type = types[i / 9];
      GschedRegion image;
      const guint8 *got;

      type.format = formats[i / 3 % 3];
      type.lacks_alpha = type.format == GSCHED_FORMAT_RGBA8;
      fixture.images_used = 0;
      image = place (type);
      add_fill (image, pattern);
      add_download (image);
      got = perform ();
      for (guint64 at = 0, bytes = gsched_image_type_get_linear_bytes (&type); at < bytes; at++)
        g_assert_cmpuint (got[at], ==, (guint8) pattern[at % 8]);
    }
}

TEST (alpha_of_three_channels_is_always_one, ONCE)
{
  static const char reader[] = HEAD OUT "layout (binding = 1) uniform sampler2D x;\n"
                                        "void main () { y[0] = texelFetch (x, ivec2 (2, 1), 0); }";
  static const char writer[] = HEAD "layout (binding = 0) writeonly uniform image2D x;\n"
                                    "void main () { imageStore (x, P, vec4 (0.25, 0.5, 0.75, 0)); }";
  const GschedFormat formats[] = { GSCHED_FORMAT_RGBA8, GSCHED_FORMAT_RGBA8_SNORM, GSCHED_FORMAT_RGBA16F,
                                   GSCHED_FORMAT_RGBA32F };
  GschedPipeline *read, *write;

  open_fixture ();
  read = compile (reader, STRINGS ("y", "x"), NULL);
  write = compile (writer, STRINGS ("x"), NULL);
  for (gsize i = 0; i < 4 * G_N_ELEMENTS (formats); i++)
    {
      GschedImageType type = flat (formats[i / 4], 3, 2);
      GschedRegion image;
      const float *got;

      type.lacks_alpha = TRUE;
      image = place (type);
      if (i % 4 == 0)
        add_kernel (write, 3, 2, REGIONS (fresh (image)));
      else if (i % 4 == 1)
        add_upload (0, image);
      else
        add_fill (image, i % 4 == 2 ? "abcdefgh" : "\0\0\0\0\0\0\0\0");
      add_kernel (read, 1, 1, REGIONS (results (16), image));
      got = perform ();
      g_assert_cmpfloat (got[3], ==, 1);
      if (i % 4 == 0)
        assert_vec4 (got, 0.25F, 0.5F, 0.75F, 1);
    }
}

TEST (a_kernel_with_a_predicate_or_a_size_keeps_alpha_one, ONCE)
{
  static const char reader[] = HEAD OUT "layout (binding = 1) uniform sampler2D x;\n"
                                        "void main () { y[P.x] = texelFetch (x, P, 0); }";
  static const char writer[] = HEAD "layout (binding = 0) writeonly uniform image2D x;\n"
                                    "void main () { imageStore (x, P, vec4 (0.25, 0.5, 0.75, 0)); }";
  guint32 *words = (guint32 *) open_fixture ();
  GschedPipeline *read = compile (reader, STRINGS ("y", "x"), NULL);
  GschedPipeline *write = compile (writer, STRINGS ("x"), NULL);
  GschedImageType type = flat (GSCHED_FORMAT_RGBA32F, 3, 1);
  GschedRegion predicate = linear (0, sizeof *words, GSCHED_ACCESS_READ);
  GschedRegion size = linear (sizeof *words, sizeof *words, GSCHED_ACCESS_READ);
  GschedRegion image;

  type.lacks_alpha = TRUE;
  image = place (type);
  image.access = GSCHED_ACCESS_READ_WRITE;
  words[1] = 2;
  for (guint i = 0; i < 6; i++)
    {
      gboolean has_predicate = i < 4;
      gboolean has_size = i >= 2;
      guint n_written = has_size ? words[1] : type.width;
      GschedCommand *command;
      const float *got;

      words[0] = i % 2;
      if (has_predicate && words[0] == 0)
        n_written = 0;
      add_fill (image, "\0\0\0\0\0\0\0\0");
      command = add_kernel (write, type.width, 1, REGIONS (image));
      command->predicate = has_predicate ? &predicate : NULL;
      command->size_from = has_size ? &size : NULL;
      add_kernel (read, type.width, 1, REGIONS (results (48), image));
      got = perform ();
      for (gsize x = 0; x < type.width; x++)
        if (x < n_written)
          assert_vec4 (got + 4 * x, 0.25F, 0.5F, 0.75F, 1);
        else
          assert_vec4 (got + 4 * x, 0, 0, 0, 1);
    }

  add_fill (image, "abcdefgh");
  fixture.commands[0].predicate = &predicate;
  FAILS (record (ERROR), UNSUPPORTED, "cannot have a predicate");
}

static const char increment[] = HEAD "layout (binding = 0, r32ui) readonly uniform uimage2D x;\n"
                                     "layout (binding = 1, r32ui) writeonly uniform uimage2D y;\n"
                                     "void main () { imageStore (y, P, imageLoad (x, P) + 1); }";

static void
check_chain (void)
{
  GschedPipeline *pipeline = compile (increment, STRINGS ("y", "x"), NULL);
  GschedImageType type = flat (GSCHED_FORMAT_R32UI, 5, 3);
  GschedRegion images[] = { place (type), place (type) };
  const guint32 *given = (const guint32 *) fixture.staging->mapped;
  GschedRecording *chain;
  const guint32 *got;

  shim.n_images = 0;
  add_upload (0, images[0]);
  perform ();

  shim.n_compute_barriers = shim.n_image_copies = 0;
  for (guint i = 0; i < 20; i++)
    add_kernel (pipeline, 5, 3, REGIONS (fresh (images[1 - i % 2]), images[i % 2]));
  chain = OK (record (ERROR));
  g_assert_cmpint (shim.n_compute_barriers, ==, 20);
  g_assert_cmpint (shim.n_image_copies, ==, 0);
  replay (chain);
  replay (chain);
  gsched_recording_unref (chain);

  add_download (images[0]);
  got = perform ();
  for (guint i = 0; i < 15; i++)
    g_assert_cmpuint (got[i], ==, given[i] + 40);
  g_assert_cmpint (shim.n_images, ==, 2);
}

TEST (a_chain_has_one_barrier_for_each_kernel, ONCE) { on_each_driver (check_chain); }

TEST (a_layer_starts_all_its_images_in_one_barrier, ONCE)
{
  open_fixture ();
  for (guint i = 0; i < 5; i++)
    {
      add_fill (place (flat (GSCHED_FORMAT_RGBA8, 4, 4)), NULL);
      fixture.commands[i].barrier = FALSE;
    }
  shim.n_compute_barriers = 0;
  perform ();
  g_assert_cmpint (shim.n_compute_barriers, ==, 1);
  g_assert_cmpint (shim.n_images, ==, 5);
}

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

  memcpy (fixture.staging->mapped, (guint8[]){ 51, 0, 0, 0, 255, 0, 0, 0 }, 8);
  add_upload (0, image);
  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++)
    {
      GschedPipeline *pipeline = compile (source, STRINGS ("y", "x"), &cases[i].state);

      add_kernel (pipeline, 1, 1, REGIONS (results (16), image))->data = (const guint8 *) cases[i].at;
      assert_vec4 (perform (), cases[i].red, 0, 0, 0);
    }
}

TEST (samplers_follow_their_state, ONCE)
{
  open_fixture ();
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
  GschedPipeline *pipeline = compile (source, STRINGS ("cubes[1]", "t[2]", "y", "layers", "t[0]"), NULL);
  GschedImageType faces = flat (GSCHED_FORMAT_RGBA8, 1, 1);
  GschedRegion texel = place (faces);
  GschedRegion cube;
  const float *got;

  faces.layers = 6;
  cube = place (faces);
  for (gsize i = 0; i < 6; i++)
    fixture.staging->mapped[4 * i] = 51 * i;
  add_upload (0, cube);
  add_upload (16, texel);

  /* An element with an empty tensor reads as zero, as one that is left out does, whatever was stored in it. */
  for (guint i = 0; i < 2; i++)
    add_kernel (pipeline, 1, 1, REGIONS (cube, texel, results (32), cube, { 0 }));
  got = perform ();
  assert_vec4 (got, 0, 0, 0.8F, 1);
  assert_vec4 (got + 4, 0, 0.6F, 0, 0);
}

TEST (descriptors_of_every_kind_come_in_any_order, ONCE) { on_each_driver (check_kinds); }

static void
check_array_of_buffers (void)
{
  static const char source[] = HEAD OUT "layout (binding = 1) readonly buffer X { float v; } x[3];\n"
                                        "void main () { y[0] = vec4 (x[0].v, x[1].v, x[2].v, 0); }";
  float *given = (float *) fixture.staging->mapped;

  given[0] = 1;
  given[64] = 2;
  given[128] = 3;
  add_kernel (compile (source, STRINGS ("3", "0", "1", "2"), NULL), 1, 1,
              REGIONS (linear (512, 4, GSCHED_ACCESS_READ), results (16), linear (0, 4, GSCHED_ACCESS_READ),
                       linear (256, 4, GSCHED_ACCESS_READ)));
  assert_vec4 (perform (), 1, 2, 3, 0);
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
  GschedPipeline *pipeline = compile (with_references, STRINGS ("second", "y", "first"), NULL);
  const guint8 *params[] = { make_params (2), make_params (3) };
  float *given = (float *) fixture.staging->mapped;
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
  got = perform ();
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

  open_fixture ();
  if (!(gsched_vulkan_get_adapter (fixture.vulkan, 0)->interop & GSCHED_INTEROP_IMPORT_HOST_POINTER))
    {
      g_test_skip ("The driver imports no host pointers");
      return;
    }
  pipeline = compile (with_references, STRINGS ("y", "first", "second"), NULL);
  host[65] = 11;
  region.block = OK (fixture.klass->import (fixture.backend, &import, ERROR));
  add_kernel (pipeline, 1, 1, REGIONS (results (16), region, region))->data = make_params (1);
  assert_vec4 (perform (), 11, 11, 1, 0);
  fixture.klass->free_block (region.block);
}

TEST (a_kernel_with_images_is_folded, ONCE)
{
  const guint32 *given, *got;
  GschedRegion from, to;

  shim.max_workgroups[0] = 4;
  given = (const guint32 *) open_fixture ();
  from = place (flat (GSCHED_FORMAT_R32UI, 7, 3));
  to = place (*from.image);
  add_upload (0, from);
  add_kernel (compile (increment, STRINGS ("y", "x"), NULL), 7, 3, REGIONS (fresh (to), from));
  add_download (to);
  got = perform ();
  for (guint i = 0; i < 21; i++)
    g_assert_cmpuint (got[i], ==, given[i] + 1);
}

/* Starts and ends the lives of many images, each of a type of its own. */
static void
use_many_images (guint32 first_width, guint32 count)
{
  guint64 start = fixture.images_used;

  for (guint32 i = 0; i < count; i++)
    {
      GschedRegion image = place (flat (GSCHED_FORMAT_R8, first_width + i, 1));

      add_fill (image, NULL);
      if (fixture.count == MAX_COMMANDS || i == count - 1)
        {
          perform ();
          fixture.klass->release_images (fixture.images, start, fixture.images_used - start);
          fixture.images_used = start;
        }
    }
}

TEST (idle_images_go_and_live_ones_stay, ONCE)
{
  const guint8 *given = open_fixture ();
  GschedRegion image = place (flat (GSCHED_FORMAT_RGBA8, 4, 4));
  GschedRecording *upload;
  int n_objects, n_images;

  /* The replay starts a second life, of which recording knew nothing. */
  add_upload (0, image);
  upload = OK (record (ERROR));
  replay (upload);
  fixture.klass->release_images (fixture.images, image.offset, image.size);
  replay (upload);
  gsched_recording_unref (upload);

  use_many_images (1, 300);
  n_objects = shim.n_live_objects;
  use_many_images (301, 100);
  g_assert_cmpint (shim.n_live_objects, ==, n_objects);

  n_images = shim.n_images;
  add_download (image);
  g_assert_cmpmem (perform (), 64, given, 64);
  use_many_images (301, 100);
  g_assert_cmpint (shim.n_images, ==, n_images);
}

TEST (a_recording_may_outlast_its_images, ONCE)
{
  GschedRecording *recording;

  open_fixture ();
  add_upload (0, place (flat (GSCHED_FORMAT_RGBA8, 4, 4)));
  recording = OK (record (ERROR));
  replay (recording);
  g_clear_pointer (&fixture.images, fixture.klass->free_block);
  gsched_recording_unref (recording);
}

TEST (what_the_device_lacks_is_an_error, ONCE)
{
  GschedImageType wide = flat (GSCHED_FORMAT_RGBA8, 65, 1);
  GschedImageType weak = flat (GSCHED_FORMAT_RG8, 1, 1);
  GschedImageMemory memory;

  shim.max_image_side = 64;
  shim.max_image_layers = 2;
  shim.lacks_addresses = TRUE;
  shim.weak_format = VK_FORMAT_R8G8_UNORM;
  shim.hidden_format_features = G_MAXUINT32;
  open_fixture ();
  FAILS (fixture.klass->measure_image (fixture.backend, &wide, &memory, ERROR), UNSUPPORTED, "rgba8 65 × 1");
  FAILS (fixture.klass->measure_image (fixture.backend, &weak, &memory, ERROR), UNSUPPORTED, "rg8");
  FAILS (fixture.klass->measure_image (fixture.backend, &shapes[2], &memory, ERROR), UNSUPPORTED, "6 layers");
  g_assert_false (fixture.limits->features & GSCHED_FEATURE_BIT (BUFFER_ADDRESS));
  FAILS (fixture.klass->allocate_for_images (fixture.backend, (guint64) 1 << 47, ERROR), NO_MEMORY, "heap");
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

      open_fixture ();
      pipeline = compile (source, STRINGS ("y", "x[0]"), NULL);
      image = place (flat (GSCHED_FORMAT_RGBA8, 2, 2));
      shim.fault = (ShimFault){ .result = VK_ERROR_OUT_OF_DEVICE_MEMORY, .countdown = 1, .only = calls[i] };
      for (guint attempt = 0; attempt < 2; attempt++)
        {
          add_fill (image, "\xff\xff\xff\xff\xff\xff\xff\xff");
          add_kernel (pipeline, 1, 1, REGIONS (results (16), image))->data = (const guint8 *) gain;
          if (attempt == 0)
            FAILS (record (ERROR), NO_MEMORY, calls[i]);
        }
      assert_vec4 (perform (), 3, 3, 3, 3);
      drop (&fixture);
    }
}

TEST (a_device_tells_its_subgroup_size, ONCE)
{
  GschedDevice *gpu = OK (gsched_context_get_device (the_context (), the_device, ERROR));
  guint64 least, most;
  guint size;

  g_object_get (gpu, "subgroup-size", &size, NULL);
  OK (gsched_device_get_limit (gpu, "min_subgroup_size", &least, ERROR));
  OK (gsched_device_get_limit (gpu, "max_subgroup_size", &most, ERROR));
  g_assert_cmpuint (least, >=, 1);
  g_assert_cmpuint (least, <=, size);
  g_assert_cmpuint (size, <=, most);
}
