/* Rewrites a module for a folded dispatch (gsched-fold.h).
 *
 * The variables that hold WorkgroupId, NumWorkgroups and GlobalInvocationId become private, so every way of reading
 * them still works. A new entry point gives them their values, and then calls the module's own:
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

#include "kernel/gsched-fold.h"

#include "kernel/gsched-spirv.h"

/* The first with the storage class StorageBuffer. */
#define VERSION_1_3 0x00010300
/* The first in which an entry point lists all of its global variables, and not only inputs and outputs. */
#define VERSION_1_4 0x00010400

typedef GSCHED_VECTOR (guint32) Words;

/* What is known about one id of the original module. */
typedef struct
{
  const guint32 *operands; /* of the declaration of a variable, a pointer type or a struct */
  guint32 n_operands;
  SpvBuiltIn builtin;       /* 0 if it is none; that is Position, which no compute shader has */
  guint32 private_type;     /* for a pointer type to an input: the same to private memory */
  gboolean is_folded;       /* a struct with a member that folding changes */
  gboolean becomes_private; /* an input variable that folding changes, or a pointer into one */
} Id;

/* A member of a struct that is a built-in. */
typedef struct
{
  guint32 type;
  guint32 index;
  SpvBuiltIn builtin;
} Member;

typedef struct
{
  guint32 version;
  guint32 next_id;
  Id *ids;
  GSCHED_VECTOR (Member) members;
  GschedSpirvInstruction entry_point;
  guint32 first_interface; /* the index of the entry point's operand that follows its name */

  /* Types. A module may declare each of these only once. */
  guint32 void_type;
  guint32 main_type;
  guint32 bool_type;
  guint32 uint_type;
  guint32 uvec3_type;

  /* The true values of the three built-ins, in the new entry point. */
  guint32 workgroup_id;
  guint32 n_workgroups;
  guint32 global_id;

  /* What is added to each section of the module. */
  guint32 new_main;
  Words interface;
  Words annotations;
  Words declarations;
  Words function;
} Folder;

static void
append (Words *words, const guint32 *more, gsize count)
{
  for (gsize i = 0; i < count; i++)
    gsched_vector_push (words, more[i]);
}

static void
emit (Words *words, SpvOp opcode, const guint32 *operands, guint32 n_operands)
{
  gsched_vector_push (words, (n_operands + 1) << SpvWordCountShift | opcode);
  append (words, operands, n_operands);
}

/* Appends an instruction whose result is a new id, and returns that. @type is 0 where it has none. */
static guint32
emit_result (Folder *folder, Words *words, SpvOp opcode, guint32 type, const guint32 *operands, guint32 n_operands)
{
  guint32 n_words = n_operands + (type != 0 ? 3 : 2);

  gsched_vector_push (words, n_words << SpvWordCountShift | opcode);
  if (type != 0)
    gsched_vector_push (words, type);
  gsched_vector_push (words, folder->next_id);
  append (words, operands, n_operands);
  return folder->next_id++;
}

#define OPERANDS(...) (const guint32[]){ __VA_ARGS__ }, G_N_ELEMENTS (((const guint32[]){ __VA_ARGS__ }))
#define EMIT(words, op, ...) emit (words, SpvOp##op, OPERANDS (__VA_ARGS__))
#define DECLARE(folder, op, type, ...)                                                                                 \
  emit_result (folder, &(folder)->declarations, SpvOp##op, type, OPERANDS (__VA_ARGS__))
#define COMPUTE(folder, op, type, ...)                                                                                 \
  emit_result (folder, &(folder)->function, SpvOp##op, type, OPERANDS (__VA_ARGS__))

static gboolean
is_folded_builtin (SpvBuiltIn builtin)
{
  return builtin == SpvBuiltInWorkgroupId || builtin == SpvBuiltInNumWorkgroups ||
         builtin == SpvBuiltInGlobalInvocationId;
}

/* The type of what a variable holds. */
static guint32
get_value_type (const Folder *folder, guint32 variable)
{
  const guint32 *declaration = folder->ids[variable].operands;
  const guint32 *pointer_type;

  g_assert (declaration != NULL);
  pointer_type = folder->ids[declaration[0]].operands;
  g_assert (pointer_type != NULL);
  return pointer_type[2];
}

static void
add_member (Folder *folder, guint32 type, guint32 index, SpvBuiltIn builtin)
{
  gsched_vector_push (&folder->members, (Member){ .type = type, .index = index, .builtin = builtin });
  folder->ids[type].is_folded |= is_folded_builtin (builtin);
}

static void
read_annotation (Folder *folder, const GschedSpirvInstruction *instruction)
{
  const guint32 *operands = instruction->operands;
  Id *ids = folder->ids;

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
keep_operands (Id *id, const GschedSpirvInstruction *instruction)
{
  id->operands = instruction->operands;
  id->n_operands = instruction->n_operands;
}

static void
read_declaration (Folder *folder, const GschedSpirvInstruction *instruction)
{
  const guint32 *operands = instruction->operands;
  Id *ids = folder->ids;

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
        ids[operands[1]].becomes_private =
            is_folded_builtin (ids[operands[1]].builtin) || ids[get_value_type (folder, operands[1])].is_folded;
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
read_module (Folder *folder, GBytes *code, const char *entry_point)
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

static void
declare_missing_types (Folder *folder)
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
load_real_builtin (Folder *folder, SpvBuiltIn builtin, guint32 type)
{
  guint32 pointer_type = DECLARE (folder, TypePointer, 0, SpvStorageClassInput, type);
  guint32 variable = DECLARE (folder, Variable, pointer_type, SpvStorageClassInput);

  EMIT (&folder->annotations, Decorate, variable, SpvDecorationBuiltIn, builtin);
  gsched_vector_push (&folder->interface, variable);
  return COMPUTE (folder, Load, type, variable);
}

/* Declares the buffer of counts, and returns them. */
static guint32
load_counts (Folder *folder, const GschedBinding *binding)
{
  gboolean is_buffer_block = binding->kind != GSCHED_BINDING_UNIFORM_BUFFER && folder->version < VERSION_1_3;
  SpvStorageClass storage = binding->kind == GSCHED_BINDING_UNIFORM_BUFFER || is_buffer_block
                                ? SpvStorageClassUniform
                                : SpvStorageClassStorageBuffer;
  guint32 block_type = DECLARE (folder, TypeStruct, 0, folder->uvec3_type);
  guint32 pointer_type = DECLARE (folder, TypePointer, 0, storage, block_type);
  guint32 variable = DECLARE (folder, Variable, pointer_type, storage);
  guint32 block = COMPUTE (folder, Load, block_type, variable);

  EMIT (&folder->annotations, Decorate, block_type, is_buffer_block ? SpvDecorationBufferBlock : SpvDecorationBlock);
  EMIT (&folder->annotations, MemberDecorate, block_type, 0, SpvDecorationOffset, 0);
  if (binding->kind != GSCHED_BINDING_UNIFORM_BUFFER)
    EMIT (&folder->annotations, MemberDecorate, block_type, 0, SpvDecorationNonWritable);
  EMIT (&folder->annotations, Decorate, variable, SpvDecorationDescriptorSet, binding->set);
  EMIT (&folder->annotations, Decorate, variable, SpvDecorationBinding, binding->binding);
  if (folder->version >= VERSION_1_4)
    gsched_vector_push (&folder->interface, variable);
  return COMPUTE (folder, CompositeExtract, folder->uvec3_type, block, 0);
}

static guint32
get_component (Folder *folder, guint32 vector, guint32 axis)
{
  return COMPUTE (folder, CompositeExtract, folder->uint_type, vector, axis);
}

/* The place in the true grid of the workgroup that is at @real_id in the device's. */
static guint32
compute_workgroup_id (Folder *folder, guint32 real_id)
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
compute_global_id (Folder *folder, guint32 real_id, const GschedFootprint *footprint)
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
get_builtin (Folder *folder, SpvBuiltIn builtin, guint32 type)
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
get_struct_of_builtins (Folder *folder, guint32 type)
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
store_builtins (Folder *folder)
{
  for (guint32 i = folder->first_interface; i < folder->entry_point.n_operands; i++)
    {
      guint32 variable = folder->entry_point.operands[i];
      const Id *id = &folder->ids[variable];
      guint32 type = get_value_type (folder, variable);
      guint32 value;

      if (!id->becomes_private || folder->version >= VERSION_1_4)
        gsched_vector_push (&folder->interface, variable);
      if (!id->becomes_private)
        continue;

      if (folder->ids[type].is_folded)
        value = get_struct_of_builtins (folder, type);
      else
        value = get_builtin (folder, id->builtin, type);
      EMIT (&folder->function, Store, variable, value);
    }
}

static void
build_main (Folder *folder, const GschedFootprint *footprint, const GschedBinding *counts)
{
  Words *function = &folder->function;
  guint32 work_label = folder->next_id++;
  guint32 end_label = folder->next_id++;
  guint32 real_id, z, is_within;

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
  EMIT (function, SelectionMerge, end_label, SpvSelectionControlMaskNone);
  EMIT (function, BranchConditional, is_within, work_label, end_label);
  EMIT (function, Label, work_label);
  COMPUTE (folder, FunctionCall, folder->void_type, folder->entry_point.operands[1]);
  EMIT (function, Branch, end_label);
  EMIT (function, Label, end_label);
  emit (function, SpvOpReturn, NULL, 0);
  emit (function, SpvOpFunctionEnd, NULL, 0);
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
is_left_out (const Folder *folder, const GschedSpirvInstruction *instruction)
{
  const guint32 *operands = instruction->operands;
  const Id *ids = folder->ids;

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
copy_entry_point (const Folder *folder, Words *module)
{
  guint32 n_words = 1 + folder->first_interface + folder->interface.len;

  append (module,
          OPERANDS (n_words << SpvWordCountShift | SpvOpEntryPoint, SpvExecutionModelGLCompute, folder->new_main));
  append (module, &folder->entry_point.operands[2], folder->first_interface - 2);
  append (module, folder->interface.data, folder->interface.len);
}

/* A pointer is defined before it is used, so one pass finds all that lead into a variable. */
static void
copy_instruction (const Folder *folder, const GschedSpirvInstruction *instruction, Words *module)
{
  Id *ids = folder->ids;
  guint32 *operands;

  emit (module, instruction->opcode, instruction->operands, instruction->n_operands);
  operands = module->data + module->len - instruction->n_operands;

  switch ((guint) instruction->opcode)
    {
    case SpvOpExecutionMode:
    case SpvOpExecutionModeId:
      operands[0] = folder->new_main;
      break;
    case SpvOpTypePointer: /* result, storage class, type */
      if (operands[1] == SpvStorageClassInput)
        EMIT (module, TypePointer, ids[operands[0]].private_type, SpvStorageClassPrivate, operands[2]);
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
flush (Words *module, Words *additions)
{
  append (module, additions->data, additions->len);
  additions->len = 0;
}

static GBytes *
write_module (Folder *folder, GBytes *code)
{
  Words module = { 0 };

  append (&module, g_bytes_get_data (code, NULL), GSCHED_SPIRV_HEADER_WORDS);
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
  g_autofree Id *ids = g_new0 (Id, header[GSCHED_SPIRV_ID_BOUND]);
  Folder folder = { .version = header[GSCHED_SPIRV_VERSION], .next_id = header[GSCHED_SPIRV_ID_BOUND], .ids = ids };
  GBytes *folded;

  read_module (&folder, code, entry_point);
  declare_missing_types (&folder);
  build_main (&folder, footprint, counts);
  folded = write_module (&folder, code);

  gsched_vector_clear (&folder.members);
  gsched_vector_clear (&folder.interface);
  gsched_vector_clear (&folder.annotations);
  gsched_vector_clear (&folder.declarations);
  gsched_vector_clear (&folder.function);
  return folded;
}
