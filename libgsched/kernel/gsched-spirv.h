/* What the files of this folder share: a walk over a module's instructions, and the steps of reflection.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include <spirv/unified1/spirv.h>

#include "kernel/gsched-shader.h"

#define GSCHED_SPIRV_HEADER_WORDS 5

/* Only for modules that have passed validation. */
typedef struct
{
  const guint32 *next;
  const guint32 *end;
  guint32 id_bound;
  SpvOp opcode;
  const guint32 *operands;
  guint32 n_operands;
} GschedSpirvWalk;

static inline GschedSpirvWalk
gsched_spirv_walk (GBytes *code)
{
  gsize size;
  const guint32 *words = g_bytes_get_data (code, &size);

  return (GschedSpirvWalk){ .next = words + GSCHED_SPIRV_HEADER_WORDS, .end = words + size / 4, .id_bound = words[3] };
}

static inline gboolean
gsched_spirv_next (GschedSpirvWalk *walk)
{
  if (walk->next >= walk->end)
    return FALSE;

  walk->opcode = (SpvOp) (walk->next[0] & SpvOpCodeMask);
  walk->n_operands = (walk->next[0] >> SpvWordCountShift) - 1;
  walk->operands = walk->next + 1;
  walk->next = walk->operands + walk->n_operands;
  return TRUE;
}

/* For each id of a buffer variable, the GschedAccess that the code makes to it. */
guint8 *gsched_spirv_find_accesses (GBytes *code);
/* Adds to @features those that the module's capabilities need. */
gboolean gsched_spirv_find_features (GBytes *code, guint64 *features, GError **error);
/* Fills the entry point, bindings, parameters and constants of @shader from its code. */
gboolean gsched_spirv_reflect (GschedShader *shader, GError **error);
