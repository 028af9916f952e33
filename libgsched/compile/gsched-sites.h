/* The tensors of a graph with their numbers.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "gsched-graph-private.h"

typedef struct
{
  GschedArrayType type;
  guint64 offset; /* in the root */
  guint32 root;   /* counted among the tensors that are not views */
} GschedSite;

/* By the tensor's index. */
typedef GSCHED_VECTOR (GschedSite) GschedSites;

/* @sites is to be cleared, also after a failure. */
gboolean gsched_sites_find (GschedSites *sites, const GschedGraph *graph, const GschedScope *scope, GError **error);
void gsched_sites_clear (GschedSites *sites);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (GschedSites, gsched_sites_clear)
