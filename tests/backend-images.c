/* The Vulkan backend's images, through its own interface: their bytes, their barriers and their lives.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "support/image-commands.h"
#include "support/shim.h"

static void
check_round_trip (GschedImageType type)
{
  guint64 bytes = gsched_image_type_get_linear_bytes (&type);
  GschedRegion image;
  guint8 *got;

  the_gpu.images_used = 0;
  image = place (type);
  memset (the_gpu.staging->mapped + RESULTS, UNTOUCHED, bytes + 8);
  add_upload (16, image);
  add_download (image);
  got = run_commands ();
  g_assert_cmpmem (got, bytes, the_gpu.staging->mapped + 16, bytes);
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

  open_gpu ();
  for (gsize i = 0; i < G_N_ELEMENTS (usual); i++)
    g_assert_true (the_gpu.limits->formats[GSCHED_FORMAT_USE_STORAGE] & GSCHED_FORMAT_BIT (usual[i]));
  for (GschedFormat format = 0; format < GSCHED_N_FORMATS; format++)
    {
      GschedImageType type = shapes[format % G_N_ELEMENTS (shapes)];

      type.format = format;
      if (the_gpu.limits->formats[GSCHED_FORMAT_USE_SAMPLED] & GSCHED_FORMAT_BIT (format))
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
  open_gpu ();
  check_three_channels (shapes, G_N_ELEMENTS (shapes));
}

TEST (three_channels_are_converted_in_parts, ONCE)
{
  shim.max_storage_range = 4096;
  shim.max_workgroups[0] = 8;
  shim.hidden_extension = "VK_EXT_robustness2";
  shim.weak_format = VK_FORMAT_R8G8B8A8_UNORM;
  shim.hidden_format_features = VK_FORMAT_FEATURE_STORAGE_IMAGE_BIT;
  open_gpu ();
  g_assert_false (the_gpu.limits->formats[GSCHED_FORMAT_USE_STORAGE] & GSCHED_FORMAT_BIT (GSCHED_FORMAT_RGBA8));
  check_three_channels (&shapes[1], 1);
}

TEST (fills_repeat_their_pattern, ONCE)
{
  static const char *const patterns[] = { "abcdefgh", "\xff\xff\xff\xff\xff\xff\xff\xff", "\0\0\0\0\0\0\0\0" };
  const GschedFormat formats[] = { GSCHED_FORMAT_R8, GSCHED_FORMAT_RGBA8, GSCHED_FORMAT_RGBA32F };
  const GschedImageType types[] = { shapes[3], shapes[4], flat (0, 301, 251) };

  open_gpu ();
  for (guint i = 0; i < 27; i++)
    {
      const char *pattern = patterns[i % 3];
      GschedImageType type = types[i / 9];
      GschedRegion image;
      const guint8 *got;

      type.format = formats[i / 3 % 3];
      type.lacks_alpha = type.format == GSCHED_FORMAT_RGBA8;
      the_gpu.images_used = 0;
      image = place (type);
      add_fill (image, pattern);
      add_download (image);
      got = run_commands ();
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

  open_gpu ();
  read = compile_pipeline (reader, STRINGS ("y", "x"), NULL);
  write = compile_pipeline (writer, STRINGS ("x"), NULL);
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
      got = run_commands ();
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
  guint32 *words = (guint32 *) open_gpu ();
  GschedPipeline *read = compile_pipeline (reader, STRINGS ("y", "x"), NULL);
  GschedPipeline *write = compile_pipeline (writer, STRINGS ("x"), NULL);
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
      got = run_commands ();
      for (gsize x = 0; x < type.width; x++)
        if (x < n_written)
          assert_vec4 (got + 4 * x, 0.25F, 0.5F, 0.75F, 1);
        else
          assert_vec4 (got + 4 * x, 0, 0, 0, 1);
    }

  add_fill (image, "abcdefgh");
  the_gpu.commands[0].predicate = &predicate;
  FAILS (record_commands (ERROR), UNSUPPORTED, "cannot have a predicate");
}

static const char increment[] = HEAD "layout (binding = 0, r32ui) readonly uniform uimage2D x;\n"
                                     "layout (binding = 1, r32ui) writeonly uniform uimage2D y;\n"
                                     "void main () { imageStore (y, P, imageLoad (x, P) + 1); }";

static void
check_chain (void)
{
  GschedPipeline *pipeline = compile_pipeline (increment, STRINGS ("y", "x"), NULL);
  GschedImageType type = flat (GSCHED_FORMAT_R32UI, 5, 3);
  GschedRegion images[] = { place (type), place (type) };
  const guint32 *given = (const guint32 *) the_gpu.staging->mapped;
  GschedRecording *chain;
  const guint32 *got;

  shim.n_images = 0;
  add_upload (0, images[0]);
  run_commands ();

  shim.n_compute_barriers = shim.n_image_copies = 0;
  for (guint i = 0; i < 20; i++)
    add_kernel (pipeline, 5, 3, REGIONS (fresh (images[1 - i % 2]), images[i % 2]));
  chain = OK (record_commands (ERROR));
  g_assert_cmpint (shim.n_compute_barriers, ==, 20);
  g_assert_cmpint (shim.n_image_copies, ==, 0);
  replay (chain);
  replay (chain);
  gsched_recording_unref (chain);

  add_download (images[0]);
  got = run_commands ();
  for (guint i = 0; i < 15; i++)
    g_assert_cmpuint (got[i], ==, given[i] + 40);
  g_assert_cmpint (shim.n_images, ==, 2);
}

TEST (a_chain_has_one_barrier_for_each_kernel, ONCE) { on_each_driver (check_chain); }

TEST (a_layer_starts_all_its_images_in_one_barrier, ONCE)
{
  open_gpu ();
  for (guint i = 0; i < 5; i++)
    {
      add_fill (place (flat (GSCHED_FORMAT_RGBA8, 4, 4)), NULL);
      the_gpu.commands[i].barrier = FALSE;
    }
  shim.n_compute_barriers = 0;
  run_commands ();
  g_assert_cmpint (shim.n_compute_barriers, ==, 1);
  g_assert_cmpint (shim.n_images, ==, 5);
}

TEST (a_kernel_with_images_is_folded, ONCE)
{
  const guint32 *given, *got;
  GschedRegion from, to;

  shim.max_workgroups[0] = 4;
  given = (const guint32 *) open_gpu ();
  from = place (flat (GSCHED_FORMAT_R32UI, 7, 3));
  to = place (*from.image);
  add_upload (0, from);
  add_kernel (compile_pipeline (increment, STRINGS ("y", "x"), NULL), 7, 3, REGIONS (fresh (to), from));
  add_download (to);
  got = run_commands ();
  for (guint i = 0; i < 21; i++)
    g_assert_cmpuint (got[i], ==, given[i] + 1);
}

/* Starts and ends the lives of many images, each of a type of its own. */
static void
use_many_images (guint32 first_width, guint32 count)
{
  guint64 start = the_gpu.images_used;

  for (guint32 i = 0; i < count; i++)
    {
      GschedRegion image = place (flat (GSCHED_FORMAT_R8, first_width + i, 1));

      add_fill (image, NULL);
      if (the_gpu.count == MAX_COMMANDS || i == count - 1)
        {
          run_commands ();
          the_backend->klass->release_images (the_gpu.images, start, the_gpu.images_used - start);
          the_gpu.images_used = start;
        }
    }
}

TEST (idle_images_go_and_live_ones_stay, ONCE)
{
  const guint8 *given = open_gpu ();
  GschedRegion image = place (flat (GSCHED_FORMAT_RGBA8, 4, 4));
  GschedRecording *upload;
  int n_objects, n_images;

  /* The replay starts a second life, of which recording knew nothing. */
  add_upload (0, image);
  upload = OK (record_commands (ERROR));
  replay (upload);
  the_backend->klass->release_images (the_gpu.images, image.offset, image.size);
  replay (upload);
  gsched_recording_unref (upload);

  use_many_images (1, 300);
  n_objects = shim.n_live_objects;
  use_many_images (301, 100);
  g_assert_cmpint (shim.n_live_objects, ==, n_objects);

  n_images = shim.n_images;
  add_download (image);
  g_assert_cmpmem (run_commands (), 64, given, 64);
  use_many_images (301, 100);
  g_assert_cmpint (shim.n_images, ==, n_images);
}

TEST (a_recording_may_outlast_its_images, ONCE)
{
  GschedRecording *recording;

  open_gpu ();
  add_upload (0, place (flat (GSCHED_FORMAT_RGBA8, 4, 4)));
  recording = OK (record_commands (ERROR));
  replay (recording);
  free_block (the_gpu.images);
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
  open_gpu ();
  FAILS (the_backend->klass->measure_image (the_backend, &wide, &memory, ERROR), UNSUPPORTED, "rgba8 65 × 1");
  FAILS (the_backend->klass->measure_image (the_backend, &weak, &memory, ERROR), UNSUPPORTED, "rg8");
  FAILS (the_backend->klass->measure_image (the_backend, &shapes[2], &memory, ERROR), UNSUPPORTED, "6 layers");
  g_assert_false (the_gpu.limits->features & GSCHED_FEATURE_BIT (BUFFER_ADDRESS));
  FAILS (the_backend->klass->allocate_for_images (the_backend, (guint64) 1 << 47, ERROR), NO_MEMORY, "heap");
}
