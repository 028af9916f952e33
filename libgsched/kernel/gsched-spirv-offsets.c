/* Lays blocks out again for other lengths of their arrays.
 *
 * A module does not name the rule that laid a block out. So each rule is tried with the lengths that the compiler used,
 * and one that gives the module's offsets is applied to the new lengths. If several do, they must agree. A block that
 * follows no rule has offsets that its author chose: those stay, and must leave room. The rules are those of the Vulkan
 * specification's "Offset and Stride Assignment".
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "kernel/gsched-spirv-offsets.h"

/* std140 aligns arrays and structs to this. */
#define STD140_ALIGNMENT 16
#define CURE _ ("put each such array last in a block of its own, or set its length with a #define")

typedef enum
{
  RULE_STD430,
  RULE_STD140,
  RULE_SCALAR,
  N_RULES
} Rule;

/* How a rule lays out one type. */
typedef struct
{
  guint64 size;
  guint64 alignment;
  guint64 stride;          /* of an array */
  gboolean is_as_declared; /* the module has these offsets and strides, also in the types within it */
} Placement;

typedef struct
{
  Placement *by_id;
  guint64 *offsets; /* by the index of a member */
} Layout;

typedef struct
{
  const GschedShader *shader;
  GschedSpirvTypes types; /* with the new lengths */
  const guint32 *old_words;
  guint32 *words;   /* the copy */
  guint8 *is_set;   /* for each of those, whether a rule has given it a value */
  guint8 *has_rule; /* by the id of a block's type */
} Rewriter;

static void
layout_clear (Layout *layout)
{
  g_free (layout->by_id);
  g_free (layout->offsets);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Layout, layout_clear)

static void
place_array (
    const GschedSpirvTypes *types, const GschedSpirvType *type, Rule rule, const Layout *layout, Placement *array)
{
  Placement element = layout->by_id[type->element];

  /* The size of a matrix depends on the member that has it, and on no constant. */
  if (types->by_id[type->element].kind == GSCHED_SPIRV_MATRIX)
    element.size = gsched_spirv_read_word (type->stride);

  array->alignment = MAX (element.alignment, rule == RULE_STD140 ? STD140_ALIGNMENT : 1);
  array->stride = gsched_align_up (element.size, array->alignment);
  array->size = gsched_repeat_bytes (type->count, array->stride);
  if (rule == RULE_SCALAR && type->count > 0)
    array->size -= MIN (array->size, array->stride - element.size);
  array->is_as_declared = element.is_as_declared && array->stride == gsched_spirv_read_word (type->stride);
}

static Placement
place_member (const GschedSpirvTypes *types, const GschedSpirvMember *member, Rule rule, const Layout *layout)
{
  const GschedSpirvType *type = &types->by_id[member->type];
  Placement placement = layout->by_id[member->type];
  guint32 length;

  if (types->by_id[type->innermost].kind == GSCHED_SPIRV_MATRIX && rule != RULE_SCALAR)
    placement.alignment = MAX (placement.alignment, member->matrix_stride);
  if (type->kind == GSCHED_SPIRV_MATRIX)
    placement.size = (guint64) gsched_spirv_member_count_vectors (types, member, &length) * member->matrix_stride;
  return placement;
}

static void
place_struct (
    const GschedSpirvTypes *types, const GschedSpirvType *type, Rule rule, const Layout *layout, Placement *whole)
{
  whole->alignment = rule == RULE_STD140 ? STD140_ALIGNMENT : 1;
  for (guint32 i = 0; i < type->count; i++)
    {
      const GschedSpirvMember *member = gsched_spirv_get_member (types, type, i);
      Placement part = place_member (types, member, rule, layout);
      guint64 offset = gsched_align_up (whole->size, part.alignment);

      layout->offsets[type->first_member + i] = offset;
      whole->size = MIN (offset + part.size, GSCHED_MAX_BYTES);
      whole->alignment = MAX (whole->alignment, part.alignment);
      whole->is_as_declared &= part.is_as_declared && member->offset != NULL && *member->offset == offset;
    }
  if (rule != RULE_SCALAR)
    whole->size = gsched_align_up (whole->size, whole->alignment);
}

static Layout
lay_out (const GschedSpirvTypes *types, GBytes *code, Rule rule)
{
  guint32 bound = gsched_spirv_get_id_bound (code);
  Layout layout = { .by_id = g_new (Placement, bound), .offsets = g_new0 (guint64, types->members.len + 1) };

  /* No rule is known for an opaque type. */
  for (guint32 id = 0; id < bound; id++)
    layout.by_id[id] = (Placement){ .alignment = 1, .is_as_declared = types->by_id[id].kind != GSCHED_SPIRV_OPAQUE };

  GSCHED_EACH (id, &types->order)
    {
      const GschedSpirvType *type = &types->by_id[*id];
      Placement *placement = &layout.by_id[*id];

      if (type->kind == GSCHED_SPIRV_STRUCT)
        place_struct (types, type, rule, &layout, placement);
      else if (type->kind == GSCHED_SPIRV_ARRAY)
        place_array (types, type, rule, &layout, placement);
      else if (type->dtype != NULL)
        {
          placement->size = type->data_bytes;
          placement->alignment = gsched_dtype_size (type->dtype);
          if (type->kind == GSCHED_SPIRV_VECTOR && rule != RULE_SCALAR)
            placement->alignment *= type->count == 2 ? 2 : 4;
        }
    }
  return layout;
}

/* Gives the copy of @word a value. Returns FALSE if it does not fit, or another rule has given a different one. */
static gboolean
set_word (Rewriter *rewriter, const guint32 *word, guint64 value)
{
  gsize index = word - rewriter->old_words;

  if (value > G_MAXUINT32 || (rewriter->is_set[index] && rewriter->words[index] != value))
    return FALSE;
  rewriter->words[index] = value;
  rewriter->is_set[index] = TRUE;
  return TRUE;
}

/* Writes the offsets and strides of @layout for the type @root and those within it. */
static gboolean
apply (Rewriter *rewriter, const Layout *layout, guint32 root)
{
  const GschedSpirvTypes *types = &rewriter->types;
  g_autofree guint8 *is_within = g_new0 (guint8, gsched_spirv_get_id_bound (rewriter->shader->code));

  is_within[root] = TRUE;
  for (guint32 position = types->order.len; position-- > 0;)
    {
      guint32 id = types->order.data[position];
      const GschedSpirvType *type = &types->by_id[id];

      if (!is_within[id] || !type->is_movable)
        continue;
      if (type->kind == GSCHED_SPIRV_ARRAY)
        {
          is_within[type->element] = TRUE;
          if (type->stride == NULL || !set_word (rewriter, type->stride, layout->by_id[id].stride))
            return FALSE;
          continue;
        }
      for (guint32 i = 0; i < type->count; i++)
        {
          const GschedSpirvMember *member = gsched_spirv_get_member (types, type, i);

          is_within[member->type] = TRUE;
          if (!set_word (rewriter, member->offset, layout->offsets[type->first_member + i]))
            return FALSE;
        }
    }
  return TRUE;
}

static gboolean
needs_moving (const Rewriter *rewriter, const GschedInterfaceBlock *block)
{
  return (block->usage & GSCHED_USAGE_NAMED) != 0 && rewriter->types.by_id[block->type].is_movable;
}

/* Applies @rule to the blocks that follow it with the lengths of @declared. */
static gboolean
try_rule (Rewriter *rewriter, const GschedSpirvTypes *declared, Rule rule, guint64 *features, GError **error)
{
  g_auto (Layout) before = lay_out (declared, rewriter->shader->code, rule);
  g_auto (Layout) after = lay_out (&rewriter->types, rewriter->shader->code, rule);

  GSCHED_EACH (block, &rewriter->shader->blocks)
    {
      if (!needs_moving (rewriter, block) || !before.by_id[block->type].is_as_declared)
        continue;
      if (!apply (rewriter, &after, block->type))
        return gsched_fail (
            error, UNSUPPORTED,
            "The members of %s at binding %u cannot follow the specialization constants, since they would pass 4 GiB "
            "or the module does not show whether their layout is std430 or scalar: %s",
            block->text, block->binding, CURE);
      if (rule == RULE_SCALAR && !rewriter->has_rule[block->type] && !after.by_id[block->type].is_as_declared)
        *features |= GSCHED_FEATURE_BIT (SCALAR_LAYOUT);
      rewriter->has_rule[block->type] = TRUE;
    }
  return TRUE;
}

/* GLSL has the scalar layout only with an extension, which a module lists unless its debug information is stripped. */
static gboolean
may_have_scalar_layout (const GschedShader *shader)
{
  gboolean is_glsl = FALSE;

  GSCHED_EACH_INSTRUCTION (instruction, shader->code)
    {
      if (instruction.opcode == SpvOpSource)
        is_glsl = instruction.operands[0] == SpvSourceLanguageGLSL;
      if (instruction.opcode == SpvOpSourceExtension &&
          g_str_equal (gsched_spirv_get_string (&instruction, 0), "GL_EXT_scalar_block_layout"))
        return TRUE;
    }
  return !is_glsl || (shader->features & GSCHED_FEATURE_BIT (SCALAR_LAYOUT)) != 0;
}

static gboolean
try_rules (Rewriter *rewriter, guint64 *features, GError **error)
{
  GBytes *code = rewriter->shader->code;
  g_autofree guint32 *values = gsched_shader_evaluate_constants (rewriter->shader, NULL);
  guint n_rules = may_have_scalar_layout (rewriter->shader) ? N_RULES : RULE_SCALAR;
  g_auto (GschedSpirvTypes) evaluated = { 0 };
  g_auto (GschedSpirvTypes) unevaluated = { 0 };

  /* A compiler lays an array out for its constant's default. But glslang takes a formula, such as 2 * N, for 1. */
  gsched_spirv_types_init (&evaluated, code, values);
  GSCHED_EACH_INSTRUCTION (instruction, code)
    if (instruction.opcode == SpvOpSpecConstantOp)
      values[instruction.operands[1]] = 1;
  gsched_spirv_types_init (&unevaluated, code, values);

  for (Rule rule = 0; rule < n_rules; rule++)
    {
      if (!try_rule (rewriter, &evaluated, rule, features, error))
        return FALSE;
      if (!try_rule (rewriter, &unevaluated, rule, features, error))
        return FALSE;
    }
  return TRUE;
}

static char *
name_member (const GschedSpirvMember *member, guint32 index)
{
  if (member->name == NULL || member->name[0] == '\0')
    return g_strdup_printf ("%u", index);
  return g_utf8_make_valid (member->name, -1);
}

/* Whether the member at @index of @type ends before each that starts after it. */
static gboolean
check_member (const GschedSpirvTypes *types, const GschedSpirvType *type, guint32 index, GError **error)
{
  const GschedSpirvMember *member = gsched_spirv_get_member (types, type, index);
  const GschedSpirvType *part = &types->by_id[member->type];
  guint64 start = gsched_spirv_read_word (member->offset);
  guint64 end = start + gsched_spirv_member_get_extent (types, member);
  g_autofree char *name = name_member (member, index);

  for (guint32 i = 0; i < type->count; i++)
    {
      const GschedSpirvMember *other = gsched_spirv_get_member (types, type, i);
      guint64 other_start = gsched_spirv_read_word (other->offset);
      gboolean is_later = other_start > start || (other_start == start && i > index);
      g_autofree char *other_name = NULL;

      if (!is_later || (other_start >= end && !part->is_open))
        continue;
      other_name = name_member (other, i);
      if (part->is_open)
        return gsched_fail (error, UNSUPPORTED,
                            "The member “%s” cannot be placed after “%s”, whose length cannot be worked out: %s",
                            other_name, name, CURE);
      return gsched_fail (error, UNSUPPORTED,
                          "The specialization constants make the member “%s” overlap “%s”, in a block with offsets of "
                          "its own: leave more room, %s",
                          name, other_name, CURE);
    }

  for (; part->kind == GSCHED_SPIRV_ARRAY; part = &types->by_id[part->element])
    {
      const GschedSpirvType *element = &types->by_id[part->element];

      if (element->is_specialized && (element->is_open || element->extent > gsched_spirv_read_word (part->stride)))
        return gsched_fail (error, UNSUPPORTED,
                            "The stride of the member “%s” cannot follow the specialization constants, so its elements "
                            "may overlap: %s",
                            name, CURE);
    }
  return TRUE;
}

/* Checks the result, whatever made it: in the blocks that the code uses, nothing may overlap. */
static gboolean
check_room (const Rewriter *rewriter, GBytes *code, const guint32 *values, GError **error)
{
  g_autofree guint8 *is_used = g_new0 (guint8, gsched_spirv_get_id_bound (code));
  g_auto (GschedSpirvTypes) types = { 0 };

  gsched_spirv_types_init (&types, code, values);
  GSCHED_EACH (block, &rewriter->shader->blocks)
    is_used[block->type] |= (block->usage & GSCHED_USAGE_NAMED) != 0;

  for (guint32 position = types.order.len; position-- > 0;)
    {
      const GschedSpirvType *type = &types.by_id[types.order.data[position]];

      if (type->kind != GSCHED_SPIRV_STRUCT || !is_used[types.order.data[position]])
        continue;
      for (guint32 i = 0; i < type->count; i++)
        {
          const GschedSpirvType *part = &types.by_id[gsched_spirv_get_member (&types, type, i)->type];

          is_used[part->innermost] = TRUE;
          if (part->is_specialized && !check_member (&types, type, i, error))
            return FALSE;
        }
    }
  return TRUE;
}

GBytes *
gsched_spirv_move_members (
    const GschedShader *shader, const guint8 *constants, guint64 *features, gboolean *has_gaps, GError **error)
{
  gsize size;
  const guint32 *old_words = g_bytes_get_data (shader->code, &size);
  guint32 *words = g_memdup2 (old_words, size);
  g_autoptr (GBytes) code = g_bytes_new_take (words, size);
  g_autofree guint32 *values = gsched_shader_evaluate_constants (shader, constants);
  g_autofree guint8 *is_set = g_new0 (guint8, gsched_spirv_count_words (code));
  g_autofree guint8 *has_rule = g_new0 (guint8, gsched_spirv_get_id_bound (code));
  Rewriter rewriter = {
    .shader = shader, .old_words = old_words, .words = words, .is_set = is_set, .has_rule = has_rule
  };
  gboolean has_room = check_room (&rewriter, shader->code, values, NULL);
  guint64 new_features = *features;
  gboolean is_moved;

  gsched_spirv_types_init (&rewriter.types, shader->code, values);
  is_moved = try_rules (&rewriter, &new_features, has_room ? NULL : error);
  gsched_spirv_types_clear (&rewriter.types);

  *has_gaps = has_room && (!is_moved || !g_bytes_equal (code, shader->code));
  if (has_room)
    return g_bytes_ref (shader->code);

  if (!is_moved || !check_room (&rewriter, code, values, error))
    return NULL;
  *features = new_features;
  return g_steal_pointer (&code);
}
