/* Converts the pictures to what the filter's tensors are, adds the filter, and converts its result back.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "filter/gsched-stage-graph.h"

#include "filter/gsched-picture-ops.h"
#include "graph/gsched-nesting.h"

typedef struct
{
  GschedPictureBuilder builder;
  const GschedStageSpec *spec;
  char *sides[GSCHED_N_SIDES];        /* the expressions for the picture's lengths */
  char *padded_sides[GSCHED_N_SIDES]; /* as the filter gets it */
  GPtrArray *ports;                   /* names of the filter's tensors, and then NULL */
  GPtrArray *connections;             /* a GschedTensorDef for each */
} Assembly;

const char *
gsched_get_side_name (guint side)
{
  return side == GSCHED_DOWN ? "h" : "w";
}

gint64
gsched_picture_get_length (GschedBuffer *picture, guint side)
{
  gsize rank;

  return gsched_buffer_get_shape (picture, &rank)[side];
}

/* A grey picture need not. */
static gboolean
has_channel_axis (GschedBuffer *picture)
{
  gsize rank;

  gsched_buffer_get_shape (picture, &rank);
  return rank > GSCHED_N_SIDES;
}

gint64
gsched_picture_get_channels (GschedBuffer *picture)
{
  return has_channel_axis (picture) ? gsched_picture_get_length (picture, GSCHED_N_SIDES) : 1;
}

/* Whether that side of the picture is padded, since it is shorter than the filter's fixed size. It is then a number,
 * and no dimension. */
static gboolean
is_padded (const GschedStageSpec *spec, guint side)
{
  return gsched_picture_get_length (spec->picture, side) < spec->layout.in.fixed[side];
}

static void
describe_picture (GString *text, GschedBuffer *picture)
{
  g_string_append_printf (text, " %s", gsched_buffer_get_dtype (picture));
  if (has_channel_axis (picture))
    g_string_append_printf (text, "×%" G_GINT64_FORMAT, gsched_picture_get_channels (picture));
}

char *
gsched_stage_spec_describe (const GschedStageSpec *spec)
{
  const GschedFilterSettings *settings = &spec->settings;
  GString *text = g_string_new (NULL);

  g_string_printf (text, "%d %d %d %a %a", spec->is_last, settings->layout, settings->is_bgr, settings->minimum,
                   settings->maximum);
  describe_picture (text, spec->picture);
  GSCHED_EACH (tensor, &spec->def->graph->def->tensors)
    if (gsched_filter_def_is_further_picture (spec->def, *tensor))
      describe_picture (text, g_hash_table_lookup (spec->inputs, (*tensor)->name));
  for (guint side = 0; side < GSCHED_N_SIDES; side++)
    if (is_padded (spec, side))
      g_string_append_printf (text, " %u=%" G_GINT64_FORMAT, side, gsched_picture_get_length (spec->picture, side));
  return g_string_free (text, FALSE);
}

/* Layouts */

static gboolean
is_planar (const GschedPictureLayout *layout)
{
  return layout->channel_axis < layout->axes[GSCHED_DOWN];
}

/* The shape of the filter's tensor for a picture with those sides. */
static GStrv
make_shape (const GschedPictureLayout *layout, char *const *sides)
{
  guint rank = layout->tensor->shape.len;
  GStrv shape = g_new0 (char *, rank + 1);

  for (guint side = 0; side < GSCHED_N_SIDES; side++)
    shape[layout->axes[side]] = g_strdup (sides[side]);
  for (guint axis = 0; axis < rank; axis++)
    if (shape[axis] == NULL)
      shape[axis] = g_strdup_printf ("%u", axis == layout->channel_axis ? layout->channels : 1);
  return shape;
}

static GschedTensor *
lay_out (GschedPictureBuilder *builder, GschedTensor *picture, const GschedPictureLayout *layout)
{
  guint rank = layout->tensor->shape.len;

  if (rank == 2)
    return gsched_picture_apply (builder, "Squeeze", picture, NULL, "axes=2");
  if (is_planar (layout))
    picture = gsched_picture_apply (builder, "Transpose", picture, NULL, "perm=2,0,1");
  return rank == 4 ? gsched_picture_apply (builder, "Unsqueeze", picture, NULL, "axes=0") : picture;
}

static GschedTensor *
undo_layout (GschedPictureBuilder *builder, GschedTensor *tensor, const GschedPictureLayout *layout)
{
  guint rank = layout->tensor->shape.len;

  if (rank == 2)
    return gsched_picture_apply (builder, "Unsqueeze", tensor, NULL, "axes=2");
  if (rank == 4)
    tensor = gsched_picture_apply (builder, "Squeeze", tensor, NULL, "axes=0");
  return is_planar (layout) ? gsched_picture_apply (builder, "Transpose", tensor, NULL, "perm=1,2,0") : tensor;
}

/* Into the filter */

static gboolean
has_stated_range (const Assembly *self, const GschedPictureLayout *layout)
{
  return self->spec->def->is_model && layout->tensor->dtype->kind == GSCHED_NUMBER_FLOAT;
}

static GschedTensor *
add_picture_input (Assembly *self, const char *name, GschedBuffer *buffer)
{
  g_autofree char *channels = g_strdup_printf ("%" G_GINT64_FORMAT, gsched_picture_get_channels (buffer));
  const char *shape[] = { self->sides[GSCHED_DOWN], self->sides[GSCHED_ACROSS], NULL, NULL };
  GschedTensor *input;

  if (self->builder.error != NULL)
    return NULL;
  if (has_channel_axis (buffer))
    shape[GSCHED_N_SIDES] = channels;
  input =
      gsched_graph_add_input (self->builder.graph, name, gsched_buffer_get_dtype (buffer), shape, &self->builder.error);
  if (has_channel_axis (buffer))
    return input;
  return gsched_picture_apply (&self->builder, "Unsqueeze", input, NULL, "axes=2");
}

static void
connect_port (Assembly *self, const GschedPictureLayout *layout, GschedTensor *tensor)
{
  g_ptr_array_add (self->ports, layout->tensor->name);
  g_ptr_array_add (self->connections, gsched_tensor_get_def (tensor));
}

static void
connect_picture (Assembly *self, GschedTensor *picture, const GschedPictureLayout *layout)
{
  const GschedFilterSettings *settings = &self->spec->settings;
  GschedPictureBuilder *builder = &self->builder;

  if (has_stated_range (self, layout))
    {
      picture = gsched_picture_convert (builder, picture, "f32", layout->channels);
      picture = gsched_picture_scale (builder, picture, settings->maximum - settings->minimum, settings->minimum);
    }
  picture = gsched_picture_convert (builder, picture, layout->tensor->dtype->name, layout->channels);
  if (self->spec->def->is_model && settings->is_bgr)
    picture = gsched_picture_swap_colours (builder, picture);

  for (guint side = 0; side < GSCHED_N_SIDES; side++)
    if (is_padded (self->spec, side))
      picture = gsched_picture_apply (builder, "Pad", picture, NULL, "pads=0,%s-%s;axes=%u;mode=edge",
                                      self->padded_sides[side], self->sides[side], side);
  connect_port (self, layout, lay_out (builder, picture, layout));
}

static void
connect_further_pictures (Assembly *self)
{
  GSCHED_EACH (each, &self->spec->def->graph->def->tensors)
    {
      const GschedTensorDef *tensor = *each;
      g_autofree char *name = NULL;
      GschedPictureLayout layout;

      if (self->builder.error != NULL || !gsched_filter_def_is_further_picture (self->spec->def, tensor))
        continue;
      name = g_strconcat (GSCHED_STAGE_PICTURE_PREFIX, tensor->name, NULL);
      if (gsched_picture_layout_init (&layout, tensor, FALSE, GSCHED_MODEL_LAYOUT_AUTO, &self->builder.error))
        connect_picture (self, add_picture_input (self, name, g_hash_table_lookup (self->spec->inputs, tensor->name)),
                         &layout);
    }
}

/* Out of the filter */

static char *
describe_result_side (const Assembly *self, guint side, char *const *picture_sides)
{
  return gsched_filter_layout_describe_side (&self->spec->layout, side, (const char *const *) picture_sides,
                                             GSCHED_STAGE_PREFIX);
}

/* Whether the filter was not given the picture's alpha, and gives none. */
static gboolean
loses_alpha (const GschedStageSpec *spec)
{
  return gsched_picture_get_channels (spec->picture) % 2 == 0 && spec->layout.in.channels % 2 == 1 &&
         spec->layout.out.channels % 2 == 1;
}

static gboolean
loses_colour (const GschedStageSpec *spec)
{
  return spec->def->is_model && gsched_picture_get_channels (spec->picture) >= 3 && spec->layout.in.channels == 1 &&
         spec->layout.out.channels == 1;
}

/* What the filter has not seen comes from a plain enlargement of its input. Gives RGBA in f32. */
static GschedTensor *
restore_channels (Assembly *self, GschedTensor *result, GschedTensor *input)
{
  g_autofree char *height = describe_result_side (self, GSCHED_DOWN, self->sides);
  g_autofree char *width = describe_result_side (self, GSCHED_ACROSS, self->sides);
  GschedPictureBuilder *builder = &self->builder;
  GschedTensor *plain = gsched_picture_convert (builder, input, "f32", 4);

  plain = gsched_picture_apply (builder, "Resize", plain, NULL, "sizes=%s,%s,4;mode=linear", height, width);
  if (loses_colour (self->spec))
    {
      GschedTensor *brightness = gsched_picture_convert (builder, result, "f32", 1);
      GschedTensor *change =
          gsched_picture_apply (builder, "Sub", brightness, gsched_picture_convert (builder, plain, "f32", 1), NULL);

      result = gsched_picture_apply (builder, "Add", gsched_picture_convert (builder, plain, "f32", 3), change, NULL);
    }
  result = gsched_picture_convert (builder, result, "f32", 3);
  return gsched_picture_apply (builder, "Concat", result, gsched_picture_get_alpha (builder, plain), "axis=2");
}

static GschedTensor *
convert_result (Assembly *self, GschedTensor *result, GschedTensor *input)
{
  const GschedStageSpec *spec = self->spec;
  const GschedPictureLayout *layout = &spec->layout.out;
  GschedPictureBuilder *builder = &self->builder;
  double span = spec->settings.maximum - spec->settings.minimum;

  result = undo_layout (builder, result, layout);
  for (guint side = 0; side < GSCHED_N_SIDES; side++)
    if (is_padded (spec, side))
      {
        g_autofree char *length = describe_result_side (self, side, self->sides);

        result = gsched_picture_apply (builder, "Slice", result, NULL, "starts=0;ends=%s;axes=%u", length, side);
      }

  if (spec->def->is_model && spec->settings.is_bgr)
    result = gsched_picture_swap_colours (builder, result);
  if (has_stated_range (self, layout))
    result = gsched_picture_scale (builder, gsched_picture_convert (builder, result, "f32", layout->channels), 1 / span,
                                   -spec->settings.minimum / span);
  if (loses_alpha (spec) || loses_colour (spec))
    result = restore_channels (self, result, input);
  return spec->is_last ? gsched_picture_convert (builder, result, "u8", 4) : result;
}

/* Whether the filter's own result can be the output. */
static gboolean
needs_no_conversion (const GschedStageSpec *spec)
{
  const GschedPictureLayout *layout = &spec->layout.out;
  gboolean is_rgba8 = layout->channels == 4 && g_str_equal (layout->tensor->dtype->name, "u8");

  if (spec->def->is_model || layout->tensor->shape.len != 3 || loses_alpha (spec))
    return FALSE;
  if (is_padded (spec, GSCHED_DOWN) || is_padded (spec, GSCHED_ACROSS))
    return FALSE;
  return is_rgba8 || !spec->is_last;
}

static GschedTensor *
add_result (Assembly *self, GError **error)
{
  const GschedPictureLayout *layout = &self->spec->layout.out;
  g_autofree char *height = describe_result_side (self, GSCHED_DOWN, self->padded_sides);
  g_autofree char *width = describe_result_side (self, GSCHED_ACROSS, self->padded_sides);
  g_auto (GStrv) shape = make_shape (layout, (char *[]){ height, width });
  const char *dtype = layout->tensor->dtype->name;

  if (needs_no_conversion (self->spec))
    return gsched_graph_add_output (self->builder.graph, GSCHED_STAGE_OUTPUT, dtype, (const char *const *) shape,
                                    error);
  return gsched_graph_add_temporary (self->builder.graph, NULL, dtype, (const char *const *) shape, error);
}

/* The whole */

/* It is a float if the filter's is, so that the filter's divisions do not round. */
static gboolean
add_place_parameter (const Assembly *self, guint side, const char *suffix, const char *expression, GError **error)
{
  g_autofree char *name = g_strconcat (gsched_get_side_name (side), suffix, NULL);
  gboolean is_float = gsched_graph_def_has_float_param (self->spec->def->graph->def, name);
  g_auto (GValue) value = G_VALUE_INIT;

  g_value_take_string (g_value_init (&value, G_TYPE_STRING), g_strconcat (is_float ? "1.0 * " : "", expression, NULL));
  return gsched_graph_add_param (self->builder.graph, name, &value, error);
}

/* A tiled plan sets these for the graph that it is given, and the filter shares them. */
static gboolean
add_place_parameters (const Assembly *self, GError **error)
{
  for (guint side = 0; side < GSCHED_N_SIDES; side++)
    if (!add_place_parameter (self, side, "_origin", "0", error) ||
        !add_place_parameter (self, side, "_total", self->sides[side], error))
      return FALSE;
  return TRUE;
}

static gboolean
add_filter (const Assembly *self, GError **error)
{
  return gsched_graph_def_nest (self->builder.graph->def, "filter", self->spec->def->graph->def,
                                (const char *const *) self->ports->pdata, (GschedTensorDef **) self->connections->pdata,
                                self->connections->len, (const char *[]){ GSCHED_PLACE_PARAMS, NULL }, error);
}

static gboolean
assemble (Assembly *self, GError **error)
{
  GschedGraph *graph = self->builder.graph;
  GschedTensor *input = add_picture_input (self, GSCHED_STAGE_INPUT, self->spec->picture);
  GschedTensor *result;

  connect_picture (self, input, &self->spec->layout.in);
  connect_further_pictures (self);
  if (!gsched_propagate_copy (error, self->builder.error) || !add_place_parameters (self, error))
    return FALSE;

  result = add_result (self, error);
  if (result == NULL)
    return FALSE;
  connect_port (self, &self->spec->layout.out, result);
  if (!add_filter (self, error))
    return FALSE;
  if (needs_no_conversion (self->spec))
    return TRUE;

  result = convert_result (self, result, input);
  return gsched_propagate_copy (error, self->builder.error) &&
         gsched_graph_expose (graph, GSCHED_STAGE_OUTPUT, result, error) != NULL;
}

GschedGraph *
gsched_stage_graph_new (const GschedStageSpec *spec, GError **error)
{
  g_autoptr (GschedGraph) graph = gsched_graph_new ();
  g_autoptr (GPtrArray) ports = g_ptr_array_new_null_terminated (1, NULL, TRUE);
  g_autoptr (GPtrArray) connections = g_ptr_array_new ();
  Assembly self = { .builder.graph = graph, .spec = spec, .ports = ports, .connections = connections };
  gboolean is_whole;

  if (spec->def->is_model && spec->settings.minimum >= spec->settings.maximum)
    return gsched_fail_null (error, INVALID, "A model's minimum must be below its maximum, and they are %g and %g",
                             spec->settings.minimum, spec->settings.maximum);

  for (guint side = 0; side < GSCHED_N_SIDES; side++)
    if (is_padded (spec, side))
      {
        self.sides[side] = g_strdup_printf ("%" G_GINT64_FORMAT, gsched_picture_get_length (spec->picture, side));
        self.padded_sides[side] = g_strdup_printf ("%" G_GINT64_FORMAT, spec->layout.in.fixed[side]);
      }
    else
      {
        self.sides[side] = g_strdup (gsched_get_side_name (side));
        self.padded_sides[side] = g_strdup (gsched_get_side_name (side));
      }

  is_whole = assemble (&self, error);

  for (guint side = 0; side < GSCHED_N_SIDES; side++)
    {
      g_free (self.sides[side]);
      g_free (self.padded_sides[side]);
    }
  g_clear_error (&self.builder.error);
  return is_whole ? g_steal_pointer (&graph) : NULL;
}
