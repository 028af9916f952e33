/* Loads a filter from a file, and again whenever that is saved.
 *
 * It watches folders, not files. So it sees an editor that saves by renaming, and after a failed load it also sees the
 * files that only the broken version includes.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "filter/gsched-filter-private.h"

#include "api/gsched-context.h"

/* An editor saves in several steps, and those come closer together than this. */
#define SETTLING_MS 50

static void update_monitors (GschedFilter *self);

static gpointer
load_in_thread (gpointer filter, gpointer file, GCancellable *cancellable, GError **error)
{
  return gsched_filter_def_load (file, cancellable, error);
}

static const GschedAsyncClass loading = {
  .work = load_in_thread,
  .free_data = g_object_unref,
  .free_result = (GDestroyNotify) gsched_filter_def_unref,
};

/**
 * gsched_filter_new_from_file:
 * @context: (nullable): where it runs, or `NULL` for a context of its own
 * @file: a graph file (`.json`), a model (`.onnx`), a SPIR-V module (`.spv`), or else a GLSL compute shader
 * @cancellable: (nullable): stops the loading
 * @error: return location for an error
 *
 * Loads a filter.
 *
 * The images that a lone shader reads are its inputs, and the one that it writes is its output. Its parameters start at
 * zero, and a vector `tint` gives `tint_0`, `tint_1` and so on.
 *
 * Returns: (transfer full): the filter
 *
 * Since: 0.2
 */
GschedFilter *
gsched_filter_new_from_file (GschedContext *context, GFile *file, GCancellable *cancellable, GError **error)
{
  g_return_val_if_fail (context == NULL || GSCHED_IS_CONTEXT (context), NULL);
  g_return_val_if_fail (G_IS_FILE (file), NULL);

  return gsched_filter_new_take (context, gsched_filter_def_load (file, cancellable, error));
}

/**
 * gsched_filter_new_from_file_async:
 * @context: (nullable): where it runs, or `NULL` for a context of its own
 * @file: a graph file, a model or a shader
 * @cancellable: (nullable): stops the loading
 * @callback: (scope async): called when it is loaded
 * @user_data: data for @callback
 *
 * As [ctor@Gsched.Filter.new_from_file], on a thread.
 *
 * Since: 0.2
 */
void
gsched_filter_new_from_file_async (
    GschedContext *context, GFile *file, GCancellable *cancellable, GAsyncReadyCallback callback, gpointer user_data)
{
  g_autoptr (GschedFilter) self = NULL;
  g_autoptr (GTask) task = NULL;

  g_return_if_fail (context == NULL || GSCHED_IS_CONTEXT (context));
  g_return_if_fail (G_IS_FILE (file));

  /* It is made here, so that it belongs to the caller's main context. */
  self = gsched_filter_new (context);
  task = g_task_new (self, cancellable, callback, user_data);
  g_task_set_source_tag (task, gsched_filter_new_from_file_async);
  gsched_async_run_in_thread (task, &loading, g_object_ref (file));
}

/**
 * gsched_filter_new_from_file_finish:
 * @result: what the callback got
 * @error: return location for an error
 *
 * Ends [func@Gsched.Filter.new_from_file_async].
 *
 * Returns: (transfer full): the filter
 *
 * Since: 0.2
 */
GschedFilter *
gsched_filter_new_from_file_finish (GAsyncResult *result, GError **error)
{
  g_autoptr (GschedFilterDef) def = NULL;
  GschedFilter *self;

  g_return_val_if_fail (G_IS_TASK (result), NULL);

  def = g_task_propagate_pointer (G_TASK (result), error);
  if (def == NULL)
    return NULL;
  self = g_object_ref (g_task_get_source_object (G_TASK (result)));
  gsched_filter_set_def (self, def);
  return self;
}

/**
 * gsched_filter_new_from_resource:
 * @context: (nullable): where it runs, or `NULL` for a context of its own
 * @path: of a file in a registered `GResource`
 * @error: return location for an error
 *
 * As [ctor@Gsched.Filter.new_from_file]. The files that it names are resources too.
 *
 * Returns: (transfer full): the filter
 *
 * Since: 0.2
 */
GschedFilter *
gsched_filter_new_from_resource (GschedContext *context, const char *path, GError **error)
{
  g_autofree char *uri = NULL;
  g_autoptr (GFile) file = NULL;

  g_return_val_if_fail (path != NULL, NULL);

  if (path[0] != '/')
    return gsched_fail_null (error, INVALID, "A resource's path starts with a slash, and “%s” was given", path);
  uri = g_uri_join (G_URI_FLAGS_NONE, "resource", NULL, "", -1, path, NULL, NULL);
  file = g_file_new_for_uri (uri);
  return gsched_filter_new_from_file (context, file, NULL, error);
}

/* Watching */

static void
finish_reload (GObject *filter, GAsyncResult *task, gpointer data)
{
  GschedFilter *self = GSCHED_FILTER (filter);
  g_autoptr (GError) error = NULL;
  g_autoptr (GschedFilterDef) def = g_task_propagate_pointer (G_TASK (task), &error);

  /* A later save has started another. */
  if (g_cancellable_is_cancelled (g_task_get_cancellable (G_TASK (task))))
    return;

  if (def != NULL)
    gsched_filter_set_def (self, def);
  update_monitors (self);
  gsched_filter_take_error (self, &self->load_error, g_steal_pointer (&error));
}

static void
cancel_reload (GschedWatch *watch)
{
  if (watch->delay != NULL)
    g_source_destroy (watch->delay);
  g_clear_pointer (&watch->delay, g_source_unref);
  g_cancellable_cancel (watch->loading);
  g_clear_object (&watch->loading);
}

static gboolean
reload (gpointer filter)
{
  GschedFilter *self = filter;
  GFile *file = self->def->files->pdata[0];

  cancel_reload (&self->watch);
  self->watch.loading = g_cancellable_new ();
  gsched_filter_run_in_thread (self, &loading, g_object_ref (file), self->watch.loading, finish_reload);
  return G_SOURCE_REMOVE;
}

static gboolean
is_own_file (GschedFilter *self, GFile *file)
{
  return file != NULL && g_ptr_array_find_with_equal_func (self->def->files, file, (GEqualFunc) g_file_equal, NULL);
}

static void
note_change (GschedFilter *self, GFile *file, GFile *other, GFileMonitorEvent event)
{
  if (self->load_error == NULL && !is_own_file (self, file) && !is_own_file (self, other))
    return;

  cancel_reload (&self->watch);
  self->watch.delay = g_timeout_source_new (SETTLING_MS);
  g_source_set_callback (self->watch.delay, reload, self, NULL);
  g_source_attach (self->watch.delay, self->main_context);
}

static void
monitor_free (gpointer monitor)
{
  g_file_monitor_cancel (monitor);
  g_object_unref (monitor);
}

static void
add_monitor (GschedFilter *self, GFile *folder)
{
  GFileMonitor *monitor;

  if (folder == NULL || g_hash_table_contains (self->watch.monitors, folder))
    return;

  g_main_context_push_thread_default (self->main_context);
  monitor = g_file_monitor_directory (folder, G_FILE_MONITOR_WATCH_MOVES, NULL, NULL);
  g_main_context_pop_thread_default (self->main_context);

  /* What cannot be watched, such as a resource, does not change either. */
  if (monitor == NULL)
    return;
  g_file_monitor_set_rate_limit (monitor, SETTLING_MS);
  g_signal_connect_object (monitor, "changed", G_CALLBACK (note_change), self, G_CONNECT_SWAPPED);
  g_hash_table_insert (self->watch.monitors, g_object_ref (folder), monitor);
}

static void
update_monitors (GschedFilter *self)
{
  if (!self->is_watching || self->def == NULL)
    return;
  if (self->watch.monitors == NULL)
    self->watch.monitors = g_hash_table_new_full (g_file_hash, (GEqualFunc) g_file_equal, g_object_unref, monitor_free);

  for (guint i = 0; i < self->def->files->len; i++)
    {
      g_autoptr (GFile) folder = g_file_get_parent (self->def->files->pdata[i]);

      add_monitor (self, folder);
    }
}

void
gsched_filter_stop_watching (GschedFilter *self)
{
  cancel_reload (&self->watch);
  g_clear_pointer (&self->watch.monitors, g_hash_table_unref);
}

/**
 * gsched_filter_get_watch:
 * @self: a filter
 *
 * Gets [property@Gsched.Filter:watch].
 *
 * Returns: whether it watches its files
 *
 * Since: 0.2
 */
gboolean
gsched_filter_get_watch (GschedFilter *self)
{
  g_return_val_if_fail (GSCHED_IS_FILTER (self), FALSE);

  return self->is_watching;
}

/**
 * gsched_filter_set_watch:
 * @self: a filter
 * @watch: whether to load it again when its files are saved
 *
 * Sets [property@Gsched.Filter:watch].
 *
 * Since: 0.2
 */
void
gsched_filter_set_watch (GschedFilter *self, gboolean watch)
{
  g_return_if_fail (GSCHED_IS_FILTER (self));

  for (guint i = 0; self->parts != NULL && i < self->parts->len; i++)
    gsched_filter_set_watch (self->parts->pdata[i], watch);
  if (self->is_watching == !!watch)
    return;

  self->is_watching = !!watch;
  if (watch)
    update_monitors (self);
  else
    gsched_filter_stop_watching (self);
  g_object_notify (G_OBJECT (self), "watch");
}
