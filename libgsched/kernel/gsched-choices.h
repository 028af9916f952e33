/* Choices are what tuning has found out about one GPU. Where the code generator has several candidates, such as the
 * tiles of a product, they tell which was the fastest. The disk cache keeps them for each device and driver.
 *
 * Any candidate gives right values, so a choice that is lost or out of date costs only time.
 *
 * The engine owns one set for each device. It is thread-safe.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "base/gsched-base.h"
#include "base/gsched-lock.h"

typedef struct
{
  guint64 key;       /* a hash of what was tuned, which is the same in every process */
  guint32 candidate; /* 0 is the default. It comes from a file, so its user checks the range */
  float time_us;     /* of that candidate */
} GschedChoice;

/* All zeros is an empty set. */
typedef struct
{
  GschedLock lock;                     /* guards the rest */
  GSCHED_VECTOR (GschedChoice) sorted; /* by key */
  gboolean is_loaded;
} GschedChoices;

/* Adds those that the disk cache has for the adapter with that @identity. Unless @again, only the first call does. */
void gsched_choices_load (GschedChoices *choices, const char *identity, gboolean again);
void gsched_choices_save (GschedChoices *choices, const char *identity);
void gsched_choices_clear (GschedChoices *choices);

/* For these two, @choices may be NULL. */
gboolean gsched_choices_are_empty (GschedChoices *choices);
gboolean gsched_choices_find (GschedChoices *choices, guint64 key, GschedChoice *found);
/* An earlier choice with that key stays. */
void gsched_choices_add (GschedChoices *choices, GschedChoice choice);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (GschedChoices, gsched_choices_clear)
