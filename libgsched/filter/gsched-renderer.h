/* Takes a picture through a chain of filters, with a stage for each.
 *
 * A renderer has no lock: one thread uses it at a time. A request is a snapshot of a GschedFilter, so it may go to any
 * thread.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "filter/gsched-stage.h"

/* One filter of the chain. It owns its members. */
typedef struct
{
  GschedFilterDef *def;
  GschedFilterSettings settings;
  GHashTable *numbers; /* the name of a parameter → its GschedNumber */
  GHashTable *inputs;  /* the name of a further input → its GschedBuffer */
} GschedFilterStep;

/* It owns its members. */
typedef struct
{
  GschedRenderKind kind;
  GschedContext *context;
  GSCHED_VECTOR (GschedFilterStep) steps;
  GschedBuffer *picture;
  GschedBuffer *target;         /* may be NULL */
  GCancellable *cancellable;    /* may be NULL */
  gint64 bound[GSCHED_N_SIDES]; /* the picture is shrunk to fit; 0 is no bound */
  guint64 n_changes;            /* of the pictures: a preview reuses nothing from a request with another count */

  /* Called on the rendering thread with the share that is done. It may be NULL. */
  void (*report) (double fraction, gpointer data);
  gpointer report_data;
} GschedRenderRequest;

typedef struct _GschedRenderer GschedRenderer;

void gsched_render_request_free (GschedRenderRequest *request);
/* Changes the lengths of a picture to those of its result. */
gboolean gsched_render_request_find_size (const GschedRenderRequest *request, gint64 *sides, GError **error);

GschedRenderer *gsched_renderer_new (void);
void gsched_renderer_free (GschedRenderer *self);
/* Gives the result. For a stream it only submits, and otherwise it waits. */
GschedBuffer *gsched_renderer_run (GschedRenderer *self, const GschedRenderRequest *request, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (GschedRenderRequest, gsched_render_request_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC (GschedRenderer, gsched_renderer_free)
