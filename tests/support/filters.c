/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "support/filters.h"

#include "support/words.h"

GFile *
save_shader (const char *name, const char *colour)
{
  return write_file (name,
                     quoted ("#version 450\n"
                             "layout (local_size_x = 8, local_size_y = 8) in;\n"
                             "layout (binding = 0, rgba8) readonly uniform image2D photo;\n"
                             "layout (binding = 1, rgba8) writeonly uniform image2D result;\n"
                             "layout (push_constant) uniform P { float gain; };\n"
                             "void main () { ivec2 p = ivec2 (gl_GlobalInvocationID.xy);\n"
                             "  if (all (lessThan (p, imageSize (result)))) imageStore (result, p, %s); }\n",
                             colour),
                     -1);
}

GschedFilter *
load_gain (double gain)
{
  GschedFilter *filter =
      KEEP (gsched_filter_new_from_file (the_context (), save_shader ("gain.comp", GAIN), NULL, ERROR));

  set_parameter (filter, "gain", gain);
  return filter;
}

void
set_parameter (GschedFilter *filter, const char *name, double value)
{
  gsched_parameter_set_value (OK (gsched_filter_get_parameter (filter, name, ERROR)), value);
}

void
await_preview (GschedFilter *filter)
{
  ITERATE_UNTIL (!gsched_filter_get_busy (filter));
}

GschedBuffer *
export_picture (GschedFilter *filter, GCancellable *cancellable, GError **error)
{
  GAsyncResult *result = NULL;
  GschedBuffer *picture;

  gsched_filter_export_async (filter, cancellable, store_result, &result);
  ITERATE_UNTIL (result != NULL);
  picture = gsched_filter_export_finish (filter, result, error);
  drop (result);
  return picture;
}

GschedBuffer *
make_grey (gint64 side, guint8 level)
{
  guint8 *pixels = g_malloc (side * side * 4);
  g_autoptr (GBytes) bytes = g_bytes_new_take (memset (pixels, level, side * side * 4), side * side * 4);

  return KEEP (gsched_buffer_new_from_bytes (the_context (), "u8", SHAPE (side, side, 4), bytes, ERROR));
}

int
try_read_level (GschedBuffer *picture, GError **error)
{
  g_autoptr (GBytes) bytes = gsched_buffer_read (picture, NULL, error);
  const guint8 *levels;
  gsize size;

  if (bytes == NULL)
    return -1;
  levels = g_bytes_get_data (bytes, &size);
  for (gsize i = 1; i < size; i++)
    g_assert_cmpuint (levels[i], ==, levels[0]);
  return levels[0];
}

int
read_level (GschedBuffer *picture)
{
  return OK (try_read_level (picture, ERROR));
}
