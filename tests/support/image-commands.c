/* Builds lists of commands on images, and runs them on the Vulkan backend.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "support/image-commands.h"

#include "api/gsched-kernel-private.h"
#include "support/shim.h"

#define IMAGE_BYTES (32 * GSCHED_MIB)

BareGpu the_gpu;

guint8 *
open_gpu (void)
{
  g_autoptr (GRand) random = g_rand_new_with_seed (1);

  open_backend ();
  the_gpu = (BareGpu){
    .limits = &gsched_vulkan_get_adapter (the_vulkan, 0)->limits,
    .staging = new_block (GSCHED_MEMORY_KIND_STAGING, STAGING_BYTES),
    .images = new_image_block (IMAGE_BYTES),
  };

  for (gsize i = 0; i < RESULTS / sizeof (guint32); i++)
    ((guint32 *) the_gpu.staging->mapped)[i] = g_rand_int (random);
  memset (the_gpu.staging->mapped + RESULTS, UNTOUCHED, RESULTS);
  return the_gpu.staging->mapped;
}

void
on_each_driver (void (*check) (void))
{
  static const char *const hidden[] = { NULL, "VK_KHR_push_descriptor", "VK_EXT_robustness2" };

  for (gsize i = 0; i < G_N_ELEMENTS (hidden); i++)
    {
      shim.hidden_extension = hidden[i];
      open_gpu ();
      check ();
      drop (the_backend);
    }
}

GschedRegion
linear (guint64 offset, guint64 size, GschedAccess access)
{
  return (GschedRegion){ .block = the_gpu.staging, .offset = offset, .size = size, .access = access };
}

GschedRegion
results (guint64 size)
{
  return linear (RESULTS, size, GSCHED_ACCESS_WRITE);
}

GschedImageType
flat (GschedFormat format, guint32 width, guint32 height)
{
  return (
      GschedImageType){ .width = width, .height = height, .depth = 1, .layers = 1, .dimensions = 2, .format = format };
}

GschedRegion
place (GschedImageType type)
{
  GschedRegion region = { .block = the_gpu.images, .access = GSCHED_ACCESS_READ };
  GschedImageMemory memory;

  OK (the_backend->klass->measure_image (the_backend, &type, &memory, ERROR));
  g_assert_cmpuint (memory.bytes, >=, gsched_image_type_get_linear_bytes (&type));
  region.image = keep_full (g_memdup2 (&type, sizeof type), g_free);
  region.offset = gsched_align_up (the_gpu.images_used, memory.alignment);
  region.size = memory.bytes;
  the_gpu.images_used = region.offset + region.size;
  g_assert_cmpuint (the_gpu.images_used, <=, IMAGE_BYTES);
  return region;
}

GschedRegion
fresh (GschedRegion image)
{
  image.is_fresh = TRUE;
  image.access = GSCHED_ACCESS_WRITE;
  return image;
}

static GschedCommand *
add_command (GschedCommandKind kind, const GschedRegion *regions, guint32 n_regions)
{
  guint32 index = the_gpu.count++;

  memcpy (the_gpu.regions[index], regions, n_regions * sizeof *regions);
  the_gpu.commands[index] = (GschedCommand){
    .kind = kind,
    .barrier = index > 0,
    .n_regions = n_regions,
    .regions = the_gpu.regions[index],
  };
  return &the_gpu.commands[index];
}

void
add_upload (guint64 offset, GschedRegion image)
{
  guint64 bytes = gsched_image_type_get_linear_bytes (image.image);

  add_command (GSCHED_COMMAND_COPY, REGIONS (linear (offset, bytes, GSCHED_ACCESS_READ), fresh (image)));
}

void
add_download (GschedRegion image)
{
  add_command (GSCHED_COMMAND_COPY, REGIONS (image, results (gsched_image_type_get_linear_bytes (image.image))));
}

void
add_fill (GschedRegion image, const char *pattern)
{
  GschedCommand *command = add_command (GSCHED_COMMAND_FILL, REGIONS (fresh (image)));

  command->data = (const guint8 *) pattern;
  command->n_data = pattern != NULL ? 8 : 0;
}

GschedCommand *
add_kernel (GschedPipeline *pipeline, guint64 width, guint64 height, const GschedRegion *regions, guint32 n_regions)
{
  GschedCommand *command = add_command (GSCHED_COMMAND_KERNEL, regions, n_regions);

  command->pipeline = pipeline;
  command->size[0] = width;
  command->size[1] = height;
  command->size[2] = 1;
  return command;
}

GschedPipeline *
compile_pipeline (const char *source, const char *const *names, const GschedSamplerState *state)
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
  pipeline = new_pipeline (variant.shader, variant.constants);
  gsched_variant_clear (&variant);
  return pipeline;
}

GschedRecording *
record_commands (GError **error)
{
  GschedCommandList list = { .commands = the_gpu.commands, .count = the_gpu.count };

  the_gpu.count = 0;
  return the_backend->klass->record (the_backend, GSCHED_QUEUE_COMPUTE, &list, error);
}

void
replay (GschedRecording *recording)
{
  GschedRegion all = linear (0, STAGING_BYTES, GSCHED_ACCESS_READ_WRITE);
  GschedSubmission submission = { .recordings = &recording, .n_recordings = 1, .point = ++the_gpu.point };

  OK (gsched_region_sync (&all, GSCHED_ACCESS_WRITE, ERROR));
  submit_and_wait (submission);
  OK (gsched_region_sync (&all, GSCHED_ACCESS_READ, ERROR));
}

gpointer
run_commands (void)
{
  GschedRecording *recording = OK (record_commands (ERROR));

  replay (recording);
  gsched_recording_unref (recording);
  return the_gpu.staging->mapped + RESULTS;
}

void
assert_vec4 (const float *got, float r, float g, float b, float a)
{
  const float expected[] = { r, g, b, a };

  for (gsize i = 0; i < G_N_ELEMENTS (expected); i++)
    g_assert_cmpfloat_with_epsilon (got[i], expected[i], 0.01);
}
