/* A hazard map: finds which earlier users of a range of bytes a new user must wait for.
 *
 * A reader waits for the last writer of its bytes. A writer waits for that writer too, and for all who have read the
 * bytes since. For example:
 *
 *   A writes bytes 0 to 8
 *   B reads  bytes 0 to 4     B follows A
 *   C writes bytes 2 to 6     C follows A and B
 *
 * The planner orders a plan's steps with it, and running work is ordered with it too. A map covers one buffer or other
 * run of bytes, and whoever owns that guards the map: it has no lock.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "base/gsched-base.h"

typedef struct _GschedSpan GschedSpan;

/* All zeros is a map of bytes that nobody has used. */
typedef struct
{
  GschedSpan *first; /* of disjoint spans, in ascending order */
  GTree *index;      /* the same spans by their start; NULL while there are few */
} GschedHazards;

/* What the map needs to know about its users, which to it are pointers other than NULL. All but @follow may be NULL. */
typedef struct
{
  /* @user must come after @earlier. @written is how many of the bytes @earlier wrote, or 0 if it only read them. */
  void (*follow) (gpointer user, gpointer earlier, guint64 written, gpointer data);
  /* Called as the map starts and stops to remember a user. */
  void (*ref) (gpointer user);
  void (*unref) (gpointer user);
  /* Whether a reader has ended, so that the map may forget it. */
  gboolean (*has_ended) (gpointer user);
} GschedHazardClass;

/* Records an access, and calls @klass->follow for each conflict with another user, possibly more than once. */
void gsched_hazards_access (GschedHazards *hazards,
                            const GschedHazardClass *klass,
                            guint64 start,
                            guint64 size,
                            GschedAccess access,
                            gpointer user,
                            gpointer data);
/* Calls @func with the last writer of each byte, possibly more than once. */
void gsched_hazards_foreach_writer (const GschedHazards *hazards, GFunc func, gpointer data);
void gsched_hazards_clear (GschedHazards *hazards, const GschedHazardClass *klass);
