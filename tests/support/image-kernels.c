/* Shapes arrays for the test kernels on images, and looks at their replicas.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "support/image-kernels.h"

#include "api/gsched-buffer-private.h"
#include "api/gsched-device-private.h"

GschedBuffer *
new_rows (GschedBuffer *buffer)
{
  gint64 height = (gint64) (gsched_buffer_get_size (buffer) / sizeof (guint32[IMAGE_WIDTH]));

  return OK (gsched_buffer_reinterpret (buffer, "u32", SHAPE (height, IMAGE_WIDTH), ERROR));
}

GschedBuffer *
rows (GschedBuffer *buffer)
{
  return keep (new_rows (buffer));
}

void
view_rows (const char *base, guint length)
{
  g_autofree char *name = g_ascii_strup (base, -1);
  g_autofree char *height = g_strdup_printf ("%u", length / IMAGE_WIDTH);

  OK (gsched_graph_add_view (the_graph, name, tensor (base), "0", STRINGS (height, G_STRINGIFY (IMAGE_WIDTH)), ERROR));
}

guint64
measure_rows (guint length)
{
  GschedImageType type = {
    .width = IMAGE_WIDTH,
    .height = length / IMAGE_WIDTH,
    .depth = 1,
    .layers = 1,
    .dimensions = 2,
    .format = GSCHED_FORMAT_R32UI,
  };
  GschedDevice *gpu = device ("gpu0");
  GschedImageMemory memory;
  GschedBackend *backend;
  guint64 bytes;

  OK (gsched_device_open (gpu, NULL, ERROR));
  backend = gpu->state->backend;
  OK (backend->klass->measure_image (backend, &type, &memory, ERROR));
  bytes = gsched_align_up (MAX (memory.bytes, length * sizeof (guint32)), MAX (memory.alignment, backend->alignment));
  drop_everything ();
  return bytes;
}

static int
compare_names (gconstpointer a, gconstpointer b)
{
  return strcmp (*(char *const *) a, *(char *const *) b);
}

const char *
layouts (GschedBuffer *buffer)
{
  g_autoptr (GPtrArray) names = g_ptr_array_new_with_free_func (g_free);
  GSCHED_LOCKED (&buffer->storage->memory->system->order_lock);

  for (const GschedReplica *replica = buffer->storage->replicas; replica != NULL; replica = replica->next)
    {
      const char *pool = replica->pool->kind == GSCHED_MEMORY_KIND_DEVICE ? replica->pool->device->id : "host";

      g_ptr_array_add (names, g_strconcat (pool, gsched_replica_is_image (replica) ? ":image" : ":linear", NULL));
    }
  g_ptr_array_sort (names, compare_names);
  g_ptr_array_add (names, NULL);
  return keep_full (g_strjoinv (" ", (char **) names->pdata), g_free);
}
