/* The state of one call of gsched_spirv_fold(), on whose stack it lives. gsched-spirv-fold.c reads the module into it
 * and writes the folded one. In between, gsched-spirv-fold-main.c builds what is added.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "kernel/gsched-fold.h"
#include "kernel/gsched-spirv.h"

/* What is known about one id of the original module. */
typedef struct
{
  const guint32 *operands; /* of the declaration of a variable, a pointer type or a struct */
  guint32 n_operands;
  SpvBuiltIn builtin;       /* 0 if it is none; that is Position, which no compute shader has */
  guint32 private_type;     /* for a pointer type to an input: the same to private memory */
  gboolean is_folded;       /* a struct with a member that folding changes */
  gboolean becomes_private; /* an input variable that folding changes, or a pointer into one */
} GschedFolderId;

/* A member of a struct that is a built-in. */
typedef struct
{
  guint32 type;
  guint32 index;
  SpvBuiltIn builtin;
} GschedFolderMember;

typedef struct
{
  guint32 version;
  guint32 next_id;
  GschedFolderId *ids;
  GSCHED_VECTOR (GschedFolderMember) members;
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
  GschedIndices interface;
  GschedIndices annotations;
  GschedIndices declarations;
  GschedIndices function;
} GschedFolder;

#define GSCHED_SPIRV_OPERANDS(...) (const guint32[]){ __VA_ARGS__ }, G_N_ELEMENTS (((const guint32[]){ __VA_ARGS__ }))
#define GSCHED_SPIRV_EMIT(words, op, ...) gsched_spirv_emit (words, SpvOp##op, GSCHED_SPIRV_OPERANDS (__VA_ARGS__))

/* The type of what a variable holds. */
static inline guint32
gsched_folder_get_value_type (const GschedFolder *folder, guint32 variable)
{
  const guint32 *declaration = folder->ids[variable].operands;
  const guint32 *pointer_type;

  g_assert (declaration != NULL);
  pointer_type = folder->ids[declaration[0]].operands;
  g_assert (pointer_type != NULL);
  return pointer_type[2];
}

/* Fills in @new_main and the additions to each section. */
void gsched_folder_build_main (GschedFolder *folder, const GschedFootprint *footprint, const GschedBinding *counts);
