/* What the files of GschedFilter share: gsched-filter.c has the object, and the others each one of its jobs.
 *
 * All is for the thread of its main context, but for what the lock guards. That is what a request is made from, which a
 * stream does on any thread.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "base/gsched-async.h"
#include "base/gsched-lock.h"
#include "filter/gsched-renderer.h"
#include "gsched-filter.h"

typedef struct
{
  GschedBuffer *source;
  GschedBuffer *result;
  GError *error;
  gint64 bound[GSCHED_N_SIDES];
  guint64 n_changes;        /* of the pictures */
  GschedRenderer *renderer; /* the render in flight has it to itself */
  GCancellable *rendering;  /* of that render, or NULL */
  gboolean was_busy;        /* as last notified */

  /* Any thread may use these. */
  GSource *wake_up;
  atomic_bool has_source;
  atomic_bool is_stale; /* something has changed since the last render began */
} GschedPreview;

typedef struct
{
  GHashTable *monitors; /* the GFile of a folder → its GFileMonitor */
  GSource *delay;       /* before a reload, or NULL */
  GCancellable *loading;
} GschedWatch;

struct _GschedFilter
{
  GObject parent_instance;
  GschedContext *context;
  GMainContext *main_context;
  GPtrArray *parts; /* the filters of a chain, or NULL. It never changes */
  GListStore *parameters;
  GError *load_error;
  gboolean is_watching;
  GschedWatch watch;
  GschedPreview preview;
  GTask *export; /* the caller's, or NULL */
  double export_progress;

  GschedLock lock;
  GschedFilterDef *def; /* NULL for a chain */
  GschedFilterSettings settings;
  GPtrArray *own_parameters; /* of @def */
  GHashTable *inputs;        /* the name of a further input → its GschedBuffer */
  guint64 n_input_changes;

  GschedLock stream_lock; /* guards the next, for the length of a call */
  GschedRenderer *stream;
};

/* gsched-filter.c */

/* Takes over @def, which may be NULL after an error. */
GschedFilter *gsched_filter_new_take (GschedContext *context, GschedFilterDef *def);
void gsched_filter_set_def (GschedFilter *self, GschedFilterDef *def);
/* Something that decides the result has changed. Any thread may say so. */
void gsched_filter_emit_changed (GschedFilter *self);
/* Sets one of its errors, and takes over @error, which may be NULL. */
void gsched_filter_take_error (GschedFilter *self, GError **slot, GError *error);
void gsched_filter_notify_error (GschedFilter *self);
/* A snapshot with no picture. Any thread may take one. */
GschedRenderRequest *gsched_filter_make_request (GschedFilter *self, GschedRenderKind kind);
/* As gsched_async_run_in_thread(), with a new task of the filter. @finish runs on the filter's main context. */
void gsched_filter_run_in_thread (GschedFilter *self,
                                  const GschedAsyncClass *klass,
                                  gpointer data,
                                  GCancellable *cancellable,
                                  GAsyncReadyCallback finish);

/* gsched-filter-settings.c */

/* The ids of the settings' properties start here, after those of the others. */
#define GSCHED_FILTER_FIRST_SETTING 32

void gsched_filter_install_settings (GObjectClass *object_class);
/* These return whether @id is that of a setting. */
gboolean gsched_filter_get_setting (GschedFilter *self, guint id, GValue *value);
gboolean gsched_filter_set_setting (GschedFilter *self, guint id, const GValue *value);

/* gsched-filter-parameters.c */

/* The GschedParameters of all parts. Any thread may ask, whereas even a read of the GListStore changes its cache. */
GPtrArray *gsched_filter_list_parameters (GschedFilter *self);
/* The GschedParameters for @graph. Those that the filter has under the same names are used again. */
GPtrArray *gsched_filter_make_parameters (GschedFilter *self, const GschedGraphDef *graph);
void gsched_filter_show_parameters (GschedFilter *self, GPtrArray *parameters);

/* gsched-filter-chain.c */

/* A filter that is no chain is its own only part. */
guint gsched_filter_count_parts (GschedFilter *self);
GschedFilter *gsched_filter_get_part (GschedFilter *self, guint index);

/* gsched-filter-preview.c */

void gsched_filter_init_preview (GschedFilter *self);
void gsched_filter_stop_preview (GschedFilter *self);
/* Any thread may call it. */
void gsched_filter_invalidate_preview (GschedFilter *self);

/* gsched-filter-files.c */

void gsched_filter_stop_watching (GschedFilter *self);
