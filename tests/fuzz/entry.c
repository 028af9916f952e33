/* libFuzzer's way in. GSCHED_FUZZ_TARGET names the target, and the last argument is the folder of its corpus.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "fuzz/targets.h"

int LLVMFuzzerInitialize (int *argc, char ***argv);
int LLVMFuzzerTestOneInput (const guint8 *data, gsize size);

static const FuzzTarget *target;

int
LLVMFuzzerInitialize (int *argc, char ***argv)
{
  g_autoptr (GPtrArray) seeds = g_ptr_array_new_with_free_func ((GDestroyNotify) g_bytes_unref);

  g_log_set_always_fatal (G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING);
  target = fuzz_find_target (g_getenv ("GSCHED_FUZZ_TARGET"));
  target->add_seeds (seeds);
  for (guint i = 0; i < seeds->len; i++)
    {
      g_autofree char *path = g_strdup_printf ("%s/seed-%u", (*argv)[*argc - 1], i);

      g_file_set_contents (path, g_bytes_get_data (seeds->pdata[i], NULL), (gssize) g_bytes_get_size (seeds->pdata[i]),
                           NULL);
    }
  return 0;
}

int
LLVMFuzzerTestOneInput (const guint8 *data, gsize size)
{
  fuzz_run (target, data, size);
  return 0;
}
