/* Finds the image that a tensor is, from its dtype and its shape.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "base/gsched-image.h"

/* Drivers round an image's lengths up to tiles of at most this many texels a side, and align it to at most 64 KiB. */
#define ESTIMATED_TILE 128
#define ESTIMATED_ALIGNMENT (64 * GSCHED_KIB)

#define CUBE_FACES 6

G_STATIC_ASSERT (GSCHED_N_FORMATS <= 64);
G_STATIC_ASSERT (sizeof (GschedImageType) == 5 * sizeof (guint32));

const GschedFormatInfo *
gsched_format_get_info (GschedFormat format)
{
#define INFO(constant, glsl, element, count, kind, vulkan)                                                             \
  { .name = (glsl), .dtype = (element), .channels = (count), .texel = GSCHED_TEXEL_##kind },
  static const GschedFormatInfo infos[] = { GSCHED_FOR_EACH_FORMAT (INFO) };
#undef INFO

  gsched_assert (format < GSCHED_N_FORMATS);

  return &infos[format];
}

GschedFormat
gsched_format_find (const char *name)
{
  for (GschedFormat format = 0; format < GSCHED_N_FORMATS; format++)
    if (g_str_equal (gsched_format_get_info (format)->name, name))
      return format;
  return GSCHED_NO_FORMAT;
}

guint
gsched_format_get_texel_bytes (GschedFormat format)
{
  const GschedFormatInfo *info = gsched_format_get_info (format);

  return info->channels * gsched_dtype_size (gsched_dtype_lookup (info->dtype, NULL));
}

static gboolean
format_suits (GschedFormat format, const GschedDtype *dtype, gint64 channels)
{
  const GschedFormatInfo *info = gsched_format_get_info (format);

  return g_str_equal (info->dtype, dtype->name) && info->channels == (channels == 3 ? 4 : channels);
}

static gboolean
choose_format (GschedImageType *type,
               const GschedImageDeclaration *declaration,
               const GschedArrayType *tensor,
               gint64 channels,
               GError **error)
{
  static const char *const channel_counts[] = { [1] = "1 channel", [2] = "2 channels", [4] = "3 or 4 channels" };
  static const char *const needs[] = {
    [GSCHED_TEXEL_FLOAT] = "A float image takes f32, f16, or 8- or 16-bit integers",
    [GSCHED_TEXEL_INT] = "A signed image takes i8, i16 or i32",
    [GSCHED_TEXEL_UINT] = "An unsigned image takes u8, u16 or u32",
  };
  g_autofree char *given = NULL;
  const GschedFormatInfo *info;

  type->lacks_alpha = channels == 3;
  type->format = declaration->format;
  if (declaration->format != GSCHED_NO_FORMAT && format_suits (declaration->format, tensor->dtype, channels))
    return TRUE;

  for (GschedFormat format = 0; declaration->format == GSCHED_NO_FORMAT && format < GSCHED_FIRST_PACKED_FORMAT;
       format++)
    {
      type->format = format;
      if (gsched_format_get_info (format)->texel == declaration->texel &&
          format_suits (format, tensor->dtype, channels))
        return TRUE;
    }

  given = gsched_array_type_to_string (tensor);
  if (declaration->format == GSCHED_NO_FORMAT)
    return gsched_fail (error, INVALID, "%s, and %s was given", needs[declaration->texel], given);

  info = gsched_format_get_info (declaration->format);
  gsched_assert (info->channels < G_N_ELEMENTS (channel_counts) && channel_counts[info->channels] != NULL);
  return gsched_fail (error, INVALID, "The format %s takes %s with %s, and %s was given", info->name, info->dtype,
                      channel_counts[info->channels], given);
}

/* A cube has an axis for its faces, and an array of cubes one for all their faces together. */
static gboolean
has_layer_axis (const GschedImageDeclaration *declaration)
{
  return declaration->is_layered || declaration->is_cube;
}

static gboolean
fail_shape (const GschedImageDeclaration *declaration, const GschedArrayType *tensor, GError **error)
{
  static const char *const axes[] = { "width", "height, width", "depth, height, width" };
  g_autofree char *given = gsched_array_type_to_string (tensor);
  const char *lengths = axes[declaration->dimensions - 1];
  const char *layers = declaration->is_layered ? "layers, " : "";

  if (declaration->is_cube)
    {
      layers = declaration->is_layered ? "6 × cubes, " : "6, ";
      lengths = "side, side";
    }
  return gsched_fail (error, INVALID,
                      "The image takes the shape [%s%s, channels], with 1 to 4 channels, and %s was given", layers,
                      lengths, given);
}

static gboolean
is_cube_shape (const GschedImageDeclaration *declaration, const GschedImageType *type)
{
  if (type->width != type->height)
    return FALSE;
  return declaration->is_layered ? type->layers % CUBE_FACES == 0 : type->layers == CUBE_FACES;
}

gboolean
gsched_image_type_init (GschedImageType *type,
                        const GschedImageDeclaration *declaration,
                        const GschedArrayType *tensor,
                        GError **error)
{
  guint n_axes = declaration->dimensions + has_layer_axis (declaration);
  guint32 *lengths[] = { &type->width, &type->height, &type->depth };
  gint64 channels = tensor->rank > n_axes ? tensor->shape[n_axes] : 1;

  gsched_assert (declaration->dimensions >= 1 && declaration->dimensions <= 3);

  if (tensor->rank < n_axes || tensor->rank > n_axes + 1 || channels < 1 || channels > 4)
    return fail_shape (declaration, tensor, error);
  for (guint axis = 0; axis < n_axes; axis++)
    if (tensor->shape[axis] > G_MAXINT32)
      return gsched_fail (error, UNSUPPORTED, "No image is %" PRId64 " texels long", tensor->shape[axis]);

  /* A tensor's axes go from the outermost, and an image's from the width. */
  *type = (GschedImageType){ .width = 1, .height = 1, .depth = 1, .layers = 1, .dimensions = declaration->dimensions };
  for (guint axis = 0; axis < declaration->dimensions; axis++)
    *lengths[axis] = tensor->shape[n_axes - 1 - axis];
  if (has_layer_axis (declaration))
    type->layers = tensor->shape[0];

  if (declaration->is_cube && !is_cube_shape (declaration, type))
    return fail_shape (declaration, tensor, error);
  return choose_format (type, declaration, tensor, channels, error);
}

void
gsched_image_type_get_size (const GschedImageType *type, guint64 size[3])
{
  size[0] = type->width;
  size[1] = type->height;
  size[2] = type->depth;
  if (type->dimensions < 3)
    size[type->dimensions] = type->layers;
}

guint64
gsched_image_type_get_linear_bytes (const GschedImageType *type)
{
  guint64 texel_bytes = gsched_format_get_texel_bytes (type->format);

  if (type->lacks_alpha)
    texel_bytes = texel_bytes / 4 * 3;
  return texel_bytes * type->width * type->height * type->depth * type->layers;
}

/* A length below a tile takes a smaller tile, whose side is a power of two. */
static guint64
round_up_to_tile (guint32 length)
{
  if (length <= 1)
    return length;
  return gsched_align_up (length, MIN (ESTIMATED_TILE, (guint64) 1 << g_bit_storage (length - 1)));
}

GschedImageMemory
gsched_image_type_estimate_memory (const GschedImageType *type)
{
  guint64 n_texels = round_up_to_tile (type->width) * round_up_to_tile (type->height) * type->depth * type->layers;

  return (GschedImageMemory){
    .bytes = gsched_align_up (n_texels * gsched_format_get_texel_bytes (type->format), ESTIMATED_ALIGNMENT),
    .alignment = ESTIMATED_ALIGNMENT,
  };
}

char *
gsched_image_type_to_string (const GschedImageType *type)
{
  GString *text = g_string_new (gsched_format_get_info (type->format)->name);

  g_string_append_printf (text, " %u", type->width);
  if (type->dimensions > 1)
    g_string_append_printf (text, " × %u", type->height);
  if (type->dimensions > 2)
    g_string_append_printf (text, " × %u", type->depth);
  if (type->layers > 1)
    g_string_append_printf (text, ", %u layers", type->layers);
  return g_string_free (text, FALSE);
}
