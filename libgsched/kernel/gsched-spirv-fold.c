/* Rewrites a module for a folded dispatch (gsched-fold.h).
 *
 * The variables that hold WorkgroupId, NumWorkgroups and GlobalInvocationId become private, so every way of reading
 * them still works. A new entry point gives them their values, and then calls the module's own.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "kernel/gsched-spirv-fold.h"

static gboolean
is_folded_builtin (SpvBuiltIn builtin)
{
  return builtin == SpvBuiltInWorkgroupId || builtin == SpvBuiltInNumWorkgroups ||
         builtin == SpvBuiltInGlobalInvocationId;
}

static void
add_member (GschedFolder *folder, guint32 type, guint32 index, SpvBuiltIn builtin)
{
  gsched_vector_push (&folder->members, (GschedFolderMember){ .type = type, .index = index, .builtin = builtin });
  folder->ids[type].is_folded |= is_folded_builtin (builtin);
}

static void
read_annotation (GschedFolder *folder, const GschedSpirvInstruction *instruction)
{
  const guint32 *operands = instruction->operands;
  GschedFolderId *ids = folder->ids;

  switch ((guint) instruction->opcode)
    {
    case SpvOpDecorate: /* target, decoration, value */
      if (operands[1] == SpvDecorationBuiltIn)
        ids[operands[0]].builtin = operands[2];
      break;
    case SpvOpMemberDecorate: /* struct, index, decoration, value */
      if (operands[2] == SpvDecorationBuiltIn)
        add_member (folder, operands[0], operands[1], operands[3]);
      break;
    case SpvOpGroupDecorate: /* group, targets */
      for (guint32 i = 1; i < instruction->n_operands && ids[operands[0]].builtin != 0; i++)
        ids[operands[i]].builtin = ids[operands[0]].builtin;
      break;
    case SpvOpGroupMemberDecorate: /* group, pairs of a struct and an index */
      for (guint32 i = 1; i < instruction->n_operands && ids[operands[0]].builtin != 0; i += 2)
        add_member (folder, operands[i], operands[i + 1], ids[operands[0]].builtin);
      break;
    default:
      break;
    }
}

static void
keep_operands (GschedFolderId *id, const GschedSpirvInstruction *instruction)
{
  id->operands = instruction->operands;
  id->n_operands = instruction->n_operands;
}

static void
read_declaration (GschedFolder *folder, const GschedSpirvInstruction *instruction)
{
  const guint32 *operands = instruction->operands;
  GschedFolderId *ids = folder->ids;

  switch ((guint) instruction->opcode)
    {
    case SpvOpTypeBool: /* result */
      folder->bool_type = operands[0];
      break;
    case SpvOpTypeInt: /* result, bits, is signed */
      if (operands[1] == 32 && operands[2] == 0)
        folder->uint_type = operands[0];
      break;
    case SpvOpTypeVector: /* result, element type, count */
      if (operands[1] == folder->uint_type && operands[2] == 3)
        folder->uvec3_type = operands[0];
      break;
    case SpvOpTypeStruct: /* result, member types */
      keep_operands (&ids[operands[0]], instruction);
      break;
    case SpvOpTypePointer: /* result, storage class, type */
      keep_operands (&ids[operands[0]], instruction);
      if (operands[1] == SpvStorageClassInput)
        ids[operands[0]].private_type = folder->next_id++;
      break;
    case SpvOpVariable: /* type, result, storage class */
      keep_operands (&ids[operands[1]], instruction);
      if (operands[2] == SpvStorageClassInput)
        ids[operands[1]].becomes_private = is_folded_builtin (ids[operands[1]].builtin) ||
                                           ids[gsched_folder_get_value_type (folder, operands[1])].is_folded;
      break;
    case SpvOpFunction: /* type of its value, result, control, type */
      g_assert (folder->entry_point.operands != NULL);
      if (operands[1] != folder->entry_point.operands[1])
        break;
      folder->void_type = operands[0];
      folder->main_type = operands[3];
      break;
    default:
      break;
    }
}

static void
read_module (GschedFolder *folder, GBytes *code, const char *entry_point)
{
  GSCHED_EACH_INSTRUCTION (instruction, code)
    {
      /* Its operands are an execution model, a function, a name, and the variables of its interface. */
      if (instruction.opcode == SpvOpEntryPoint && instruction.operands[0] == SpvExecutionModelGLCompute &&
          g_str_equal (gsched_spirv_get_string (&instruction, 2), entry_point))
        folder->entry_point = instruction;
      read_annotation (folder, &instruction);
      read_declaration (folder, &instruction);
    }

  gsched_assert (folder->main_type != 0);
  folder->first_interface = 2 + strlen (entry_point) / sizeof (guint32) + 1;
}

/* Whether such an instruction comes before a module's types, constants and variables. */
static gboolean
precedes_declarations (SpvOp opcode)
{
  static const SpvOp opcodes[] = {
    SpvOpCapability,           SpvOpExtension,       SpvOpExtInstImport,
    SpvOpMemoryModel,          SpvOpEntryPoint,      SpvOpExecutionMode,
    SpvOpExecutionModeId,      SpvOpString,          SpvOpSource,
    SpvOpSourceContinued,      SpvOpSourceExtension, SpvOpName,
    SpvOpMemberName,           SpvOpDecorate,        SpvOpModuleProcessed,
    SpvOpMemberDecorate,       SpvOpDecorationGroup, SpvOpGroupMemberDecorate,
    SpvOpGroupDecorate,        SpvOpDecorateId,      SpvOpDecorateString,
    SpvOpMemberDecorateString,
  };

  for (gsize i = 0; i < G_N_ELEMENTS (opcodes); i++)
    if (opcodes[i] == opcode)
      return TRUE;
  return FALSE;
}

/* Whether the folded module lacks the instruction: it is for another entry point, or for an input that is none. */
static gboolean
is_left_out (const GschedFolder *folder, const GschedSpirvInstruction *instruction)
{
  const guint32 *operands = instruction->operands;
  const GschedFolderId *ids = folder->ids;

  switch ((guint) instruction->opcode)
    {
    case SpvOpEntryPoint:
      return operands != folder->entry_point.operands;
    case SpvOpExecutionMode:
    case SpvOpExecutionModeId:
      return operands[0] != folder->entry_point.operands[1];
    case SpvOpDecorate:
      return ids[operands[0]].becomes_private || ids[operands[0]].is_folded ||
             is_folded_builtin (ids[operands[0]].builtin);
    case SpvOpMemberDecorate:
      return ids[operands[0]].is_folded;
    case SpvOpGroupMemberDecorate:
      return instruction->n_operands > 1 && ids[operands[1]].is_folded;
    default:
      return FALSE;
    }
}

static void
copy_entry_point (const GschedFolder *folder, GschedIndices *module)
{
  guint32 n_words = 1 + folder->first_interface + folder->interface.len;

  gsched_spirv_append (module, GSCHED_SPIRV_OPERANDS (n_words << SpvWordCountShift | SpvOpEntryPoint,
                                                      SpvExecutionModelGLCompute, folder->new_main));
  gsched_spirv_append (module, &folder->entry_point.operands[2], folder->first_interface - 2);
  gsched_spirv_append (module, folder->interface.data, folder->interface.len);
}

/* A pointer is defined before it is used, so one pass finds all that lead into a variable. */
static void
copy_instruction (const GschedFolder *folder, const GschedSpirvInstruction *instruction, GschedIndices *module)
{
  GschedFolderId *ids = folder->ids;
  guint32 *operands;

  gsched_spirv_emit (module, instruction->opcode, instruction->operands, instruction->n_operands);
  operands = module->data + module->len - instruction->n_operands;

  switch ((guint) instruction->opcode)
    {
    case SpvOpExecutionMode:
    case SpvOpExecutionModeId:
      operands[0] = folder->new_main;
      break;
    case SpvOpTypePointer: /* result, storage class, type */
      if (operands[1] == SpvStorageClassInput)
        GSCHED_SPIRV_EMIT (module, TypePointer, ids[operands[0]].private_type, SpvStorageClassPrivate, operands[2]);
      break;
    case SpvOpVariable: /* type, result, storage class */
      if (!ids[operands[1]].becomes_private)
        break;
      operands[0] = ids[operands[0]].private_type;
      operands[2] = SpvStorageClassPrivate;
      break;
    case SpvOpAccessChain: /* type, result, base */
    case SpvOpInBoundsAccessChain:
    case SpvOpCopyObject:
      if (!ids[operands[2]].becomes_private)
        break;
      operands[0] = ids[operands[0]].private_type;
      ids[operands[1]].becomes_private = TRUE;
      break;
    default:
      break;
    }
}

/* Moves what is still in @additions to the module. */
static void
flush (GschedIndices *module, GschedIndices *additions)
{
  gsched_spirv_append (module, additions->data, additions->len);
  additions->len = 0;
}

static GBytes *
write_module (GschedFolder *folder, GBytes *code)
{
  GschedIndices module = { 0 };

  gsched_spirv_append (&module, g_bytes_get_data (code, NULL), GSCHED_SPIRV_HEADER_WORDS);
  module.data[GSCHED_SPIRV_ID_BOUND] = folder->next_id;
  GSCHED_EACH_INSTRUCTION (instruction, code)
    {
      if (folder->annotations.len > 0 && !precedes_declarations (instruction.opcode))
        flush (&module, &folder->annotations);
      if (instruction.opcode == SpvOpFunction)
        flush (&module, &folder->declarations);

      if (is_left_out (folder, &instruction))
        continue;
      if (instruction.opcode == SpvOpEntryPoint)
        copy_entry_point (folder, &module);
      else
        copy_instruction (folder, &instruction, &module);
    }
  flush (&module, &folder->function);
  return g_bytes_new_take (module.data, module.len * sizeof (guint32));
}

GBytes *
gsched_spirv_fold (GBytes *code, const char *entry_point, const GschedFootprint *footprint, const GschedBinding *counts)
{
  const guint32 *header = g_bytes_get_data (code, NULL);
  g_autofree GschedFolderId *ids = g_new0 (GschedFolderId, header[GSCHED_SPIRV_ID_BOUND]);
  GschedFolder folder = { .version = header[GSCHED_SPIRV_VERSION],
                          .next_id = header[GSCHED_SPIRV_ID_BOUND],
                          .ids = ids };
  GBytes *folded;

  read_module (&folder, code, entry_point);
  gsched_folder_build_main (&folder, footprint, counts);
  folded = write_module (&folder, code);

  gsched_vector_clear (&folder.members);
  gsched_vector_clear (&folder.interface);
  gsched_vector_clear (&folder.annotations);
  gsched_vector_clear (&folder.declarations);
  gsched_vector_clear (&folder.function);
  return folded;
}
