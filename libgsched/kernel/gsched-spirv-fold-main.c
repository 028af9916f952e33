/* Builds the entry point of a folded module, with the declarations that it needs:
 *
 *   number = (real id.z * real count.y + real id.y) * real count.x + real id.x;
 *   id = (number % count.x, number / count.x % count.y, number / count.x / count.y);
 *   global id = real global id + (id - real id) * workgroup size;
 *   if (id.z < count.z)
 *     main ();
 *
 * A whole workgroup takes the same branch, so barriers and subgroup operations see no difference.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "kernel/gsched-spirv-fold.h"

/* The first with the storage class StorageBuffer. */
#define VERSION_1_3 0x00010300
/* The first in which an entry point lists all of its global variables, and not only inputs and outputs. */
#define VERSION_1_4 0x00010400

/* Appends an instruction whose result is a new id, and returns that. @type is 0 where it has none. */
static guint32
emit_result (
    GschedFolder *folder, GschedIndices *words, SpvOp opcode, guint32 type, const guint32 *operands, guint32 n_operands)
{
  guint32 n_words = n_operands + (type != 0 ? 3 : 2);

  gsched_vector_push (words, n_words << SpvWordCountShift | opcode);
  if (type != 0)
    gsched_vector_push (words, type);
  gsched_vector_push (words, folder->next_id);
  gsched_spirv_append (words, operands, n_operands);
  return folder->next_id++;
}

#define DECLARE(folder, op, type, ...)                                                                                 \
  emit_result (folder, &(folder)->declarations, SpvOp##op, type, GSCHED_SPIRV_OPERANDS (__VA_ARGS__))
#define COMPUTE(folder, op, type, ...)                                                                                 \
  emit_result (folder, &(folder)->function, SpvOp##op, type, GSCHED_SPIRV_OPERANDS (__VA_ARGS__))

static void
declare_missing_types (GschedFolder *folder)
{
  if (folder->bool_type == 0)
    folder->bool_type = emit_result (folder, &folder->declarations, SpvOpTypeBool, 0, NULL, 0);
  if (folder->uint_type == 0)
    folder->uint_type = DECLARE (folder, TypeInt, 0, 32, FALSE);
  if (folder->uvec3_type == 0)
    folder->uvec3_type = DECLARE (folder, TypeVector, 0, folder->uint_type, 3);
}

/* Declares an input for the built-in, and returns the value that the device gives it. */
static guint32
load_real_builtin (GschedFolder *folder, SpvBuiltIn builtin, guint32 type)
{
  guint32 pointer_type = DECLARE (folder, TypePointer, 0, SpvStorageClassInput, type);
  guint32 variable = DECLARE (folder, Variable, pointer_type, SpvStorageClassInput);

  GSCHED_SPIRV_EMIT (&folder->annotations, Decorate, variable, SpvDecorationBuiltIn, builtin);
  gsched_vector_push (&folder->interface, variable);
  return COMPUTE (folder, Load, type, variable);
}

/* Declares the buffer of counts, and returns them. */
static guint32
load_counts (GschedFolder *folder, const GschedBinding *binding)
{
  gboolean is_buffer_block = binding->kind != GSCHED_BINDING_UNIFORM_BUFFER && folder->version < VERSION_1_3;
  SpvStorageClass storage = binding->kind == GSCHED_BINDING_UNIFORM_BUFFER || is_buffer_block
                                ? SpvStorageClassUniform
                                : SpvStorageClassStorageBuffer;
  guint32 block_type = DECLARE (folder, TypeStruct, 0, folder->uvec3_type);
  guint32 pointer_type = DECLARE (folder, TypePointer, 0, storage, block_type);
  guint32 variable = DECLARE (folder, Variable, pointer_type, storage);
  guint32 block = COMPUTE (folder, Load, block_type, variable);

  GSCHED_SPIRV_EMIT (&folder->annotations, Decorate, block_type,
                     is_buffer_block ? SpvDecorationBufferBlock : SpvDecorationBlock);
  GSCHED_SPIRV_EMIT (&folder->annotations, MemberDecorate, block_type, 0, SpvDecorationOffset, 0);
  if (binding->kind != GSCHED_BINDING_UNIFORM_BUFFER)
    GSCHED_SPIRV_EMIT (&folder->annotations, MemberDecorate, block_type, 0, SpvDecorationNonWritable);
  GSCHED_SPIRV_EMIT (&folder->annotations, Decorate, variable, SpvDecorationDescriptorSet, binding->set);
  GSCHED_SPIRV_EMIT (&folder->annotations, Decorate, variable, SpvDecorationBinding, binding->binding);
  if (folder->version >= VERSION_1_4)
    gsched_vector_push (&folder->interface, variable);
  return COMPUTE (folder, CompositeExtract, folder->uvec3_type, block, 0);
}

static guint32
get_component (GschedFolder *folder, guint32 vector, guint32 axis)
{
  return COMPUTE (folder, CompositeExtract, folder->uint_type, vector, axis);
}

/* The place in the true grid of the workgroup that is at @real_id in the device's. */
static guint32
compute_workgroup_id (GschedFolder *folder, guint32 real_id)
{
  guint32 type = folder->uint_type;
  guint32 real_counts = load_real_builtin (folder, SpvBuiltInNumWorkgroups, folder->uvec3_type);
  guint32 number = get_component (folder, real_id, 2);
  guint32 id[3];

  for (int axis = 1; axis >= 0; axis--)
    {
      guint32 before = COMPUTE (folder, IMul, type, number, get_component (folder, real_counts, axis));

      number = COMPUTE (folder, IAdd, type, before, get_component (folder, real_id, axis));
    }
  for (guint axis = 0; axis < 2; axis++)
    {
      guint32 count = get_component (folder, folder->n_workgroups, axis);

      id[axis] = COMPUTE (folder, UMod, type, number, count);
      number = COMPUTE (folder, UDiv, type, number, count);
    }
  return COMPUTE (folder, CompositeConstruct, folder->uvec3_type, id[0], id[1], number);
}

static guint32
compute_global_id (GschedFolder *folder, guint32 real_id, const GschedFootprint *footprint)
{
  guint32 type = folder->uvec3_type;
  guint32 real_global_id = load_real_builtin (folder, SpvBuiltInGlobalInvocationId, type);
  guint32 distance = COMPUTE (folder, ISub, type, folder->workgroup_id, real_id);
  guint32 sides[3];
  guint32 size;

  for (guint axis = 0; axis < 3; axis++)
    sides[axis] = DECLARE (folder, Constant, folder->uint_type, footprint->workgroup[axis]);
  size = DECLARE (folder, ConstantComposite, type, sides[0], sides[1], sides[2]);
  distance = COMPUTE (folder, IMul, type, distance, size);
  return COMPUTE (folder, IAdd, type, real_global_id, distance);
}

/* The value that the module is to see for a built-in, which it may have declared as signed. */
static guint32
get_builtin (GschedFolder *folder, SpvBuiltIn builtin, guint32 type)
{
  guint32 value;

  if (builtin == SpvBuiltInWorkgroupId)
    value = folder->workgroup_id;
  else if (builtin == SpvBuiltInNumWorkgroups)
    value = folder->n_workgroups;
  else if (builtin == SpvBuiltInGlobalInvocationId)
    value = folder->global_id;
  else
    return load_real_builtin (folder, builtin, type);

  if (type != folder->uvec3_type)
    value = COMPUTE (folder, Bitcast, type, value);
  return value;
}

/* Where one member of a struct is a built-in, all are. */
static guint32
get_struct_of_builtins (GschedFolder *folder, guint32 type)
{
  const guint32 *member_types = &folder->ids[type].operands[1];
  guint32 n_members = folder->ids[type].n_operands - 1;
  g_autofree guint32 *values = g_new0 (guint32, n_members);

  GSCHED_EACH (member, &folder->members)
    if (member->type == type)
      values[member->index] = get_builtin (folder, member->builtin, member_types[member->index]);
  return emit_result (folder, &folder->function, SpvOpCompositeConstruct, type, values, n_members);
}

/* Sets each variable of the entry point that becomes private, and lists those that stay in its interface. */
static void
store_builtins (GschedFolder *folder)
{
  for (guint32 i = folder->first_interface; i < folder->entry_point.n_operands; i++)
    {
      guint32 variable = folder->entry_point.operands[i];
      const GschedFolderId *id = &folder->ids[variable];
      guint32 type = gsched_folder_get_value_type (folder, variable);
      guint32 value;

      if (!id->becomes_private || folder->version >= VERSION_1_4)
        gsched_vector_push (&folder->interface, variable);
      if (!id->becomes_private)
        continue;

      if (folder->ids[type].is_folded)
        value = get_struct_of_builtins (folder, type);
      else
        value = get_builtin (folder, id->builtin, type);
      GSCHED_SPIRV_EMIT (&folder->function, Store, variable, value);
    }
}

void
gsched_folder_build_main (GschedFolder *folder, const GschedFootprint *footprint, const GschedBinding *counts)
{
  GschedIndices *function = &folder->function;
  guint32 work_label, end_label, real_id, z, is_within;

  declare_missing_types (folder);
  work_label = folder->next_id++;
  end_label = folder->next_id++;
  folder->new_main = COMPUTE (folder, Function, folder->void_type, SpvFunctionControlMaskNone, folder->main_type);
  emit_result (folder, function, SpvOpLabel, 0, NULL, 0);
  real_id = load_real_builtin (folder, SpvBuiltInWorkgroupId, folder->uvec3_type);
  folder->n_workgroups = load_counts (folder, counts);
  folder->workgroup_id = compute_workgroup_id (folder, real_id);
  folder->global_id = compute_global_id (folder, real_id, footprint);
  store_builtins (folder);

  /* The surplus workgroups are those past the true grid's last layer. */
  z = get_component (folder, folder->workgroup_id, 2);
  is_within = COMPUTE (folder, ULessThan, folder->bool_type, z, get_component (folder, folder->n_workgroups, 2));
  GSCHED_SPIRV_EMIT (function, SelectionMerge, end_label, SpvSelectionControlMaskNone);
  GSCHED_SPIRV_EMIT (function, BranchConditional, is_within, work_label, end_label);
  GSCHED_SPIRV_EMIT (function, Label, work_label);
  COMPUTE (folder, FunctionCall, folder->void_type, folder->entry_point.operands[1]);
  GSCHED_SPIRV_EMIT (function, Branch, end_label);
  GSCHED_SPIRV_EMIT (function, Label, end_label);
  gsched_spirv_emit (function, SpvOpReturn, NULL, 0);
  gsched_spirv_emit (function, SpvOpFunctionEnd, NULL, 0);
}
