/* Tells the ids in a SPIR-V module from its literals, which may have the same values. It knows each opcode that the
 * validator knows.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "kernel/gsched-spirv.h"

typedef enum
{
  GSCHED_SPIRV_LITERAL, /* any word that is no id */
  GSCHED_SPIRV_RESULT,  /* the id that its instruction defines */
  GSCHED_SPIRV_USED_ID, /* an id that another instruction defines */
} GschedSpirvWordKind;

/* The kind of each word of one module. It borrows the module's code. */
typedef struct
{
  const guint32 *words;
  guint8 *kinds;
} GschedSpirvIds;

/* @code is a valid module. */
GschedSpirvIds gsched_spirv_find_ids (GBytes *code);

/* @word points into the module. */
static inline GschedSpirvWordKind
gsched_spirv_get_kind (const GschedSpirvIds *ids, const guint32 *word)
{
  return ids->kinds[word - ids->words];
}

static inline void
gsched_spirv_ids_clear (GschedSpirvIds *ids)
{
  g_clear_pointer (&ids->kinds, g_free);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (GschedSpirvIds, gsched_spirv_ids_clear)
