/* Tests libgsched-gtk. Usage: with-display gsched-gtk-tests EXPOSURE.COMP
 *
 * With GSCHED_TEST_DMA_BUFS set, RGBA must become dma-buf textures.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include <gsched-gtk.h>

/* With this value exposure.comp doubles each channel. */
#define DOUBLING 2.2
/* Several of the paintable's intervals between two preview sizes. */
#define QUIET_MS 200

#define RUN_UNTIL(condition)                                                                                           \
  while (!(condition))                                                                                                 \
  g_main_context_iteration (NULL, TRUE)

static GschedContext *context;
static GFile *shader;
static GError *failure;

static gpointer
need (gpointer result)
{
  g_assert_no_error (failure);
  g_assert_nonnull (result);
  return result;
}

static void
set_flag (gpointer flag)
{
  *(gboolean *) flag = TRUE;
}

static void
count (guint *counter)
{
  (*counter)++;
}

static void
pause_main_loop (void)
{
  gboolean is_over = FALSE;

  g_timeout_add_once (QUIET_MS, set_flag, &is_over);
  RUN_UNTIL (is_over);
}

/* Textures */

static void
keep_result (GObject *object, GAsyncResult *result, gpointer place)
{
  *(GAsyncResult **) place = g_object_ref (result);
}

static GdkTexture *
make_texture (GschedBuffer *buffer, GCancellable *cancellable, GError **error)
{
  g_autoptr (GAsyncResult) result = NULL;

  gsched_gtk_texture_from_buffer_async (buffer, cancellable, keep_result, &result);
  RUN_UNTIL (result != NULL);
  return gsched_gtk_texture_from_buffer_finish (result, error);
}

/* As premultiplied ARGB. */
static guint32
get_pixel (GdkTexture *texture, int x, int y)
{
  gsize width = gdk_texture_get_width (texture);
  g_autofree guint32 *pixels = g_new (guint32, width * gdk_texture_get_height (texture));

  gdk_texture_download (texture, (guchar *) pixels, 4 * width);
  return pixels[y * width + x];
}

static GschedBuffer *
make_buffer (const char *dtype, const gint64 *shape, gconstpointer values, gsize size)
{
  g_autoptr (GBytes) bytes = g_bytes_new (values, size);

  return need (gsched_buffer_new_from_bytes (context, dtype, shape, 3, bytes, &failure));
}

static void
assert_contents (GschedBuffer *buffer, const char *dtype, gconstpointer values, gsize size)
{
  g_autoptr (GBytes) bytes = need (gsched_buffer_read (buffer, NULL, &failure));

  g_assert_cmpstr (gsched_buffer_get_dtype (buffer), ==, dtype);
  g_assert_cmpmem (g_bytes_get_data (bytes, NULL), g_bytes_get_size (bytes), values, size);
}

static void
test_a_padded_texture_becomes_straight_rgba (void)
{
  static const guint8 bgra[] = { 1, 2, 3, 255, 0, 17, 51, 51, 9, 9, 9, 9, 4, 5, 6, 255, 0, 0, 0, 0, 9, 9, 9, 9 };
  static const guint8 rgba[] = { 3, 2, 1, 255, 255, 85, 0, 51, 6, 5, 4, 255, 0, 0, 0, 0 };
  g_autoptr (GBytes) bytes = g_bytes_new_static (bgra, sizeof bgra);
  g_autoptr (GdkTexture) texture = gdk_memory_texture_new (2, 2, GDK_MEMORY_B8G8R8A8_PREMULTIPLIED, bytes, 12);
  g_autoptr (GschedBuffer) buffer = need (gsched_gtk_buffer_from_texture (context, texture, &failure));

  assert_contents (buffer, "u8", rgba, sizeof rgba);
}

static void
test_deep_colour_goes_there_and_back (void)
{
  static const guint16 deep[] = { 0x1112, 0x2223, 0x3334, 0xffff };
  g_autoptr (GschedBuffer) buffer = make_buffer ("u16", (gint64[]){ 1, 1, 4 }, deep, sizeof deep);
  g_autoptr (GdkTexture) texture = need (make_texture (buffer, NULL, &failure));
  g_autoptr (GschedBuffer) again = need (gsched_gtk_buffer_from_texture (context, texture, &failure));

  if (GTK_CHECK_VERSION (4, 10, 0))
    assert_contents (again, "u16", deep, sizeof deep);
  else
    assert_contents (again, "u8", (guint8[]){ 0x11, 0x22, 0x33, 0xff }, 4);
}

static void
test_each_dtype_becomes_a_texture (void)
{
  static const struct
  {
    const char *dtype;
    gsize size;
    union
    {
      guint8 u8[4];
      guint16 u16[4];
      float f32[4];
    } pixel;
  } cases[] = {
    { "u8", 1, { .u8 = { 255, 51, 0, 255 } } },
    { "u16", 2, { .u16 = { 0xffff, 0x3333, 0, 0xffff } } },
    { "f16", 2, { .u16 = { 0x3c00, 0x3267, 0, 0x3c00 } } },
    { "f32", 4, { .f32 = { 1, 0.2F, 0, 1 } } },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++)
    for (gint64 n_channels = 3; n_channels <= 4; n_channels++)
      {
        g_autoptr (GschedBuffer) buffer =
            make_buffer (cases[i].dtype, (gint64[]){ 1, 1, n_channels }, &cases[i].pixel, n_channels * cases[i].size);
        g_autoptr (GdkTexture) texture = need (make_texture (buffer, NULL, &failure));

        g_assert_cmphex (get_pixel (texture, 0, 0), ==, 0xffff3300);
      }
}

/* The rows are not a multiple of any alignment, and the GPU has written them. */
static void
test_a_texture_keeps_a_result_s_pixels (void)
{
  g_autoptr (GschedFilter) filter = need (gsched_filter_new_from_file (context, shader, NULL, &failure));
  g_autoptr (GschedBuffer) picture = NULL;
  g_autoptr (GschedBuffer) result = NULL;
  g_autoptr (GschedEvent) cleared = NULL;
  g_autoptr (GdkTexture) texture = NULL;
  guint8 pixels[3][67][4];

  for (int y = 0; y < 3; y++)
    for (int x = 0; x < 67; x++)
      memcpy (pixels[y][x], (guint8[]){ x, y, 255, x == 0 && y == 0 ? 51 : 255 }, 4);
  picture = make_buffer ("u8", (gint64[]){ 3, 67, 4 }, pixels, sizeof pixels);
  result = need (gsched_filter_apply (filter, picture, NULL, &failure));
  texture = need (make_texture (result, NULL, &failure));

  cleared = need (gsched_buffer_fill (result, GSCHED_INT (0), &failure));
  g_assert_true (gsched_event_wait (cleared, NULL, NULL));
  g_assert_cmphex (get_pixel (texture, 0, 0), ==, 0x33000033);
  g_assert_cmphex (get_pixel (texture, 66, 2), ==, 0xff4202ff);

  g_test_message ("GTK %u.%u gives a %s", gtk_get_major_version (), gtk_get_minor_version (),
                  G_OBJECT_TYPE_NAME (texture));
  if (g_getenv ("GSCHED_TEST_DMA_BUFS") != NULL)
    g_assert_cmpstr (G_OBJECT_TYPE_NAME (texture), ==, "GdkDmabufTexture");
}

static void
test_what_gives_no_texture_gives_an_error (void)
{
  g_autoptr (GschedBuffer) list = need (gsched_buffer_new (context, "i32", (gint64[]){ 2, 4 }, 2, &failure));
  g_autoptr (GschedBuffer) empty = need (gsched_buffer_new (context, "u8", (gint64[]){ 0, 4, 4 }, 3, &failure));
  g_autoptr (GschedBuffer) picture = need (gsched_buffer_new (context, "u8", (gint64[]){ 4, 4, 4 }, 3, &failure));
  g_autoptr (GCancellable) cancellable = g_cancellable_new ();
  GError *error = NULL;

  g_assert_null (make_texture (list, NULL, &error));
  g_assert_nonnull (strstr (error->message, "i32 [2, 4] was given"));
  g_clear_error (&error);

  g_assert_null (make_texture (empty, NULL, &error));
  g_assert_error (error, GSCHED_ERROR, GSCHED_ERROR_INVALID);
  g_clear_error (&error);

  g_cancellable_cancel (cancellable);
  g_assert_null (make_texture (picture, cancellable, &error));
  g_assert_error (error, G_IO_ERROR, G_IO_ERROR_CANCELLED);
  g_clear_error (&error);

  gsched_buffer_release (picture);
  g_assert_null (make_texture (picture, NULL, &error));
  g_assert_error (error, GSCHED_ERROR, GSCHED_ERROR_RELEASED);
  g_clear_error (&error);
}

/* The paintable */

typedef struct
{
  GschedFilter *filter;
  GdkPaintable *paintable;
  guint n_frames, n_resizes;
} View;

/* The source is 600 × 400, and has 40 in each colour. */
static void
show_filter (View *view, GschedFilter *filter)
{
  g_autoptr (GschedBuffer) source = NULL;
  const gsize size = (gsize) 400 * 600 * 4;
  g_autofree guint8 *pixels = g_malloc (size);

  for (gsize i = 0; i < size; i++)
    pixels[i] = i % 4 == 3 ? 255 : 40;
  source = make_buffer ("u8", (gint64[]){ 400, 600, 4 }, pixels, size);
  g_set_object (&view->filter, filter);
  gsched_filter_set_source (filter, source);
  g_object_set (view->paintable, "filter", filter, NULL);
}

static void
set_up (View *view, gconstpointer data)
{
  g_autoptr (GschedFilter) filter = need (gsched_filter_new_from_file (context, shader, NULL, &failure));

  view->paintable = GDK_PAINTABLE (gsched_gtk_paintable_new (NULL));
  show_filter (view, filter);
  g_signal_connect_swapped (view->paintable, "invalidate-contents", G_CALLBACK (count), &view->n_frames);
  g_signal_connect_swapped (view->paintable, "invalidate-size", G_CALLBACK (count), &view->n_resizes);
}

static void
tear_down (View *view, gconstpointer data)
{
  if (view->paintable != NULL)
    g_assert_finalize_object (view->paintable);
  g_object_unref (view->filter);
}

static void
set_stops (View *view, double stops)
{
  gsched_parameter_set_value (need (gsched_filter_get_parameter (view->filter, "stops", &failure)), stops);
}

/* The frame's blue, or -1 without a frame. */
static int
get_shade (View *view)
{
  g_autoptr (GdkPaintable) image = gdk_paintable_get_current_image (view->paintable);

  return GDK_IS_TEXTURE (image) ? (int) (get_pixel (GDK_TEXTURE (image), 0, 0) & 0xff) : -1;
}

static gboolean
has_frame_of (View *view, int width, int height)
{
  g_autoptr (GdkPaintable) image = gdk_paintable_get_current_image (view->paintable);

  g_assert_null (gsched_filter_get_error (view->filter));
  return GDK_IS_TEXTURE (image) && gdk_paintable_get_intrinsic_width (image) == width &&
         gdk_paintable_get_intrinsic_height (image) == height;
}

static void
draw (View *view, double width, double height)
{
  GtkSnapshot *snapshot = gtk_snapshot_new ();
  GskRenderNode *node;

  gdk_paintable_snapshot (view->paintable, snapshot, width, height);
  node = gtk_snapshot_free_to_node (snapshot);
  g_assert_true ((node != NULL) == (get_shade (view) >= 0));
  g_clear_pointer (&node, gsk_render_node_unref);
}

static void
test_it_renders_the_size_that_is_drawn (View *view, gconstpointer data)
{
  g_assert_cmpint (gdk_paintable_get_intrinsic_width (view->paintable), ==, 600);
  g_assert_cmpint (gdk_paintable_get_intrinsic_height (view->paintable), ==, 400);

  draw (view, 150, 100);
  draw (view, 30, 20);
  RUN_UNTIL (has_frame_of (view, 150, 100));
  draw (view, 6000, 4000);
  RUN_UNTIL (has_frame_of (view, 600, 400));
  draw (view, 30, 20);
  RUN_UNTIL (has_frame_of (view, 30, 20));
  g_assert_cmpuint (view->n_resizes, ==, 0);
}

static void
test_a_larger_output_needs_a_smaller_preview (View *view, gconstpointer data)
{
  g_autoptr (GschedKernel) kernel = need (gsched_kernel_new_from_file ("exposure", shader, NULL, NULL, &failure));
  g_autoptr (GschedGraph) graph = gsched_graph_new ();
  g_autoptr (GschedFilter) filter = NULL;
  GschedTensor *args[] = {
    need (gsched_graph_add_input (graph, "photo", "u8", (const char *[]){ "h", "w", "4", NULL }, &failure)),
    need (gsched_graph_add_output (graph, "result", "u8", (const char *[]){ "2 * h", "2 * w", "4", NULL }, &failure)),
  };
  GschedOperation *node = need (gsched_graph_add_kernel (graph, kernel, args, 2, NULL, &failure));

  g_assert_true (gsched_operation_set_param (node, "stops", GSCHED_DOUBLE (0), NULL));
  filter = need (gsched_filter_new_from_graph (context, graph, &failure));
  show_filter (view, filter);
  g_assert_cmpint (gdk_paintable_get_intrinsic_width (view->paintable), ==, 1200);
  g_assert_cmpuint (view->n_resizes, ==, 1);

  draw (view, 120, 80);
  RUN_UNTIL (has_frame_of (view, 120, 80));
}

static void
test_a_window_gets_its_scale_and_comes_to_rest (View *view, gconstpointer data)
{
  GtkWindow *window = g_object_new (GTK_TYPE_WINDOW, "decorated", FALSE, "default-width", 150, "default-height", 120,
                                    "child", gtk_picture_new_for_paintable (view->paintable), NULL);

  gtk_window_present (window);
  g_assert_cmpint (gtk_widget_get_scale_factor (GTK_WIDGET (window)), ==, 2);
  RUN_UNTIL (has_frame_of (view, 300, 200));

  view->n_frames = 0;
  pause_main_loop ();
  g_assert_false (gsched_filter_get_busy (view->filter));
  g_assert_cmpuint (view->n_frames + view->n_resizes, ==, 0);
  gtk_window_destroy (window);
}

/* Leaves the frame for 1 being fetched, and the one for 2 being rendered. */
static void
fill_pipeline (View *view)
{
  guint n_results = 0;
  gulong handler;

  RUN_UNTIL (get_shade (view) == 40);
  handler = g_signal_connect_swapped (view->filter, "notify::result", G_CALLBACK (count), &n_results);
  set_stops (view, 1);
  g_main_context_iteration (NULL, FALSE);
  set_stops (view, 2);
  RUN_UNTIL (n_results > 0);
  g_signal_handler_disconnect (view->filter, handler);
}

static void
test_at_most_one_stale_frame_is_shown (View *view, gconstpointer data)
{
  fill_pipeline (view);
  view->n_frames = 0;
  set_stops (view, DOUBLING);
  RUN_UNTIL (get_shade (view) == 80);
  g_assert_cmpuint (view->n_frames, <=, 2);
}

static void
test_without_a_source_it_is_empty (View *view, gconstpointer data)
{
  fill_pipeline (view);
  gsched_filter_set_source (view->filter, NULL);
  pause_main_loop ();
  g_assert_cmpint (get_shade (view), ==, -1);
  g_assert_cmpint (gdk_paintable_get_intrinsic_width (view->paintable), ==, 0);
  g_assert_cmpuint (view->n_resizes, ==, 1);
}

static void
test_another_filter_takes_over_without_a_gap (View *view, gconstpointer data)
{
  g_autoptr (GschedFilter) original = gsched_filter_new (context);
  g_autoptr (GschedFilter) exposure = g_object_ref (view->filter);

  set_stops (view, DOUBLING);
  RUN_UNTIL (get_shade (view) == 80);
  show_filter (view, original);
  g_assert_cmpint (get_shade (view), ==, 80);
  RUN_UNTIL (get_shade (view) == 40);

  /* This one has its result already, and notifies nothing. */
  g_object_set (view->paintable, "filter", exposure, NULL);
  RUN_UNTIL (get_shade (view) == 80);
  g_object_set (view->paintable, "filter", NULL, NULL);
  g_assert_cmpint (get_shade (view), ==, -1);
}

static void
test_it_can_be_dropped_at_work (View *view, gconstpointer data)
{
  fill_pipeline (view);
  draw (view, 30, 20);
  g_assert_finalize_object (g_steal_pointer (&view->paintable));
  RUN_UNTIL (!gsched_filter_get_busy (view->filter));
  pause_main_loop ();
}

#define ADD(name, func) g_test_add ("/gtk/paintable/" name, View, NULL, set_up, func, tear_down)

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_assert_cmpint (argc, ==, 2);
  gtk_init ();
  shader = g_file_new_for_commandline_arg (argv[1]);
  context = need (gsched_context_new (&failure));

  g_test_add_func ("/gtk/textures/a-padded-texture-becomes-straight-rgba", test_a_padded_texture_becomes_straight_rgba);
  g_test_add_func ("/gtk/textures/deep-colour-goes-there-and-back", test_deep_colour_goes_there_and_back);
  g_test_add_func ("/gtk/textures/a-texture-keeps-a-result-s-pixels", test_a_texture_keeps_a_result_s_pixels);
  g_test_add_func ("/gtk/textures/each-dtype-becomes-a-texture", test_each_dtype_becomes_a_texture);
  g_test_add_func ("/gtk/textures/what-gives-no-texture-gives-an-error", test_what_gives_no_texture_gives_an_error);
  ADD ("it-renders-the-size-that-is-drawn", test_it_renders_the_size_that_is_drawn);
  ADD ("a-larger-output-needs-a-smaller-preview", test_a_larger_output_needs_a_smaller_preview);
  ADD ("a-window-gets-its-scale-and-comes-to-rest", test_a_window_gets_its_scale_and_comes_to_rest);
  ADD ("at-most-one-stale-frame-is-shown", test_at_most_one_stale_frame_is_shown);
  ADD ("without-a-source-it-is-empty", test_without_a_source_it_is_empty);
  ADD ("another-filter-takes-over-without-a-gap", test_another_filter_takes_over_without_a_gap);
  ADD ("it-can-be-dropped-at-work", test_it_can_be_dropped_at_work);
  return g_test_run ();
}
