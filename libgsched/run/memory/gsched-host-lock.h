/* A host lock is the host's hold on some bytes of a buffer while they are mapped. It takes its place in the order of
 * submissions like any work: it waits for earlier work that conflicts with it, and later such work waits for it.
 *
 * A GschedMapping owns it, and one thread uses it at a time.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "run/memory/gsched-storage.h"

typedef struct
{
  GschedJob *entry; /* ends when the bytes are there */
  GschedJob *exit;  /* is held until the lock ends; NULL after that */
  GschedResourceUse use;
} GschedHostLock;

gboolean gsched_host_lock_begin (GschedExtent extent, GschedAccess access, GschedHostLock *lock, GError **error);
/* Gives the span of the extent, after @lock->entry has succeeded. */
gboolean gsched_host_lock_enter (GschedHostLock *lock, GschedRegion *region, GError **error);
/* @entered is the region from gsched_host_lock_enter(), or NULL. */
void gsched_host_lock_end (GschedHostLock *lock, const GschedRegion *entered);
