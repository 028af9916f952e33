/* Each filter is a plan of its own, so that it has its own tiles. A preview passes over those whose input and
 * parameters are as they were.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "filter/gsched-renderer.h"

#include <gio/gio.h>
#include <math.h>

#include "api/gsched-buffer-private.h"
#include "api/gsched-context-private.h"
#include "api/gsched-event.h"
#include "filter/gsched-picture-ops.h"

#define REPORT_INTERVAL_US 50000

/* A stage, with what it gave last for a preview. */
typedef struct
{
  GschedStage stage;
  GschedFilterDef *resize; /* if that is all that it does */
  char *resize_key;

  GschedBuffer *picture;
  GschedBuffer *result; /* NULL if there is none to use again */
  GHashTable *numbers;
  GschedFilterSettings settings;
  guint64 n_changes;
} Slot;

struct _GschedRenderer
{
  GHashTable *slots;      /* "2" for the third filter, "2 mask" for resizing an input of that, and "" for the picture */
  guint n_failed_devices; /* when the slots were last used */
};

static void
forget_result (Slot *slot)
{
  g_clear_object (&slot->picture);
  g_clear_object (&slot->result);
  g_clear_pointer (&slot->numbers, g_hash_table_unref);
}

static void
slot_free (gpointer data)
{
  Slot *slot = data;

  forget_result (slot);
  gsched_stage_clear (&slot->stage);
  g_clear_pointer (&slot->resize, gsched_filter_def_unref);
  g_free (slot->resize_key);
  g_free (slot);
}

GschedRenderer *
gsched_renderer_new (void)
{
  GschedRenderer *self = g_new0 (GschedRenderer, 1);

  self->slots = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, slot_free);
  return self;
}

void
gsched_renderer_free (GschedRenderer *self)
{
  g_hash_table_unref (self->slots);
  g_free (self);
}

static Slot *
get_slot (GschedRenderer *self, const char *name)
{
  if (!g_hash_table_contains (self->slots, name))
    g_hash_table_insert (self->slots, g_strdup (name), g_new0 (Slot, 1));
  return g_hash_table_lookup (self->slots, name);
}

/* Requests */

void
gsched_render_request_free (GschedRenderRequest *request)
{
  GSCHED_EACH (step, &request->steps)
    {
      gsched_filter_def_unref (step->def);
      g_hash_table_unref (step->numbers);
      g_hash_table_unref (step->inputs);
    }
  gsched_vector_clear (&request->steps);
  g_clear_object (&request->picture);
  g_clear_object (&request->target);
  g_clear_object (&request->cancellable);
  g_object_unref (request->context);
  g_free (request);
}

gboolean
gsched_render_request_find_size (const GschedRenderRequest *request, gint64 *sides, GError **error)
{
  GSCHED_EACH (step, &request->steps)
    {
      g_autoptr (GHashTable) numbers = NULL;
      GschedFilterLayout layout;

      if (!gsched_filter_layout_init (&layout, step->def, step->settings.layout, error))
        return FALSE;
      numbers = gsched_filter_layout_complete_numbers (&layout, step->numbers, sides);
      if (!gsched_filter_layout_find_size (&layout, numbers, sides, error))
        return FALSE;
    }
  return TRUE;
}

static gboolean
check_picture (GschedBuffer *picture, GschedContext *context, GError **error)
{
  const GschedArrayType *type = &picture->type;
  gboolean has_shape = (type->rank == 2 || (type->rank == 3 && type->shape[2] <= 4)) && type->n_elements > 0;
  g_autofree char *given = NULL;

  /* One that g_object_new() made has no context, and no type either. */
  if (!gsched_context_check_owns (context, gsched_buffer_get_context (picture), "picture", error))
    return FALSE;
  if (has_shape && gsched_is_picture_dtype (type->dtype->name))
    return TRUE;

  given = gsched_array_type_to_string (type);
  return gsched_fail (error, INVALID,
                      "A picture is u8, u16, f16 or f32 in the shape [h, w] or [h, w, 1 to 4], and is not empty. "
                      "This is %s",
                      given);
}

/* One stage */

static gboolean
has_same_settings (const GschedFilterSettings *a, const GschedFilterSettings *b)
{
  return a->overlap == b->overlap && a->precision == b->precision && a->layout == b->layout && a->is_bgr == b->is_bgr &&
         a->minimum == b->minimum && a->maximum == b->maximum;
}

static gboolean
has_result_of (const Slot *slot, const GschedStageWork *work, guint64 n_changes)
{
  return slot->result != NULL && slot->stage.def == work->spec.def && slot->picture == work->spec.picture &&
         slot->n_changes == n_changes && has_same_settings (&slot->settings, &work->spec.settings) &&
         gsched_numbers_are_equal (slot->numbers, work->numbers);
}

/* The run is step @place of the request, or GSCHED_NONE. */
static gboolean
wait_for_run (const GschedRenderRequest *request, GschedRun *run, guint place, GError **error)
{
  GschedEvent *event = GSCHED_EVENT (run);

  while (request->report != NULL && place != GSCHED_NONE &&
         gsched_event_get_state (event) == GSCHED_EVENT_STATE_PENDING)
    {
      gsched_event_wait_timeout (event, REPORT_INTERVAL_US, NULL, NULL);
      request->report ((place + gsched_run_get_fraction (run)) / request->steps.len, request->report_data);
    }
  /* The run has the cancellable, and ends by it. */
  return gsched_event_wait (event, NULL, error);
}

static GschedBuffer *
run_stage (Slot *slot, const GschedRenderRequest *request, GschedStageWork *work, guint place, GError **error)
{
  g_autoptr (GschedRun) run = NULL;
  GschedBuffer *result;

  if (!gsched_filter_layout_init (&work->spec.layout, work->spec.def, work->spec.settings.layout, error))
    return NULL;
  if (has_result_of (slot, work, request->n_changes))
    return g_object_ref (slot->result);
  forget_result (slot);

  work->kind = request->kind;
  work->cancellable = request->cancellable;
  run = gsched_stage_submit (&slot->stage, work, error);
  if (run == NULL || (request->kind != GSCHED_RENDER_STREAM && !wait_for_run (request, run, place, error)))
    return NULL;
  result = gsched_run_get_output (run, GSCHED_STAGE_OUTPUT, error);
  if (result == NULL)
    return NULL;

  if (request->kind == GSCHED_RENDER_PREVIEW)
    {
      slot->picture = g_object_ref (work->spec.picture);
      slot->result = g_object_ref (result);
      slot->numbers = g_hash_table_ref (work->numbers);
      slot->settings = work->spec.settings;
      slot->n_changes = request->n_changes;
    }
  return g_object_ref (result);
}

static GschedBuffer *
resize (Slot *slot, const GschedRenderRequest *request, GschedBuffer *picture, const gint64 *sides, GError **error)
{
  const char *dtype = gsched_buffer_get_dtype (picture);
  gint64 channels = gsched_picture_get_channels (picture);
  g_autoptr (GHashTable) nothing = gsched_numbers_new ();
  g_autofree char *key = NULL;
  GschedStageWork work = {
    .spec = { .settings = GSCHED_DEFAULT_FILTER_SETTINGS, .picture = picture, .inputs = nothing },
    .numbers = nothing,
  };

  if (gsched_picture_get_length (picture, GSCHED_DOWN) == sides[GSCHED_DOWN] &&
      gsched_picture_get_length (picture, GSCHED_ACROSS) == sides[GSCHED_ACROSS])
    {
      forget_result (slot);
      return g_object_ref (picture);
    }

  key = g_strdup_printf ("%s %" G_GINT64_FORMAT " %" G_GINT64_FORMAT " %" G_GINT64_FORMAT, dtype, channels,
                         sides[GSCHED_DOWN], sides[GSCHED_ACROSS]);
  if (g_strcmp0 (key, slot->resize_key) != 0)
    {
      g_clear_pointer (&slot->resize, gsched_filter_def_unref);
      slot->resize = gsched_filter_def_new_resize (dtype, channels, sides[GSCHED_ACROSS], sides[GSCHED_DOWN]);
      g_free (slot->resize_key);
      slot->resize_key = g_steal_pointer (&key);
    }
  work.spec.def = slot->resize;
  return run_stage (slot, request, &work, GSCHED_NONE, error);
}

/* The chain */

/* Gives the step's further inputs, with its pictures at the size of @picture. */
static GHashTable *
fit_inputs (
    GschedRenderer *self, const GschedRenderRequest *request, guint place, GschedBuffer *picture, GError **error)
{
  g_autoptr (GHashTable) fitted = g_hash_table_new_full (g_str_hash, g_str_equal, NULL, g_object_unref);
  const GschedFilterStep *step = &request->steps.data[place];
  gsize rank;

  GSCHED_EACH (each, &step->def->graph->def->tensors)
    {
      char *name = (*each)->name;
      g_autofree char *slot_name = NULL;
      GschedBuffer *input;

      if (!gsched_filter_def_is_further_input (step->def, *each))
        continue;
      input = g_hash_table_lookup (step->inputs, name);
      if (input == NULL)
        return gsched_fail_null (error, INVALID, "The filter's input “%s” has not been set", name);

      slot_name = g_strdup_printf ("%u %s", place, name);
      if (!gsched_filter_def_is_further_picture (step->def, *each))
        input = g_object_ref (input);
      else if (check_picture (input, request->context, error))
        input = resize (get_slot (self, slot_name), request, input, gsched_buffer_get_shape (picture, &rank), error);
      else
        input = NULL;
      if (input == NULL)
        return NULL;
      g_hash_table_insert (fitted, name, input);
    }
  return g_steal_pointer (&fitted);
}

static GschedBuffer *
run_step (GschedRenderer *self, const GschedRenderRequest *request, guint place, GschedBuffer *picture, GError **error)
{
  const GschedFilterStep *step = &request->steps.data[place];
  g_autoptr (GHashTable) inputs = fit_inputs (self, request, place, picture, error);
  g_autofree char *slot_name = g_strdup_printf ("%u", place);
  gboolean is_last = place + 1 == request->steps.len;
  GschedStageWork work = {
    .spec = { .def = step->def, .settings = step->settings, .picture = picture, .inputs = inputs, .is_last = is_last },
    .numbers = step->numbers,
    .target = is_last ? request->target : NULL,
  };

  return inputs != NULL ? run_stage (get_slot (self, slot_name), request, &work, place, error) : NULL;
}

/* Sets @sides to the size that the picture is rendered at, and gives its scale. */
static double
fit_to_bound (const GschedRenderRequest *request, gint64 *sides)
{
  double scale = 1;

  for (guint side = 0; side < GSCHED_N_SIDES; side++)
    if (request->bound[side] > 0)
      scale = fmin (scale, (double) request->bound[side] / (double) gsched_picture_get_length (request->picture, side));
  for (guint side = 0; side < GSCHED_N_SIDES; side++)
    sides[side] = MAX (llround (scale * (double) gsched_picture_get_length (request->picture, side)), 1);
  return scale;
}

/* A plan keeps to its devices, and a result may lie on one. New plans use the devices that are left. */
static void
forget_failed_devices (GschedRenderer *self, GschedContext *context)
{
  const GschedDeviceList *devices = gsched_context_get_engine (context)->devices;
  guint n_failed = 0;

  for (guint index = 0; index < devices->count; index++)
    n_failed += devices->items[index]->failure != NULL;
  if (n_failed != self->n_failed_devices)
    g_hash_table_remove_all (self->slots);
  self->n_failed_devices = n_failed;
}

GschedBuffer *
gsched_renderer_run (GschedRenderer *self, const GschedRenderRequest *request, GError **error)
{
  gint64 sides[GSCHED_N_SIDES];
  GschedBuffer *picture;
  double scale;

  if (!check_picture (request->picture, request->context, error))
    return NULL;

  gsched_assert (request->steps.data != NULL);

  forget_failed_devices (self, request->context);
  scale = fit_to_bound (request, sides);
  GSCHED_EACH (step, &request->steps)
    if (g_hash_table_contains (step->numbers, GSCHED_PARAM_PREVIEW_SCALE))
      gsched_numbers_set (step->numbers, GSCHED_PARAM_PREVIEW_SCALE, gsched_number_from_double (scale));

  picture = resize (get_slot (self, ""), request, request->picture, sides, error);
  for (guint place = 0; picture != NULL && place < request->steps.len; place++)
    {
      g_autoptr (GschedBuffer) input = picture;

      picture = run_step (self, request, place, input, error);
    }
  return picture;
}
