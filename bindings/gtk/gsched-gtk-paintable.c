/* Shows a filter's newest result, and has it rendered at the size that it is drawn at.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "gsched-gtk-paintable.h"

#include <math.h>

#include "gsched-gtk-pacer-private.h"
#include "gsched-gtk-textures.h"

/**
 * GschedGtkPaintable:
 *
 * A [iface@Gdk.Paintable] that shows the result of a [class@Gsched.Filter].
 *
 * Give it to a [class@Gtk.Picture], or draw it in a widget of your own. It follows the filter's source and parameters
 * without blocking the main loop, and keeps the last frame until there is a newer one. Errors are the filter's: see
 * [property@Gsched.Filter:error].
 *
 * ```c
 * g_autoptr (GschedGtkPaintable) paintable = gsched_gtk_paintable_new (filter);
 * GtkWidget *picture = gtk_picture_new_for_paintable (GDK_PAINTABLE (paintable));
 *
 * gsched_filter_set_source (filter, photo);
 * ```
 *
 * ## Size
 *
 * Its intrinsic size is that of the filter's output for the whole source, whatever has been rendered. It sets the
 * filter's preview size so that the result has a pixel for each pixel of the screen that it covers, at the largest
 * scale of the application's mapped windows.
 *
 * So a filter should have only one paintable. That may be drawn in several places, of which the largest counts.
 *
 * ## Lifetime and threads
 *
 * It holds a reference to its filter. It belongs to GTK's thread, where the filter's context must have been made.
 *
 * Since: 0.2
 */

/* Each preview size needs a plan, so while a window is resized the size is set only this often. Three frames at 60 Hz
 * are also long enough for every window that shows the paintable to draw it. */
#define RESIZE_INTERVAL_MS 50
/* The size assumed until it is drawn, so that a large photo is not first rendered whole. */
#define FIRST_SIZE 256
/* A length that is worked out from an aspect ratio may exceed a whole number by a rounding error. */
#define ROUNDING_ERROR 0.01

typedef struct
{
  double width, height;
} Size;

struct _GschedGtkPaintable
{
  GObject parent_instance;

  GschedFilter *filter;
  GschedGtkPacer pacer;
  GCancellable *fetch;
  GdkTexture *texture;

  Size intrinsic; /* zeros without a source */
  Size drawn;     /* in the screen's pixels: the largest of the present or the last interval */
  guint resize_source;
};

enum
{
  PROP_FILTER = 1,
  N_PROPS
};

static GParamSpec *props[N_PROPS];

static void paintable_init (GdkPaintableInterface *iface);

G_DEFINE_FINAL_TYPE_WITH_CODE (GschedGtkPaintable,
                               gsched_gtk_paintable,
                               G_TYPE_OBJECT,
                               G_IMPLEMENT_INTERFACE (GDK_TYPE_PAINTABLE, paintable_init))

static Size
get_source_size (GschedGtkPaintable *self)
{
  const gint64 *shape;
  gsize rank;

  if (self->filter == NULL || gsched_filter_get_source (self->filter) == NULL)
    return (Size){ 0 };
  shape = gsched_buffer_get_shape (gsched_filter_get_source (self->filter), &rank);
  if (rank < 2 || MAX (shape[0], shape[1]) > G_MAXINT)
    return (Size){ 0 };
  return (Size){ .width = (double) shape[1], .height = (double) shape[0] };
}

/* This never looks at a result. The layout would then follow the preview's size, which follows the layout. */
static void
update_intrinsic_size (GschedGtkPaintable *self)
{
  Size size = get_source_size (self);
  int width, height;

  if (size.width > 0 && size.height > 0 &&
      gsched_filter_get_output_size (self->filter, (int) size.width, (int) size.height, &width, &height, NULL))
    size = (Size){ width, height };

  if (size.width != self->intrinsic.width || size.height != self->intrinsic.height)
    {
      self->intrinsic = size;
      gdk_paintable_invalidate_size (GDK_PAINTABLE (self));
    }
}

static void
update_preview_size (GschedGtkPaintable *self)
{
  Size preview = self->drawn;

  /* The preview's size is the source's, and the output may be larger or smaller than that. */
  if (self->intrinsic.width > 0 && self->intrinsic.height > 0)
    {
      Size source = get_source_size (self);
      double zoom = MAX (self->drawn.width / self->intrinsic.width, self->drawn.height / self->intrinsic.height);

      preview.width = source.width * MIN (zoom, 1);
      preview.height = source.height * MIN (zoom, 1);
    }
  gsched_filter_set_preview_size (self->filter, (int) CLAMP (ceil (preview.width - ROUNDING_ERROR), 1, G_MAXINT),
                                  (int) CLAMP (ceil (preview.height - ROUNDING_ERROR), 1, G_MAXINT));
}

static void
on_resize_interval (gpointer data)
{
  GschedGtkPaintable *self = data;

  self->resize_source = 0;
  if (self->filter != NULL)
    update_preview_size (self);
}

static void
show (GschedGtkPaintable *self, GdkTexture *texture)
{
  if (g_set_object (&self->texture, texture))
    gdk_paintable_invalidate_contents (GDK_PAINTABLE (self));
}

static void
stop_fetching (GschedGtkPaintable *self)
{
  g_cancellable_cancel (self->fetch);
  g_clear_object (&self->fetch);
  gsched_gtk_pacer_clear (&self->pacer);
}

static void fetch_result (GschedGtkPaintable *self);

static void
on_fetched (GObject *object, GAsyncResult *result, gpointer data)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (GdkTexture) texture = gsched_gtk_texture_from_buffer_finish (result, &error);
  g_autoptr (GschedGtkPaintable) self = NULL;
  gboolean is_wanted;

  /* After a cancellation the paintable may be gone. */
  if (g_error_matches (error, G_IO_ERROR, G_IO_ERROR_CANCELLED))
    return;

  self = g_object_ref (data);
  g_clear_object (&self->fetch);
  is_wanted = gsched_gtk_pacer_end (&self->pacer, self->filter);
  fetch_result (self);
  if (texture == NULL)
    g_warning ("The filter's result cannot be shown: %s", error->message);
  else if (is_wanted)
    {
      show (self, texture);
      /* A parameter or a reload may have changed the output's size. */
      update_intrinsic_size (self);
    }
}

static void
fetch_result (GschedGtkPaintable *self)
{
  GschedBuffer *result = gsched_gtk_pacer_begin (&self->pacer, self->filter);

  if (result == NULL)
    return;
  g_assert (self->fetch == NULL);
  self->fetch = g_cancellable_new ();
  gsched_gtk_texture_from_buffer_async (result, self->fetch, on_fetched, self);
}

static void
on_source_changed (GschedGtkPaintable *self)
{
  if (self->filter == NULL || gsched_filter_get_source (self->filter) == NULL)
    {
      stop_fetching (self);
      show (self, NULL);
    }
  update_intrinsic_size (self);
}

static double
get_window_scale (GtkWindow *window)
{
#if GTK_CHECK_VERSION(4, 12, 0)
  return gdk_surface_get_scale (gtk_native_get_surface (GTK_NATIVE (window)));
#else
  return gtk_widget_get_scale_factor (GTK_WIDGET (window));
#endif
}

/* A snapshot does not tell which window it is for. GTK draws a window anew when its scale changes. */
static double
get_largest_scale (void)
{
  GListModel *windows = gtk_window_get_toplevels ();
  double scale = 1;

  for (guint i = 0; i < g_list_model_get_n_items (windows); i++)
    {
      g_autoptr (GtkWindow) window = g_list_model_get_item (windows, i);

      if (gtk_widget_get_mapped (GTK_WIDGET (window)))
        scale = fmax (scale, get_window_scale (window));
    }
  return scale;
}

static void
paintable_snapshot (GdkPaintable *paintable, GdkSnapshot *snapshot, double width, double height)
{
  GschedGtkPaintable *self = GSCHED_GTK_PAINTABLE (paintable);
  double scale = get_largest_scale ();

  if (self->texture != NULL)
    gdk_paintable_snapshot (GDK_PAINTABLE (self->texture), snapshot, width, height);

  if (self->resize_source == 0)
    {
      self->drawn = (Size){ 0 };
      self->resize_source = g_timeout_add_once (RESIZE_INTERVAL_MS, on_resize_interval, self);
    }
  self->drawn.width = MAX (self->drawn.width, width * scale);
  self->drawn.height = MAX (self->drawn.height, height * scale);
}

static GdkPaintable *
paintable_get_current_image (GdkPaintable *paintable)
{
  GschedGtkPaintable *self = GSCHED_GTK_PAINTABLE (paintable);

  if (self->texture != NULL)
    return GDK_PAINTABLE (g_object_ref (self->texture));
  return gdk_paintable_new_empty ((int) self->intrinsic.width, (int) self->intrinsic.height);
}

static int
paintable_get_intrinsic_width (GdkPaintable *paintable)
{
  return (int) GSCHED_GTK_PAINTABLE (paintable)->intrinsic.width;
}

static int
paintable_get_intrinsic_height (GdkPaintable *paintable)
{
  return (int) GSCHED_GTK_PAINTABLE (paintable)->intrinsic.height;
}

static void
paintable_init (GdkPaintableInterface *iface)
{
  iface->snapshot = paintable_snapshot;
  iface->get_current_image = paintable_get_current_image;
  iface->get_intrinsic_width = paintable_get_intrinsic_width;
  iface->get_intrinsic_height = paintable_get_intrinsic_height;
}

static void
drop_filter (GschedGtkPaintable *self)
{
  stop_fetching (self);
  if (self->filter != NULL)
    g_signal_handlers_disconnect_by_data (self->filter, self);
  g_clear_object (&self->filter);
}

static void
gsched_gtk_paintable_dispose (GObject *object)
{
  GschedGtkPaintable *self = GSCHED_GTK_PAINTABLE (object);

  drop_filter (self);
  g_clear_handle_id (&self->resize_source, g_source_remove);
  g_clear_object (&self->texture);
  G_OBJECT_CLASS (gsched_gtk_paintable_parent_class)->dispose (object);
}

static void
gsched_gtk_paintable_get_property (GObject *object, guint id, GValue *value, GParamSpec *pspec)
{
  if (id == PROP_FILTER)
    g_value_set_object (value, GSCHED_GTK_PAINTABLE (object)->filter);
  else
    G_OBJECT_WARN_INVALID_PROPERTY_ID (object, id, pspec);
}

static void
gsched_gtk_paintable_set_property (GObject *object, guint id, const GValue *value, GParamSpec *pspec)
{
  if (id == PROP_FILTER)
    gsched_gtk_paintable_set_filter (GSCHED_GTK_PAINTABLE (object), g_value_get_object (value));
  else
    G_OBJECT_WARN_INVALID_PROPERTY_ID (object, id, pspec);
}

static void
gsched_gtk_paintable_class_init (GschedGtkPaintableClass *klass)
{
  GObjectClass *object_class = G_OBJECT_CLASS (klass);

  object_class->dispose = gsched_gtk_paintable_dispose;
  object_class->get_property = gsched_gtk_paintable_get_property;
  object_class->set_property = gsched_gtk_paintable_set_property;

  /**
   * GschedGtkPaintable:filter:
   *
   * The filter whose result is shown.
   *
   * After a change to another filter that has a source, the last frame stays until that filter has a result.
   *
   * Since: 0.2
   */
  props[PROP_FILTER] = g_param_spec_object ("filter", NULL, NULL, GSCHED_TYPE_FILTER,
                                            G_PARAM_READWRITE | G_PARAM_EXPLICIT_NOTIFY | G_PARAM_STATIC_STRINGS);
  g_object_class_install_properties (object_class, N_PROPS, props);
}

static void
gsched_gtk_paintable_init (GschedGtkPaintable *self)
{
  self->drawn = (Size){ FIRST_SIZE, FIRST_SIZE };
}

/**
 * gsched_gtk_paintable_new:
 * @filter: (nullable): the filter to show
 *
 * Makes a paintable.
 *
 * Returns: (transfer full): the paintable
 *
 * Since: 0.2
 */
GschedGtkPaintable *
gsched_gtk_paintable_new (GschedFilter *filter)
{
  g_return_val_if_fail (filter == NULL || GSCHED_IS_FILTER (filter), NULL);

  return g_object_new (GSCHED_GTK_TYPE_PAINTABLE, "filter", filter, NULL);
}

/**
 * gsched_gtk_paintable_get_filter: (get-property filter)
 * @self: a paintable
 *
 * Gets the filter whose result is shown.
 *
 * Returns: (transfer none) (nullable): the filter
 *
 * Since: 0.2
 */
GschedFilter *
gsched_gtk_paintable_get_filter (GschedGtkPaintable *self)
{
  g_return_val_if_fail (GSCHED_GTK_IS_PAINTABLE (self), NULL);

  return self->filter;
}

/**
 * gsched_gtk_paintable_set_filter: (set-property filter)
 * @self: a paintable
 * @filter: (nullable): the filter to show
 *
 * Sets the filter whose result is shown.
 *
 * Since: 0.2
 */
void
gsched_gtk_paintable_set_filter (GschedGtkPaintable *self, GschedFilter *filter)
{
  g_return_if_fail (GSCHED_GTK_IS_PAINTABLE (self));
  g_return_if_fail (filter == NULL || GSCHED_IS_FILTER (filter));

  if (filter == self->filter)
    return;

  drop_filter (self);
  if (filter != NULL)
    {
      self->filter = g_object_ref (filter);
      g_signal_connect_swapped (filter, "notify::source", G_CALLBACK (on_source_changed), self);
      g_signal_connect_swapped (filter, "notify::result", G_CALLBACK (fetch_result), self);
      g_signal_connect_swapped (filter, "notify::busy", G_CALLBACK (fetch_result), self);
    }
  on_source_changed (self);
  if (self->filter != NULL)
    {
      update_preview_size (self);
      fetch_result (self);
    }
  g_object_notify_by_pspec (G_OBJECT (self), props[PROP_FILTER]);
}
