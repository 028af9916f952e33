/* Compiles the backend's own kernels, and submits copies, images, loops and the example graphs. It reads no values,
 * since a driver over drm-shim computes none.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "device/vulkan/gsched-vk.h"
#include "drivers/spills.h"
#include "support/eager.h"
#include "support/operators.h"
#include "support/pictures.h"

#define LENGTH 4096

static void
new_graph (void)
{
  g_set_object (&the_graph, keep (gsched_graph_new ()));
}

/* Gives each input zeros, and fetches each output. The second run replays what the first has recorded. */
static void
run_twice (GschedPlan *plan)
{
  g_autoptr (GPtrArray) tensors = gsched_graph_list_tensors (the_graph);
  GschedRun *second;

  for (guint i = 0; i < tensors->len; i++)
    if (gsched_tensor_get_role (tensors->pdata[i]) == GSCHED_ROLE_INPUT)
      {
        const char *name = gsched_tensor_get_name (tensors->pdata[i]);
        const char *dtype = gsched_tensor_get_dtype (tensors->pdata[i]);
        gsize rank;
        const gint64 *shape = OK (gsched_plan_get_shape (plan, name, &rank, ERROR));

        OK (gsched_plan_bind (plan, name, KEEP (gsched_buffer_new (the_context (), dtype, shape, rank, ERROR)), ERROR));
      }

  run (plan);
  second = run (plan);
  for (guint i = 0; i < tensors->len; i++)
    if (gsched_tensor_get_role (tensors->pdata[i]) == GSCHED_ROLE_OUTPUT)
      contents (output (second, gsched_tensor_get_name (tensors->pdata[i])));
}

static void
ignore_loss (const GError *error, gpointer data)
{
}

TEST (built_in_kernels, ONCE)
{
  g_autoptr (GschedVulkan) vulkan = NULL;
  GschedBackend *backend;

  watch_spills ("a built-in kernel");
  vulkan = OK (gsched_vulkan_new (the_flags, ERROR));
  backend = OK (gsched_vulkan_open (gsched_vulkan_get_adapter (vulkan, 0), ignore_loss, NULL, ERROR));
  for (GschedVkBuiltin builtin = 0; builtin < GSCHED_VK_N_BUILTINS; builtin++)
    OK (gsched_vk_get_builtin ((GschedVkDevice *) backend, builtin, ERROR));
  backend->klass->stop (backend);
  backend->klass->free (backend);
}

TEST (copies_and_fills, ON_GPUS)
{
  watch_spills ("copies and fills");
  input_of ("x", "u8 1001 4099");
  output_of ("y", "u8 1001 4099");
  temporary_of ("t", "u8 1001 4099");
  view_of ("odd", "t", 3, "1001");
  node ("copy x t");
  node ("fill odd value=7");
  node ("copy t y");
  OK (gsched_graph_add_rectangle_copy (the_graph, tensor ("x"), STRINGS ("1", "3"), tensor ("y"), STRINGS ("9", "5"),
                                       STRINGS ("900", "777"), NULL, ERROR));
  pin_all (the_device);
  run_twice (compile ());
}

TEST (loops_and_conditions, ON_GPUS)
{
  watch_spills ("loops and conditions");
  inputs ("x", LENGTH);
  inputs ("more flag count", 1);
  outputs ("y", LENGTH);
  node ("copy x y");
  OK (gsched_graph_begin_repeat (the_graph, "20", tensor ("more"), NULL, NULL, ERROR));
  OK (gsched_graph_begin_if (the_graph, tensor ("flag"), NULL, ERROR));
  OK (gsched_operation_set_size_from (node ("bump y"), tensor ("count"), ERROR));
  OK (gsched_graph_begin_else (the_graph, ERROR));
  node ("copy y x");
  node ("fill y value=1");
  OK (gsched_graph_end_if (the_graph, ERROR));
  node ("bump more");
  node ("bump flag");
  OK (gsched_graph_end_repeat (the_graph, ERROR));
  pin_all (the_device);
  run_twice (compile ());
}

TEST (eager_work, ON_GPUS)
{
  GschedScheduler *scheduler;
  GschedBuffer *x;

  watch_spills ("eager work");
  scheduler = new_scheduler (0, 0);
  x = ramp (LENGTH, 0, 1);
  for (guint i = 0; i < 100; i++)
    enqueue (scheduler, new_launch ("bump", 1, 0), BUFFERS (x), on (i % 10 == 5 ? "cpu" : the_device));
  drain (scheduler);
  contents (x);
}

/* Runs a kernel from "x" to "y", which are tensors of the @type. */
static void
run_images (const char *type, const char *x, const char *y, const char *body)
{
  const char *images = quoted ("layout (binding = 0) %s x; layout (binding = 1) writeonly %s y;", x, y);

  watch_spills (quoted ("%s as %s", type, y));
  new_graph ();
  input_of ("x", type);
  output_of ("y", type);
  launch (texel_kernel (images, body), "x y");
  run_twice (compile ());
}

TEST (storage_images_of_each_format, ON_GPU)
{
  static const char *const kinds[] = {
    [GSCHED_TEXEL_FLOAT] = "image2D",
    [GSCHED_TEXEL_INT] = "iimage2D",
    [GSCHED_TEXEL_UINT] = "uimage2D",
  };
  guint64 usable;

  watch_spills ("images");
  usable = get_described_gpu ()->limits.formats[GSCHED_FORMAT_USE_STORAGE];
  /* These are for atomics, and GLSL has other types for them. */
  usable &= ~(GSCHED_FORMAT_BIT (GSCHED_FORMAT_R64UI) | GSCHED_FORMAT_BIT (GSCHED_FORMAT_R64I));
  for (GschedFormat format = 0; format < GSCHED_N_FORMATS; format++)
    if (usable & GSCHED_FORMAT_BIT (format))
      {
        const GschedFormatInfo *info = gsched_format_get_info (format);
        const char *image = quoted ("layout (%s) uniform %s", info->name, kinds[info->texel]);

        run_images (quoted ("%s 33 65 %u", info->dtype, info->channels), image, image,
                    "imageStore (y, p.xy, imageLoad (x, p.xy));");
      }
}

static void
run_texture (const char *type, const char *format, const char *kind, const char *place)
{
  run_images (type, quoted ("uniform sampler%s", kind), quoted ("layout (%s) uniform image%s", format, kind),
              quoted ("imageStore (y, %s, texture (x, %s));", place, place));
}

TEST (textures_of_each_shape, ON_GPUS)
{
  run_texture ("u8 65 4", "rgba8", "1D", "p.x");
  run_texture ("u8 33 65 3", "rgba8", "2D", "p.xy");
  run_texture ("f16 5 33 65 4", "rgba16f", "2DArray", "p");
  run_texture ("f16 5 33 65 3", "rgba16f", "3D", "p");
  run_texture ("u8 6 33 33 4", "rgba8", "Cube", "p");
}

static void
run_example (const char *name, gboolean is_tiled)
{
  g_autoptr (GFile) file = g_file_new_for_path (quoted (EXAMPLES "/%s/%s.json", name, name));
  GschedPlanOptions *options = keep (gsched_plan_options_new ());

  watch_spills (name);
  g_set_object (&the_graph, KEEP (gsched_graph_new_from_file (file, NULL, ERROR)));
  OK (gsched_plan_options_set_dim (options, "h", 720, ERROR));
  OK (gsched_plan_options_set_dim (options, "w", 1280, ERROR));
  if (is_tiled)
    OK (gsched_plan_options_set_tile (options, "w", 512, ERROR));
  run_twice (KEEP (gsched_context_compile (the_context (), the_graph, options, NULL, ERROR)));
}

TEST (examples, ON_GPUS)
{
  g_autoptr (GDir) examples = OK (g_dir_open (EXAMPLES, 0, ERROR));
  const char *name;

  while ((name = g_dir_read_name (examples)) != NULL)
    run_example (name, FALSE);
  run_example ("glow", TRUE);
}
