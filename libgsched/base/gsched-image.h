/* Images. A tensor is the only kind of data, and being an image is a layout that one of its copies may have.
 *
 *   linear   the tensor's elements in order, as a buffer holds them
 *   image    the same values in a GPU's own tiled layout, which only that GPU's commands can read and write
 *
 * A GschedImageType says which image a tensor becomes. It is plain data with no padding, so it is compared and hashed
 * as bytes, and it needs no Vulkan header.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "base/gsched-dtype.h"

/* A tensor that is an image, or whose address is taken, starts at a multiple of this. */
#define GSCHED_TEXEL_ALIGNMENT 16

/* What a shader gets when it loads a texel. */
typedef enum
{
  GSCHED_TEXEL_FLOAT, /* floats, and integers that are normalised */
  GSCHED_TEXEL_INT,
  GSCHED_TEXEL_UINT,
} GschedTexelKind;

/* The formats, as X (constant, name in GLSL, the tensor's dtype, its channels, GschedTexelKind, name in Vulkan). Where
 * two suit a tensor, the earlier is the one for a shader that names no format. */
/* clang-format off */
#define GSCHED_FOR_EACH_FORMAT(X) \
  X (R8, "r8", "u8", 1, FLOAT, R8_UNORM) \
  X (RG8, "rg8", "u8", 2, FLOAT, R8G8_UNORM) \
  X (RGBA8, "rgba8", "u8", 4, FLOAT, R8G8B8A8_UNORM) \
  X (R8_SNORM, "r8_snorm", "i8", 1, FLOAT, R8_SNORM) \
  X (RG8_SNORM, "rg8_snorm", "i8", 2, FLOAT, R8G8_SNORM) \
  X (RGBA8_SNORM, "rgba8_snorm", "i8", 4, FLOAT, R8G8B8A8_SNORM) \
  X (R8UI, "r8ui", "u8", 1, UINT, R8_UINT) \
  X (RG8UI, "rg8ui", "u8", 2, UINT, R8G8_UINT) \
  X (RGBA8UI, "rgba8ui", "u8", 4, UINT, R8G8B8A8_UINT) \
  X (R8I, "r8i", "i8", 1, INT, R8_SINT) \
  X (RG8I, "rg8i", "i8", 2, INT, R8G8_SINT) \
  X (RGBA8I, "rgba8i", "i8", 4, INT, R8G8B8A8_SINT) \
  X (R16, "r16", "u16", 1, FLOAT, R16_UNORM) \
  X (RG16, "rg16", "u16", 2, FLOAT, R16G16_UNORM) \
  X (RGBA16, "rgba16", "u16", 4, FLOAT, R16G16B16A16_UNORM) \
  X (R16_SNORM, "r16_snorm", "i16", 1, FLOAT, R16_SNORM) \
  X (RG16_SNORM, "rg16_snorm", "i16", 2, FLOAT, R16G16_SNORM) \
  X (RGBA16_SNORM, "rgba16_snorm", "i16", 4, FLOAT, R16G16B16A16_SNORM) \
  X (R16UI, "r16ui", "u16", 1, UINT, R16_UINT) \
  X (RG16UI, "rg16ui", "u16", 2, UINT, R16G16_UINT) \
  X (RGBA16UI, "rgba16ui", "u16", 4, UINT, R16G16B16A16_UINT) \
  X (R16I, "r16i", "i16", 1, INT, R16_SINT) \
  X (RG16I, "rg16i", "i16", 2, INT, R16G16_SINT) \
  X (RGBA16I, "rgba16i", "i16", 4, INT, R16G16B16A16_SINT) \
  X (R16F, "r16f", "f16", 1, FLOAT, R16_SFLOAT) \
  X (RG16F, "rg16f", "f16", 2, FLOAT, R16G16_SFLOAT) \
  X (RGBA16F, "rgba16f", "f16", 4, FLOAT, R16G16B16A16_SFLOAT) \
  X (R32UI, "r32ui", "u32", 1, UINT, R32_UINT) \
  X (RG32UI, "rg32ui", "u32", 2, UINT, R32G32_UINT) \
  X (RGBA32UI, "rgba32ui", "u32", 4, UINT, R32G32B32A32_UINT) \
  X (R32I, "r32i", "i32", 1, INT, R32_SINT) \
  X (RG32I, "rg32i", "i32", 2, INT, R32G32_SINT) \
  X (RGBA32I, "rgba32i", "i32", 4, INT, R32G32B32A32_SINT) \
  X (R32F, "r32f", "f32", 1, FLOAT, R32_SFLOAT) \
  X (RG32F, "rg32f", "f32", 2, FLOAT, R32G32_SFLOAT) \
  X (RGBA32F, "rgba32f", "f32", 4, FLOAT, R32G32B32A32_SFLOAT) \
  X (R64UI, "r64ui", "u64", 1, UINT, R64_UINT) \
  X (R64I, "r64i", "i64", 1, INT, R64_SINT) \
  /* Packed formats, which only a shader's qualifier chooses. */ \
  X (R11F_G11F_B10F, "r11f_g11f_b10f", "u32", 1, FLOAT, B10G11R11_UFLOAT_PACK32) \
  X (RGB10_A2, "rgb10_a2", "u32", 1, FLOAT, A2B10G10R10_UNORM_PACK32) \
  X (RGB10_A2UI, "rgb10_a2ui", "u32", 1, UINT, A2B10G10R10_UINT_PACK32)
/* clang-format on */

typedef enum
{
#define GSCHED_FORMAT_CONSTANT(constant, ...) GSCHED_FORMAT_##constant,
  GSCHED_FOR_EACH_FORMAT (GSCHED_FORMAT_CONSTANT)
#undef GSCHED_FORMAT_CONSTANT
      GSCHED_N_FORMATS,
  GSCHED_FIRST_PACKED_FORMAT = GSCHED_FORMAT_R11F_G11F_B10F,
  GSCHED_NO_FORMAT = GSCHED_N_FORMATS
} GschedFormat;

/* A set of formats is a guint64 with one bit for each. */
#define GSCHED_FORMAT_BIT(format) ((guint64) 1 << (format))

typedef struct
{
  const char *name;
  const char *dtype;
  guint channels; /* of the tensor; 1 for a packed format */
  GschedTexelKind texel;
} GschedFormatInfo;

/* How a shader declares an image. */
typedef struct
{
  guint8 dimensions; /* 1 to 3; a cube has 2 */
  guint8 is_layered;
  guint8 is_cube;
  guint8 texel;  /* a GschedTexelKind */
  guint8 format; /* a GschedFormat, or GSCHED_NO_FORMAT without a qualifier */
} GschedImageDeclaration;

/* The type of an image that is not empty. Lengths that it lacks are 1. A cube is six layers, so one image can serve as
 * a cube and as an array, and one with a single layer as an array or not. */
typedef struct
{
  guint32 width;
  guint32 height;
  guint32 depth;
  guint32 layers;
  guint8 dimensions;
  guint8 format;       /* a GschedFormat */
  guint16 lacks_alpha; /* the tensor has 3 channels and the format 4: alpha reads as 1, whatever was stored */
} GschedImageType;

/* What an image takes of a device's memory. Only the driver knows it for certain. */
typedef struct
{
  guint64 bytes;
  guint64 alignment;
} GschedImageMemory;

const GschedFormatInfo *gsched_format_get_info (GschedFormat format);
/* GSCHED_NO_FORMAT if none has that name. */
GschedFormat gsched_format_find (const char *name);
guint gsched_format_get_texel_bytes (GschedFormat format);

/* The image that @tensor is for that declaration. The error says what each has. For a tensor with no elements a length
 * is 0, and no image is ever made. */
gboolean gsched_image_type_init (GschedImageType *type,
                                 const GschedImageDeclaration *declaration,
                                 const GschedArrayType *tensor,
                                 GError **error);
/* The invocations that give one for each texel, with the layers along the axis after the last. */
void gsched_image_type_get_size (const GschedImageType *type, guint64 size[3]);
/* The bytes of the tensor. */
guint64 gsched_image_type_get_linear_bytes (const GschedImageType *type);
/* For a device that is not open, or is only described. It errs on the large side. */
GschedImageMemory gsched_image_type_estimate_memory (const GschedImageType *type);
/* As in "rgba8 640 × 480". */
char *gsched_image_type_to_string (const GschedImageType *type);

static inline gboolean
gsched_image_type_equal (const GschedImageType *a, const GschedImageType *b)
{
  return memcmp (a, b, sizeof *a) == 0;
}
