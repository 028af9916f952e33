/* filter-file FILTER IN.npy OUT.npy: applies a filter, given by its path or URI. The test of packaging links it with a
 * packed graph, against a library without a GLSL compiler.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include <gsched.h>

static gboolean
filter_file (GFile *definition, GFile *from, GFile *to, GError **error)
{
  g_autoptr (GschedFilter) filter = gsched_filter_new_from_file (NULL, definition, NULL, error);
  g_autoptr (GschedBuffer) picture = NULL;
  g_autoptr (GschedBuffer) result = NULL;

  if (filter == NULL)
    return FALSE;
  picture = gsched_buffer_new_from_npy (gsched_filter_get_context (filter), from, NULL, NULL, error);
  if (picture == NULL)
    return FALSE;
  result = gsched_filter_apply (filter, picture, NULL, error);
  if (result == NULL)
    return FALSE;
  return gsched_buffer_save_npy (result, to, NULL, error);
}

int
main (int argc, char **argv)
{
  g_autoptr (GFile) filter = NULL;
  g_autoptr (GFile) from = NULL;
  g_autoptr (GFile) to = NULL;
  g_autoptr (GError) error = NULL;

  g_assert_cmpint (argc, ==, 4);

  filter = g_file_new_for_commandline_arg (argv[1]);
  from = g_file_new_for_path (argv[2]);
  to = g_file_new_for_path (argv[3]);
  if (filter_file (filter, from, to, &error))
    return 0;
  g_printerr ("%s\n", error->message);
  return 1;
}
