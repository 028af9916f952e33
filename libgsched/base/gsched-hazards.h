/* Finds which earlier users of some bytes a new user must follow. The planner and the executor both order work with it.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "base/gsched-base.h"

/* Bytes with one history: their last writer, and who has read them since. */
typedef struct
{
  guint64 start;
  guint64 end;
  gpointer writer;
  GSCHED_VECTOR (gpointer) readers;
} GschedSpan;

/* Disjoint spans in ascending order. All zeros is a map of untouched bytes. */
typedef GSCHED_VECTOR (GschedSpan) GschedHazards;

/* Users are opaque and not NULL. All but @follow may be NULL. */
typedef struct
{
  /* @user must come after @earlier. @written is how many of the bytes @earlier wrote, or 0 if it only read them. */
  void (*follow) (gpointer user, gpointer earlier, guint64 written, gpointer data);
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
void gsched_hazards_clear (GschedHazards *hazards, const GschedHazardClass *klass);
