/* A frame in YUV has chroma at half the size. That is enlarged by linear interpolation and shrunk by the matching
 * filter, each for the place that the caps give its samples.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "gsched-gst-formats.h"

#include "gsched-gst-planes.h"

#define N_CHANNELS 4
#define N_YUV 3
#define N_TAPS 5
/* With fewer rows, the second field has no chroma of its own. */
#define MIN_INTERLACED_HEIGHT 3

/* After a failure it keeps the error, and all that takes it gives NULL. So a caller checks once, at the end. */
typedef struct
{
  GschedGraph *graph;
  const GstVideoInfo *info;
  GError *error;
} Builder;

/* result[row] = the sum of factors[row][column] × given[column], and offsets[row]. Both sides are from 0 to 255. */
typedef struct
{
  double factors[N_YUV][N_YUV];
  double offsets[N_YUV];
} Matrix;

const char *
gsched_gst_get_plane_name (guint plane)
{
  static const char *const names[GST_VIDEO_MAX_PLANES] = { "plane0", "plane1", "plane2", "plane3" };

  return names[plane];
}

/* @b may be NULL. The attributes have a space between them. */
G_GNUC_PRINTF (5, 6)
static GschedTensor *
apply (Builder *self, const char *op, GschedTensor *a, GschedTensor *b, const char *attributes, ...)
{
  g_autofree char *text = NULL;
  g_auto (GStrv) list = NULL;
  va_list values;

  if (self->error != NULL)
    return NULL;

  va_start (values, attributes);
  text = attributes != NULL ? g_strdup_vprintf (attributes, values) : g_strdup ("");
  va_end (values);
  list = g_strsplit (text, " ", -1);
  return gsched_graph_apply (self->graph, op, (GschedTensor *[]){ a, b }, (a != NULL) + (b != NULL),
                             (const char *const *) list, &self->error);
}

static GschedTensor *
add_list (Builder *self, const char *dtype, const double *numbers, guint count)
{
  g_autoptr (GString) text = g_string_new (NULL);
  char digits[G_ASCII_DTOSTR_BUF_SIZE];

  for (guint i = 0; i < count; i++)
    g_string_append_printf (text, "%s%s", i > 0 ? "," : "", g_ascii_dtostr (digits, sizeof digits, numbers[i]));
  return apply (self, "Constant", NULL, NULL, "value=%s shape=%u dtype=%s", text->str, count, dtype);
}

static GschedTensor *
add_input (Builder *self, const char *name, const gint64 shape[3])
{
  g_autofree char *text =
      g_strdup_printf ("%" G_GINT64_FORMAT " %" G_GINT64_FORMAT " %" G_GINT64_FORMAT, shape[0], shape[1], shape[2]);
  g_auto (GStrv) lengths = g_strsplit (text, " ", -1);

  if (self->error != NULL)
    return NULL;
  return gsched_graph_add_input (self->graph, name, "u8", (const char *const *) lengths, &self->error);
}

/* Every @step-th element of an axis, from @first on. */
static GschedTensor *
slice (Builder *self, GschedTensor *x, guint axis, int first, int count, int step)
{
  return apply (self, "Slice", x, NULL, "axes=%u starts=%d ends=%d steps=%d", axis, first,
                first + (count - 1) * step + 1, step);
}

static GschedGraph *
finish (Builder *self, GschedTensor *result, GError **error)
{
  if (self->error == NULL && gsched_graph_expose (self->graph, "output", result, &self->error) != NULL)
    return self->graph;
  g_object_unref (self->graph);
  g_propagate_error (error, self->error);
  return NULL;
}

/* Colorimetry */

static void
find_matrices (const GstVideoInfo *info, Matrix *to_yuv, Matrix *to_rgb)
{
  int offsets[GST_VIDEO_MAX_COMPONENTS], scales[GST_VIDEO_MAX_COMPONENTS];
  double red, green, blue;

  if (!gst_video_color_matrix_get_Kr_Kb (info->colorimetry.matrix, &red, &blue))
    gst_video_color_matrix_get_Kr_Kb (GST_VIDEO_COLOR_MATRIX_BT601, &red, &blue);
  gst_video_color_range_offsets (info->colorimetry.range, info->finfo, offsets, scales);
  green = 1 - red - blue;

  /* First between RGB and Y from 0 to 1 with U and V from -½ to ½, and then with the range. */
  *to_yuv = (Matrix){ .factors = {
                          { red, green, blue },
                          { -red / (2 - 2 * blue), -green / (2 - 2 * blue), 0.5 },
                          { 0.5, -green / (2 - 2 * red), -blue / (2 - 2 * red) },
                      } };
  *to_rgb = (Matrix){ .factors = {
                          { 1, 0, 2 - 2 * red },
                          { 1, -blue * (2 - 2 * blue) / green, -red * (2 - 2 * red) / green },
                          { 1, 2 - 2 * blue, 0 },
                      } };
  for (guint yuv = 0; yuv < N_YUV; yuv++)
    {
      to_yuv->offsets[yuv] = offsets[yuv];
      for (guint rgb = 0; rgb < N_YUV; rgb++)
        {
          to_yuv->factors[yuv][rgb] *= scales[yuv] / 255.0;
          to_rgb->factors[rgb][yuv] *= 255.0 / scales[yuv];
          to_rgb->offsets[rgb] -= to_rgb->factors[rgb][yuv] * offsets[yuv];
        }
    }
}

/* Gives u8 with @count of the matrix's rows, from @first on, as its channels. One past the last row is opaque alpha.
 * @given has three tensors of one channel. */
static GschedTensor *
multiply (Builder *self, const Matrix *matrix, GschedTensor **given, guint first, guint count)
{
  double numbers[N_CHANNELS];
  GschedTensor *sum;

  /* A cast rounds down, and saturates. */
  for (guint row = first; row < first + count; row++)
    numbers[row - first] = row < N_YUV ? matrix->offsets[row] + 0.5 : G_MAXUINT8;
  sum = add_list (self, "f32", numbers, count);

  for (guint column = 0; column < N_YUV; column++)
    {
      for (guint row = first; row < first + count; row++)
        numbers[row - first] = row < N_YUV ? matrix->factors[row][column] : 0;
      sum = apply (self, "Add", sum, apply (self, "Mul", given[column], add_list (self, "f32", numbers, count), NULL),
                   NULL);
    }
  return apply (self, "Cast", sum, NULL, "to=u8");
}

/* Whether a chroma sample lies on the first of its two pixels along that axis, and not between them. */
static gboolean
is_cosited (const GstVideoInfo *info, guint axis)
{
  return (info->chroma_site & (axis == 0 ? GST_VIDEO_CHROMA_SITE_V_COSITED : GST_VIDEO_CHROMA_SITE_H_COSITED)) != 0;
}

/* In an interlaced frame the rows of chroma belong to the two fields in turn, as those of brightness do. */
static gboolean
has_fields (const GstVideoInfo *info)
{
  return info->interlace_mode == GST_VIDEO_INTERLACE_MODE_INTERLEAVED && info->height >= MIN_INTERLACED_HEIGHT;
}

/* Lays the fields side by side, so that work down the columns keeps them apart. */
static GschedTensor *
split_fields (Builder *self, GschedTensor *x, int height, int width)
{
  if (!has_fields (self->info))
    return x;
  x = apply (self, "Pad", x, NULL, "axes=0 pads=0,%d mode=reflect", height % 2);
  return apply (self, "Reshape", x, NULL, "shape=-1,%d,0", 2 * width);
}

/* Gives the first @height rows. */
static GschedTensor *
join_fields (Builder *self, GschedTensor *x, int height, int width)
{
  if (has_fields (self->info))
    x = apply (self, "Reshape", x, NULL, "shape=-1,%d,0", width);
  return slice (self, x, 0, 0, height, 1);
}

/* Into RGBA */

static GschedTensor *
add_plane (Builder *self, guint plane)
{
  gint64 shape[3];

  gsched_gst_get_plane_shape (self->info, plane, shape);
  return add_input (self, gsched_gst_get_plane_name (plane), shape);
}

static GschedTensor *
unpack_rgb (Builder *self)
{
  const GstVideoInfo *info = self->info;
  gboolean has_alpha = GST_VIDEO_INFO_HAS_ALPHA (info);
  double places[N_CHANNELS] = { 0 };
  GschedTensor *picture;

  for (guint channel = 0; channel < GST_VIDEO_INFO_N_COMPONENTS (info); channel++)
    places[channel] = GST_VIDEO_INFO_COMP_POFFSET (info, channel);
  picture = apply (self, "Gather", add_plane (self, 0), add_list (self, "i32", places, N_CHANNELS), "axis=2");
  if (has_alpha)
    return picture;
  return apply (self, "Max", picture, add_list (self, "u8", (double[]){ 0, 0, 0, G_MAXUINT8 }, N_CHANNELS), NULL);
}

static GschedTensor *
enlarge (Builder *self, GschedTensor *x, guint axis)
{
  return apply (self, "Resize", x, NULL, "axes=%u scales=2 mode=linear coordinate_transformation_mode=%s", axis,
                is_cosited (self->info, axis) ? "asymmetric" : "half_pixel");
}

static GschedTensor *
enlarge_chroma (Builder *self, GschedTensor *chroma)
{
  const GstVideoInfo *info = self->info;
  int width = GST_VIDEO_INFO_COMP_WIDTH (info, 1);

  chroma = split_fields (self, chroma, GST_VIDEO_INFO_COMP_HEIGHT (info, 1), width);
  chroma = join_fields (self, enlarge (self, chroma, 0), info->height, width);
  return slice (self, enlarge (self, chroma, 1), 1, 0, info->width, 1);
}

static GschedTensor *
unpack_yuv (Builder *self)
{
  GschedTensor *planes[GST_VIDEO_MAX_PLANES] = { NULL }, *yuv[N_YUV];
  Matrix to_yuv, to_rgb;

  for (guint plane = 0; plane < GST_VIDEO_INFO_N_PLANES (self->info); plane++)
    {
      planes[plane] = apply (self, "Cast", add_plane (self, plane), NULL, "to=f32");
      if (plane > 0)
        planes[plane] = enlarge_chroma (self, planes[plane]);
    }
  for (guint i = 0; i < N_YUV; i++)
    yuv[i] = slice (self, planes[GST_VIDEO_INFO_COMP_PLANE (self->info, i)], 2,
                    (int) GST_VIDEO_INFO_COMP_POFFSET (self->info, i), 1, 1);

  find_matrices (self->info, &to_yuv, &to_rgb);
  return multiply (self, &to_rgb, yuv, 0, N_CHANNELS);
}

GschedGraph *
gsched_gst_make_unpacking (const GstVideoInfo *info, GError **error)
{
  Builder self = { .graph = gsched_graph_new (), .info = info };
  GschedTensor *picture = GST_VIDEO_INFO_IS_YUV (info) ? unpack_yuv (&self) : unpack_rgb (&self);

  return finish (&self, picture, error);
}

/* Out of RGBA */

/* GStreamer gives both fields as many rows of chroma, and reads the last pixels' from there. */
static int
count_rows (const GstVideoInfo *info, guint plane)
{
  if (plane == 0)
    return info->height;
  if (has_fields (info))
    return GST_ROUND_UP_2 (GST_VIDEO_INFO_COMP_HEIGHT (info, 1));
  return GST_VIDEO_INFO_COMP_HEIGHT (info, 1);
}

/* Gives the plane's bytes, with the padding after each row and up to the next plane. */
static GschedTensor *
lay_out_plane (Builder *self, GschedTensor *pixels, guint plane)
{
  const GstVideoInfo *info = self->info;
  gsize end = plane + 1 < GST_VIDEO_INFO_N_PLANES (info) ? info->offset[plane + 1] : info->size;
  gint64 shape[3];
  GschedTensor *rows;

  gsched_gst_get_plane_shape (info, plane, shape);
  rows = apply (self, "Flatten", pixels, NULL, "axis=1");
  rows = apply (self, "Pad", rows, NULL, "pads=0,0,%" G_GINT64_FORMAT ",%" G_GINT64_FORMAT,
                (gint64) (end - info->offset[plane]) / info->stride[plane] - count_rows (info, plane),
                info->stride[plane] - shape[1] * shape[2]);
  return apply (self, "Reshape", rows, NULL, "shape=-1");
}

static GschedTensor *
pack_rgb (Builder *self, GschedTensor *picture)
{
  /* A byte that has no channel gets alpha. */
  double channels[N_CHANNELS] = { 3, 3, 3, 3 };

  for (guint channel = 0; channel < GST_VIDEO_INFO_N_COMPONENTS (self->info); channel++)
    channels[GST_VIDEO_INFO_COMP_POFFSET (self->info, channel)] = channel;
  picture = apply (self, "Gather", picture,
                   add_list (self, "i32", channels, GST_VIDEO_INFO_COMP_PSTRIDE (self->info, 0)), "axis=2");
  return lay_out_plane (self, picture, 0);
}

/* These filters undo linear interpolation, so chroma that a shader leaves alone is not blurred. They are the duals of
 * the spline wavelets. The third tap lies on the first pixel of a sample's two. */
static GschedTensor *
halve (Builder *self, GschedTensor *x, guint axis, int length)
{
  static const double on_a_pixel[N_TAPS] = { -0.125, 0.25, 0.75, 0.25, -0.125 };
  static const double between_pixels[N_TAPS] = { 0, -0.25, 0.75, 0.75, -0.25 };
  const double *taps = is_cosited (self->info, axis) ? on_a_pixel : between_pixels;
  GschedTensor *padded = apply (self, "Pad", x, NULL, "axes=%u pads=2,2 mode=edge", axis);
  int count = (length + 1) / 2;
  GschedTensor *sum = NULL;

  for (int tap = taps[0] == 0 ? 1 : 0; tap < N_TAPS; tap++)
    {
      GschedTensor *term =
          apply (self, "Mul", slice (self, padded, axis, tap, count, 2), add_list (self, "f32", &taps[tap], 1), NULL);

      sum = sum != NULL ? apply (self, "Add", sum, term, NULL) : term;
    }
  return sum;
}

static GschedTensor *
shrink_to_chroma (Builder *self, GschedTensor *picture)
{
  const GstVideoInfo *info = self->info;
  int n_rows = has_fields (info) ? (info->height + 1) / 2 : info->height;

  picture = split_fields (self, picture, info->height, info->width);
  picture = join_fields (self, halve (self, picture, 0, n_rows), count_rows (info, 1), info->width);
  return halve (self, picture, 1, info->width);
}

static GschedTensor *
pack_yuv (Builder *self, GschedTensor *picture)
{
  guint n_planes = GST_VIDEO_INFO_N_PLANES (self->info);
  GschedTensor *whole = apply (self, "Cast", picture, NULL, "to=f32");
  GschedTensor *half = shrink_to_chroma (self, whole);
  GschedTensor *planes[GST_VIDEO_MAX_PLANES];
  Matrix to_yuv, to_rgb;

  find_matrices (self->info, &to_yuv, &to_rgb);
  for (guint plane = 0; plane < n_planes; plane++)
    {
      GschedTensor *rgb[N_YUV];
      gint64 shape[3];

      for (int channel = 0; channel < N_YUV; channel++)
        rgb[channel] = slice (self, plane == 0 ? whole : half, 2, channel, 1, 1);
      gsched_gst_get_plane_shape (self->info, plane, shape);
      planes[plane] = lay_out_plane (self, multiply (self, &to_yuv, rgb, plane, (guint) shape[2]), plane);
    }

  if (self->error != NULL)
    return NULL;
  return gsched_graph_apply (self->graph, "Concat", planes, n_planes, (const char *[]){ "axis=0", NULL }, &self->error);
}

GschedGraph *
gsched_gst_make_packing (const GstVideoInfo *info, GError **error)
{
  Builder self = { .graph = gsched_graph_new (), .info = info };
  GschedTensor *picture = add_input (&self, "input", (gint64[]){ info->height, info->width, N_CHANNELS });
  GschedTensor *frame = GST_VIDEO_INFO_IS_YUV (info) ? pack_yuv (&self, picture) : pack_rgb (&self, picture);

  return finish (&self, frame, error);
}
