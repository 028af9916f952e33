/* libFuzzer's way in. GSCHED_FUZZ_TARGET names the target, and the last argument is the folder of its corpus.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "fuzz/targets.h"

int LLVMFuzzerInitialize (int *argc, char ***argv);
int LLVMFuzzerTestOneInput (const guint8 *data, gsize size);
gsize LLVMFuzzerCustomMutator (guint8 *data, gsize size, gsize max_size, guint seed);
gsize LLVMFuzzerMutate (guint8 *data, gsize size, gsize max_size);

static const FuzzTarget *target;
static GPtrArray *seeds;

int
LLVMFuzzerInitialize (int *argc, char ***argv)
{
  g_log_set_always_fatal (G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING);
  target = fuzz_find_target (g_getenv ("GSCHED_FUZZ_TARGET"));
  seeds = fuzz_list_seeds (target);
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

gsize
LLVMFuzzerCustomMutator (guint8 *data, gsize size, gsize max_size, guint seed)
{
  g_autoptr (GRand) random = g_rand_new_with_seed (seed);
  g_autoptr (GBytes) input = g_bytes_new (data, size);
  g_autoptr (GBytes) changed = fuzz_mutate (target, input, seeds, random);
  gsize new_size = changed != NULL ? g_bytes_get_size (changed) : 0;

  if (new_size == 0 || new_size > max_size)
    return LLVMFuzzerMutate (data, size, max_size);
  memcpy (data, g_bytes_get_data (changed, NULL), new_size);
  return new_size;
}
