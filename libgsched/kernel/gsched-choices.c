/* Keeps choices in a sorted array, which is also their entry in the disk cache. One entry for all of a GPU's choices
 * spares a compilation a look at the disk for each kernel.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "kernel/gsched-choices.h"

#include "base/gsched-cache.h"
#include "gsched-version.h"

/* 256 KiB, and enough for about a hundred networks. Past this, a new choice takes the place of its neighbour. */
#define MAX_CHOICES 16384

/* Another version may number its candidates otherwise. */
static char *
make_cache_key (const char *identity)
{
  return g_strdup_printf ("%d.%d.%d %s", GSCHED_MAJOR_VERSION, GSCHED_MINOR_VERSION, GSCHED_MICRO_VERSION, identity);
}

/* Returns whether the key is there. @index is its place in either case. */
static gboolean
search_locked (const GschedChoices *choices, guint64 key, guint32 *index)
{
  gsched_assert_locked (&choices->lock);

  *index = GSCHED_BISECT (i, 0, choices->sorted.len, choices->sorted.data[i].key < key);
  return *index < choices->sorted.len && choices->sorted.data[*index].key == key;
}

static void
add_locked (GschedChoices *choices, GschedChoice choice)
{
  guint32 count = choices->sorted.len;
  guint32 index;

  if (search_locked (choices, choice.key, &index))
    return;

  if (count == MAX_CHOICES)
    {
      choices->sorted.data[MIN (index, count - 1)] = choice;
      return;
    }
  gsched_vector_push (&choices->sorted, choice);
  memmove (&choices->sorted.data[index + 1], &choices->sorted.data[index], (count - index) * sizeof choice);
  choices->sorted.data[index] = choice;
}

static void
load_locked (GschedChoices *choices, const char *cache_key)
{
  g_autoptr (GBytes) saved = gsched_cache_load ("tuning", cache_key);
  const GschedChoice *items;
  gsize size;

  choices->is_loaded = TRUE;
  if (saved == NULL)
    return;

  items = g_bytes_get_data (saved, &size);
  for (gsize i = 0; i < size / sizeof *items && choices->sorted.len < MAX_CHOICES; i++)
    add_locked (choices, items[i]);
}

void
gsched_choices_load (GschedChoices *choices, const char *identity, gboolean again)
{
  g_autofree char *cache_key = NULL;
  GSCHED_LOCKED (&choices->lock);

  if (choices->is_loaded && !again)
    return;
  cache_key = make_cache_key (identity);
  load_locked (choices, cache_key);
}

void
gsched_choices_save (GschedChoices *choices, const char *identity)
{
  g_autofree char *cache_key = make_cache_key (identity);
  GSCHED_LOCKED (&choices->lock);

  /* Another process may have tuned other kernels meanwhile. */
  load_locked (choices, cache_key);
  gsched_cache_store ("tuning", cache_key, choices->sorted.data, choices->sorted.len * sizeof (GschedChoice));
}

void
gsched_choices_clear (GschedChoices *choices)
{
  gsched_vector_clear (&choices->sorted);
}

gboolean
gsched_choices_are_empty (GschedChoices *choices)
{
  if (choices == NULL)
    return TRUE;

  GSCHED_LOCKED (&choices->lock);

  return choices->sorted.len == 0;
}

gboolean
gsched_choices_find (GschedChoices *choices, guint64 key, GschedChoice *found)
{
  guint32 index;

  if (choices == NULL)
    return FALSE;

  GSCHED_LOCKED (&choices->lock);

  if (!search_locked (choices, key, &index))
    return FALSE;
  *found = choices->sorted.data[index];
  return TRUE;
}

void
gsched_choices_add (GschedChoices *choices, GschedChoice choice)
{
  GSCHED_LOCKED (&choices->lock);

  add_locked (choices, choice);
}
