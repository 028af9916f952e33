/* Opens a module with SPIRV-Cross. Also has what the parts of reflection share.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "kernel/gsched-reflector.h"

#include "kernel/gsched-spirv.h"

#define SPIRV_VERSION_1_3 0x00010300

gboolean
gsched_reflector_check (const GschedReflector *reflector, spvc_result result, GError **error)
{
  if (result != SPVC_SUCCESS)
    return gsched_fail (error, SHADER, "The SPIR-V cannot be reflected: %s",
                        spvc_context_get_last_error_string (reflector->context));
  return TRUE;
}

/* The module as SPIRV-Cross gets it, with three changes:
 *
 * - It claims to be older than SPIR-V 1.4. From that on, SPIRV-Cross leaves out each variable that the entry point does
 *   not list as used, and a block that the shader never uses is still an argument.
 * - Buffer references that may lead back to their own type point to a number. SPIRV-Cross compares structures of one
 *   name member by member, and would follow such a cycle until the stack ends.
 * - A cooperative matrix, which older versions do not know, is a vector. No block can hold one. */
static GschedIndices
copy_for_parser (GBytes *code)
{
  GschedIndices module = { 0 };
  guint32 number_type = 0;

  gsched_spirv_append (&module, g_bytes_get_data (code, NULL), GSCHED_SPIRV_HEADER_WORDS);
  module.data[GSCHED_SPIRV_VERSION] = MIN (module.data[GSCHED_SPIRV_VERSION], SPIRV_VERSION_1_3);
  GSCHED_EACH_INSTRUCTION (instruction, code)
    {
      gboolean is_reference = /* result, storage class, type */
          instruction.opcode == SpvOpTypePointer && instruction.operands[1] == SpvStorageClassPhysicalStorageBuffer;

      if (instruction.opcode == SpvOpTypeCooperativeMatrixNV) /* result, component type */
        {
          gsched_spirv_emit (&module, SpvOpTypeVector,
                             (const guint32[]){ instruction.operands[0], instruction.operands[1], 2 }, 3);
          continue;
        }

      /* Each cycle starts with a forward declaration. */
      if (instruction.opcode == SpvOpTypeForwardPointer && number_type == 0)
        {
          number_type = module.data[GSCHED_SPIRV_ID_BOUND]++;
          gsched_spirv_emit (&module, SpvOpTypeInt, (const guint32[]){ number_type, 32, 0 }, 3);
        }
      gsched_spirv_emit (&module, instruction.opcode, instruction.operands, instruction.n_operands);
      if (is_reference && number_type != 0)
        *gsched_vector_last (&module) = number_type;
    }
  return module;
}

static gboolean
parse (GschedReflector *reflector, GError **error)
{
  GschedIndices module = copy_for_parser (reflector->code);
  spvc_parsed_ir parsed;
  spvc_result result = spvc_context_parse_spirv (reflector->context, module.data, module.len, &parsed);

  gsched_vector_clear (&module);
  if (result == SPVC_SUCCESS)
    result = spvc_context_create_compiler (reflector->context, SPVC_BACKEND_NONE, parsed,
                                           SPVC_CAPTURE_MODE_TAKE_OWNERSHIP, &reflector->compiler);
  return gsched_reflector_check (reflector, result, error);
}

GschedReflector *
gsched_reflector_new (GBytes *code, GError **error)
{
  g_autoptr (GschedReflector) reflector = g_new0 (GschedReflector, 1);
  spvc_result result;

  reflector->code = code;
  if (spvc_context_create (&reflector->context) != SPVC_SUCCESS)
    return gsched_fail_null (error, NO_MEMORY, "No memory to reflect the shader");
  if (!parse (reflector, error))
    return NULL;

  result = spvc_compiler_create_shader_resources (reflector->compiler, &reflector->resources);
  if (!gsched_reflector_check (reflector, result, error))
    return NULL;
  return g_steal_pointer (&reflector);
}

void
gsched_reflector_free (GschedReflector *reflector)
{
  g_clear_pointer (&reflector->context, spvc_context_destroy);
  g_free (reflector);
}

gsize
gsched_reflect_list_resources (spvc_resources resources, spvc_resource_type kind, const spvc_reflected_resource **list)
{
  size_t count = 0;

  spvc_resources_get_resource_list_for_type (resources, kind, list, &count);
  return count;
}

char *
gsched_reflect_name_or_number (const char *name, guint number)
{
  if (name == NULL || name[0] == '\0')
    return g_strdup_printf ("%u", number);
  return g_utf8_make_valid (name, -1);
}

const GschedDtype *
gsched_reflect_dtype (spvc_type type)
{
  guint bits = spvc_type_get_bit_width (type);

  switch ((guint) spvc_type_get_basetype (type))
    {
    case SPVC_BASETYPE_BOOLEAN:
      return gsched_dtype_find (GSCHED_NUMBER_BOOL, 8);
    case SPVC_BASETYPE_INT8:
    case SPVC_BASETYPE_INT16:
    case SPVC_BASETYPE_INT32:
    case SPVC_BASETYPE_INT64:
      return gsched_dtype_find (GSCHED_NUMBER_SIGNED, bits);
    case SPVC_BASETYPE_FP16:
    case SPVC_BASETYPE_FP32:
    case SPVC_BASETYPE_FP64:
      return gsched_dtype_find (GSCHED_NUMBER_FLOAT, bits);
    default:
      return gsched_dtype_find (GSCHED_NUMBER_UNSIGNED, bits);
    }
}

guint64
gsched_reflect_count_elements (spvc_type type)
{
  guint64 count = 1;

  for (guint i = 0; i < spvc_type_get_num_array_dimensions (type); i++)
    {
      if (!spvc_type_array_dimension_is_literal (type, i))
        return 0;
      count = MIN (count * spvc_type_get_array_dimension (type, i), G_MAXUINT32);
    }
  return count;
}
