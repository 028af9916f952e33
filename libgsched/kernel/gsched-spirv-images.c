/* Reads the declarations of a module's images and samplers.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "kernel/gsched-spirv-images.h"

/* The operands of OpTypeImage. */
enum
{
  IMAGE_RESULT,
  IMAGE_SCALAR,
  IMAGE_DIM,
  IMAGE_DEPTH,
  IMAGE_ARRAYED,
  IMAGE_MULTISAMPLED,
  IMAGE_SAMPLED, /* 1 for a texture, and 2 for a storage image */
  IMAGE_FORMAT,
};

static GschedFormat
convert_format (SpvImageFormat format)
{
  static const char *const names[] = {
    [SpvImageFormatRgba32f] = "rgba32f",
    [SpvImageFormatRgba16f] = "rgba16f",
    [SpvImageFormatR32f] = "r32f",
    [SpvImageFormatRgba8] = "rgba8",
    [SpvImageFormatRgba8Snorm] = "rgba8_snorm",
    [SpvImageFormatRg32f] = "rg32f",
    [SpvImageFormatRg16f] = "rg16f",
    [SpvImageFormatR11fG11fB10f] = "r11f_g11f_b10f",
    [SpvImageFormatR16f] = "r16f",
    [SpvImageFormatRgba16] = "rgba16",
    [SpvImageFormatRgb10A2] = "rgb10_a2",
    [SpvImageFormatRg16] = "rg16",
    [SpvImageFormatRg8] = "rg8",
    [SpvImageFormatR16] = "r16",
    [SpvImageFormatR8] = "r8",
    [SpvImageFormatRgba16Snorm] = "rgba16_snorm",
    [SpvImageFormatRg16Snorm] = "rg16_snorm",
    [SpvImageFormatRg8Snorm] = "rg8_snorm",
    [SpvImageFormatR16Snorm] = "r16_snorm",
    [SpvImageFormatR8Snorm] = "r8_snorm",
    [SpvImageFormatRgba32i] = "rgba32i",
    [SpvImageFormatRgba16i] = "rgba16i",
    [SpvImageFormatRgba8i] = "rgba8i",
    [SpvImageFormatR32i] = "r32i",
    [SpvImageFormatRg32i] = "rg32i",
    [SpvImageFormatRg16i] = "rg16i",
    [SpvImageFormatRg8i] = "rg8i",
    [SpvImageFormatR16i] = "r16i",
    [SpvImageFormatR8i] = "r8i",
    [SpvImageFormatRgba32ui] = "rgba32ui",
    [SpvImageFormatRgba16ui] = "rgba16ui",
    [SpvImageFormatRgba8ui] = "rgba8ui",
    [SpvImageFormatR32ui] = "r32ui",
    [SpvImageFormatRgb10a2ui] = "rgb10_a2ui",
    [SpvImageFormatRg32ui] = "rg32ui",
    [SpvImageFormatRg16ui] = "rg16ui",
    [SpvImageFormatRg8ui] = "rg8ui",
    [SpvImageFormatR16ui] = "r16ui",
    [SpvImageFormatR8ui] = "r8ui",
    [SpvImageFormatR64ui] = "r64ui",
    [SpvImageFormatR64i] = "r64i",
  };

  if (format >= G_N_ELEMENTS (names) || names[format] == NULL)
    return GSCHED_NO_FORMAT;
  return gsched_format_find (names[format]);
}

/* @types has the declaration of each type by its id. */
static void
read_image_type (GschedImageVariable *variable, const guint32 *operands, const GschedSpirvInstruction *types)
{
  const GschedSpirvInstruction *scalar = &types[operands[IMAGE_SCALAR]];
  SpvDim dim = operands[IMAGE_DIM];

  variable->kind = operands[IMAGE_SAMPLED] == 2 ? GSCHED_BINDING_STORAGE_IMAGE : GSCHED_BINDING_TEXTURE;
  variable->image = (GschedImageDeclaration){
    .dimensions = dim <= SpvDim3D ? dim + 1 : 2,
    .is_layered = operands[IMAGE_ARRAYED] != 0,
    .is_cube = dim == SpvDimCube,
    .texel = GSCHED_TEXEL_FLOAT,
    .format = convert_format (operands[IMAGE_FORMAT]),
  };
  if (scalar->opcode == SpvOpTypeInt) /* result, bits, signedness */
    variable->image.texel = scalar->operands[2] != 0 ? GSCHED_TEXEL_INT : GSCHED_TEXEL_UINT;

  if (dim == SpvDimBuffer)
    variable->obstacle = "a texel buffer";
  else if (dim > SpvDimCube)
    variable->obstacle = "a rectangle texture or an input attachment";
  else if (operands[IMAGE_MULTISAMPLED] != 0)
    variable->obstacle = "a multisampled image";
  else if (dim == SpvDim3D && variable->image.is_layered)
    variable->obstacle = "a 3-D image with layers";
}

/* The comment beside an opcode lists its operands. */
static GschedImageVariable
read_variable (const GschedSpirvInstruction *declaration, const GschedSpirvInstruction *types)
{
  const GschedSpirvInstruction *pointer = &types[declaration->operands[0]]; /* result, storage class, type */
  GschedImageVariable variable = { .id = declaration->operands[1], .kind = GSCHED_BINDING_SAMPLER };
  const GschedSpirvInstruction *type;

  /* A valid module declares a type before its variables. */
  gsched_assert (pointer->opcode == SpvOpTypePointer && pointer->operands != NULL);

  type = &types[pointer->operands[2]];

  while (type->opcode == SpvOpTypeArray || type->opcode == SpvOpTypeRuntimeArray) /* result, element, length */
    {
      if (variable.is_array)
        variable.obstacle = "an array of arrays";
      variable.is_array = TRUE;
      variable.length = type->opcode == SpvOpTypeArray ? type->operands[2] : 0;
      type = &types[type->operands[1]];
    }

  if (type->opcode == SpvOpTypeImage)
    read_image_type (&variable, type->operands, types);
  else if (type->opcode == SpvOpTypeSampledImage) /* result, image */
    {
      read_image_type (&variable, types[type->operands[1]].operands, types);
      variable.kind = GSCHED_BINDING_COMBINED_SAMPLER;
    }
  else if (type->opcode != SpvOpTypeSampler)
    {
      /* Like a bare sampler, it takes no tensor. */
      variable.obstacle = "an acceleration structure";
      return variable;
    }
  variable.element_type = type->operands[0];
  return variable;
}

void
gsched_spirv_images_init (GschedSpirvImages *images, GBytes *code)
{
  g_autofree GschedSpirvInstruction *types = g_new0 (GschedSpirvInstruction, gsched_spirv_get_id_bound (code));

  *images = (GschedSpirvImages){ 0 };
  GSCHED_EACH_INSTRUCTION (instruction, code)
    {
      if (instruction.opcode >= SpvOpTypeVoid && instruction.opcode <= SpvOpTypePointer)
        types[instruction.operands[0]] = instruction;
      if (instruction.opcode == SpvOpVariable && instruction.operands[2] == SpvStorageClassUniformConstant)
        gsched_vector_push (&images->variables, read_variable (&instruction, types));
    }
  if (images->variables.len > 0)
    gsched_spirv_images_trace (images, code);
}

void
gsched_spirv_images_clear (GschedSpirvImages *images)
{
  GSCHED_EACH (variable, &images->variables)
    g_free (variable->name);
  gsched_vector_clear (&images->variables);
  gsched_vector_clear (&images->samplings);
}

static void
write_image_type (GString *text, const GschedImageVariable *variable)
{
  static const char *const prefixes[] = {
    [GSCHED_TEXEL_FLOAT] = "", [GSCHED_TEXEL_INT] = "i", [GSCHED_TEXEL_UINT] = "u"
  };
  static const char *const kinds[] = {
    [GSCHED_BINDING_STORAGE_IMAGE] = "image",
    [GSCHED_BINDING_TEXTURE] = "texture",
    [GSCHED_BINDING_COMBINED_SAMPLER] = "sampler",
  };
  const GschedImageDeclaration *image = &variable->image;

  if (image->format != GSCHED_NO_FORMAT)
    g_string_append_printf (text, "%s ", gsched_format_get_info (image->format)->name);
  g_string_append_printf (text, "%s%s", prefixes[image->texel], kinds[variable->kind]);
  if (image->is_cube)
    g_string_append (text, "Cube");
  else
    g_string_append_printf (text, "%uD", image->dimensions);
  if (image->is_layered)
    g_string_append (text, "Array");
}

char *
gsched_image_variable_to_string (const GschedImageVariable *variable, const guint32 *values)
{
  GString *text;

  if (variable->obstacle != NULL)
    return g_strdup (variable->obstacle);

  text = g_string_new (NULL);
  if (variable->kind == GSCHED_BINDING_SAMPLER)
    g_string_append (text, "sampler");
  else
    write_image_type (text, variable);

  if (variable->length != 0)
    g_string_append_printf (text, "[%u]", values[variable->length]);
  else if (variable->is_array)
    g_string_append (text, "[]");
  return g_string_free (text, FALSE);
}
