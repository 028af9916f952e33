/* A filter's lifetime and threads. tests/python/test_filters.py has its pictures.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "support/filters.h"

#define N_FRAMES 40
#define N_DRAGS 20000

static GschedFilter *
load_gain_async (void)
{
  GAsyncResult *result = NULL;
  GschedFilter *filter;

  gsched_filter_new_from_file_async (the_context (), save_shader ("gain.comp", GAIN), NULL, store_result, &result);
  ITERATE_UNTIL (result != NULL);
  filter = KEEP (gsched_filter_new_from_file_finish (result, ERROR));
  drop (result);
  return filter;
}

typedef struct
{
  GschedFilter *filter;
  GschedParameter *gain;
  GschedBuffer *frame;
} Stream;

static void *
run_stream (void *data)
{
  const Stream *stream = data;

  for (int i = 1; i <= N_FRAMES; i++)
    {
      g_autoptr (GschedBuffer) result = NULL;

      gsched_parameter_set_value (stream->gain, i / 100.0);
      result = OK (gsched_filter_apply (stream->filter, stream->frame, NULL, ERROR));
      g_assert_cmpint (read_level (result), ==, i + i);
    }
  return NULL;
}

TEST (a_stream_runs_beside_a_preview_and_an_export, ON_GPUS)
{
  GschedFilter *parts[] = { keep (gsched_filter_new (the_context ())), load_gain_async () };
  GschedFilter *chain = KEEP (gsched_filter_new_chain (parts, G_N_ELEMENTS (parts), ERROR));
  Stream stream = { chain, OK (gsched_filter_get_parameter (chain, "gain", ERROR)), make_grey (5, 200) };
  GAsyncResult *exported = NULL;
  pthread_t thread;

  gsched_filter_set_source (chain, make_grey (16, 100));
  gsched_filter_set_preview_size (chain, 8, 8);
  gsched_filter_export_async (chain, NULL, store_result, &exported);
  g_assert_cmpint (pthread_create (&thread, NULL, run_stream, &stream), ==, 0);
  ITERATE_UNTIL (exported != NULL);
  pthread_join (thread, NULL);
  await_preview (chain);

  g_assert_cmpint (read_level (KEEP (gsched_filter_export_finish (chain, exported, ERROR))), ==, 0);
  g_assert_cmpint (read_level (gsched_filter_get_result (chain)), ==, N_FRAMES);
  g_assert_cmpuint (gsched_buffer_get_size (gsched_filter_get_result (chain)), ==, 256);
}

typedef struct
{
  GschedFilter *filter;
  const char *name;
} Slider;

static void *
drag_slider (void *data)
{
  const Slider *slider = data;

  for (int i = 1; i <= N_DRAGS; i++)
    g_assert_true (gsched_filter_set_param (slider->filter, slider->name, i, NULL));
  return NULL;
}

TEST (threads_set_parameters_by_name_while_the_list_is_read, ONCE)
{
  static const char *const names[] = { "a", "b", "c", "d" };
  GschedGraph *graph = keep (gsched_graph_new ());
  GschedTensor *photo = OK (gsched_graph_add_input (graph, "photo", "u8", (const char *[]){ "h", "w", NULL }, ERROR));
  g_auto (GValue) zero = G_VALUE_INIT;
  Slider sliders[G_N_ELEMENTS (names)];
  pthread_t threads[G_N_ELEMENTS (names)];
  GschedFilter *filter;

  g_value_init (&zero, G_TYPE_INT);
  for (guint i = 0; i < G_N_ELEMENTS (names); i++)
    OK (gsched_graph_add_param (graph, names[i], &zero, ERROR));
  OK (gsched_graph_expose (graph, "result", OK (gsched_graph_apply (graph, "Identity", &photo, 1, NULL, ERROR)),
                           ERROR));
  filter = KEEP (gsched_filter_new_from_graph (the_context (), graph, ERROR));

  for (guint i = 0; i < G_N_ELEMENTS (names); i++)
    {
      sliders[i] = (Slider){ filter, names[i] };
      g_assert_cmpint (pthread_create (&threads[i], NULL, drag_slider, &sliders[i]), ==, 0);
    }
  for (guint i = 0; i < N_DRAGS; i++)
    {
      guint place = i % G_N_ELEMENTS (names);
      g_autoptr (GschedParameter) parameter = g_list_model_get_item (gsched_filter_get_parameters (filter), place);

      g_assert_cmpstr (gsched_parameter_get_name (parameter), ==, names[place]);
    }

  for (guint i = 0; i < G_N_ELEMENTS (names); i++)
    {
      pthread_join (threads[i], NULL);
      g_assert_cmpfloat (gsched_parameter_get_value (OK (gsched_filter_get_parameter (filter, names[i], ERROR))), ==,
                         N_DRAGS);
    }
}

TEST (a_filter_may_be_dropped_while_it_renders_and_reloads, ONCE)
{
  GschedFilter *filter = load_gain (1);
  g_autoptr (GschedParameter) gain = g_object_ref (OK (gsched_filter_get_parameter (filter, "gain", ERROR)));
  GWeakRef weak_ref;

  gsched_filter_set_watch (filter, TRUE);
  save_shader ("gain.comp", "broken");
  ITERATE_UNTIL (gsched_filter_get_error (filter) != NULL);
  save_shader ("gain.comp", GAIN);
  gsched_filter_set_source (filter, make_grey (4, 9));
  g_main_context_iteration (NULL, FALSE);
  g_assert_true (gsched_filter_get_busy (filter));

  g_weak_ref_init (&weak_ref, filter);
  drop (filter);
  while ((filter = g_weak_ref_get (&weak_ref)) != NULL)
    {
      g_object_unref (filter);
      iterate_pending ();
      g_usleep (1000);
    }
  g_weak_ref_clear (&weak_ref);

  gsched_parameter_reset (gain);
  g_assert_cmpfloat (gsched_parameter_get_value (gain), ==, 0);
}

TEST (a_source_of_another_context_is_an_error_until_it_is_replaced, ONCE)
{
  GschedFilter *filter = keep (gsched_filter_new (NULL));
  GschedContext *own = gsched_filter_get_context (filter);

  gsched_filter_set_source (filter, make_grey (2, 1));
  await_preview (filter);
  g_assert_error (gsched_filter_get_error (filter), GSCHED_ERROR, GSCHED_ERROR_INVALID);

  gsched_filter_set_source (filter, KEEP (gsched_buffer_new (own, "f32", SHAPE (2, 2, 4), ERROR)));
  await_preview (filter);
  g_assert_no_error (gsched_filter_get_error (filter));
  g_assert_cmpint (read_level (gsched_filter_get_result (filter)), ==, 0);
}
