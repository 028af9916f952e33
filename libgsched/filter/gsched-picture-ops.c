/* A conversion is a chain of operators in f32, which fuse into one kernel.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "filter/gsched-picture-ops.h"

#include "api/gsched-graph-private.h"

/* Of red, green and blue in ITU-R BT.601, on which models of brightness alone are trained. */
#define LUMA_WEIGHTS "0.299,0.587,0.114,0"

GschedTensor *
gsched_picture_apply (
    GschedPictureBuilder *builder, const char *op, GschedTensor *a, GschedTensor *b, const char *attributes, ...)
{
  g_autofree char *text = NULL;
  g_auto (GStrv) list = NULL;
  va_list values;

  if (builder->error != NULL)
    return NULL;

  va_start (values, attributes);
  text = attributes != NULL ? g_strdup_vprintf (attributes, values) : g_strdup ("");
  va_end (values);
  list = g_strsplit (text, ";", -1);
  return gsched_graph_apply (builder->graph, op, (GschedTensor *[]){ a, b }, (a != NULL) + (b != NULL),
                             (const char *const *) list, &builder->error);
}

gboolean
gsched_is_picture_dtype (const char *name)
{
  return g_strv_contains ((const char *[]){ "u8", "u16", "f16", "f32", NULL }, name);
}

static guint
count_channels (GschedTensor *picture)
{
  return picture != NULL ? (guint) gsched_tensor_get_def (picture)->shape.data[2].number.i : 0;
}

static GschedTensor *
add_number (GschedPictureBuilder *builder, double number)
{
  g_autofree char *text = gsched_number_to_string (gsched_number_from_double (number));

  return gsched_picture_apply (builder, "Constant", NULL, NULL, "value=%s", text);
}

GschedTensor *
gsched_picture_scale (GschedPictureBuilder *builder, GschedTensor *picture, double factor, double offset)
{
  if (factor != 1)
    picture = gsched_picture_apply (builder, "Mul", picture, add_number (builder, factor), NULL);
  if (offset != 0)
    picture = gsched_picture_apply (builder, "Add", picture, add_number (builder, offset), NULL);
  return picture;
}

static GschedTensor *
pick_channels (GschedPictureBuilder *builder, GschedTensor *picture, const char *channels, guint count)
{
  GschedTensor *indices =
      gsched_picture_apply (builder, "Constant", NULL, NULL, "value=%s;shape=%u;dtype=i32", channels, count);

  return gsched_picture_apply (builder, "Gather", picture, indices, "axis=2");
}

GschedTensor *
gsched_picture_get_alpha (GschedPictureBuilder *builder, GschedTensor *rgba)
{
  return gsched_picture_apply (builder, "Slice", rgba, NULL, "starts=3;ends=4;axes=2");
}

GschedTensor *
gsched_picture_swap_colours (GschedPictureBuilder *builder, GschedTensor *picture)
{
  guint channels = count_channels (picture);

  if (channels < 3)
    return picture;
  return pick_channels (builder, picture, channels == 3 ? "2,1,0" : "2,1,0,3", channels);
}

static GschedTensor *
make_rgba (GschedPictureBuilder *builder, GschedTensor *picture)
{
  guint channels = count_channels (picture);

  if (channels == 1 || channels == 3)
    picture = gsched_picture_apply (builder, "Pad", picture, NULL, "pads=0,1;axes=2;value=1");
  if (channels <= 2)
    picture = pick_channels (builder, picture, "0,0,0,1", 4);
  return picture;
}

static GschedTensor *
set_channels (GschedPictureBuilder *builder, GschedTensor *picture, guint channels)
{
  GschedTensor *rgba, *weights, *grey;

  if (count_channels (picture) == channels)
    return picture;

  rgba = make_rgba (builder, picture);
  if (channels == 4)
    return rgba;
  if (channels == 3)
    return gsched_picture_apply (builder, "Slice", rgba, NULL, "starts=0;ends=3;axes=2");

  weights = gsched_picture_apply (builder, "Constant", NULL, NULL, "value=" LUMA_WEIGHTS ";shape=4");
  grey = gsched_picture_apply (builder, "Mul", rgba, weights, NULL);
  grey = gsched_picture_apply (builder, "ReduceSum", grey, NULL, "axes=2");
  if (channels == 1)
    return grey;
  return gsched_picture_apply (builder, "Concat", grey, gsched_picture_get_alpha (builder, rgba), "axis=2");
}

/* The value of white. */
static double
get_white (const char *dtype)
{
  if (g_str_equal (dtype, "u8"))
    return G_MAXUINT8;
  return g_str_equal (dtype, "u16") ? G_MAXUINT16 : 1;
}

GschedTensor *
gsched_picture_convert (GschedPictureBuilder *builder, GschedTensor *picture, const char *dtype, guint channels)
{
  const char *own_dtype;

  if (builder->error != NULL)
    return NULL;
  own_dtype = gsched_tensor_get_dtype (picture);
  if (g_str_equal (own_dtype, dtype) && count_channels (picture) == channels)
    return picture;

  picture = gsched_picture_apply (builder, "Cast", picture, NULL, "to=f32");
  picture = gsched_picture_scale (builder, picture, 1 / get_white (own_dtype), 0);
  picture = set_channels (builder, picture, channels);

  /* A cast to an integer rounds towards zero, saturates, and makes 0 of NaN. */
  if (get_white (dtype) > 1)
    picture = gsched_picture_scale (builder, picture, get_white (dtype), 0.5);
  return gsched_picture_apply (builder, "Cast", picture, NULL, "to=%s", dtype);
}
