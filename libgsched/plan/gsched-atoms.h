/* Cuts roots into atoms: ranges that every use covers wholly or not at all. Transfers track each atom by itself.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "plan/gsched-passes.h"

typedef struct
{
  guint64 start;      /* it ends where the next starts */
  guint64 valid;      /* the pools that have its current value */
  guint32 last_need;  /* past the last position in the order that needs its value */
  guint32 last_write; /* past the last position that writes it */
  guint32 source;     /* the pool where its value was made */
} GschedAtom;

typedef struct
{
  GSCHED_VECTOR (GschedAtom) atoms; /* each root has one more, for its end */
  guint32 *first;                   /* by root; a root that is not tracked has none */
  guint32 *next_uses;               /* by use: the next position that uses any of its bytes, or GSCHED_NONE */
} GschedAtoms;

void gsched_atoms_init (GschedAtoms *atoms, const GschedPlanner *planner, const guint8 *tracked);
void gsched_atoms_clear (GschedAtoms *atoms);
/* The atom of @root that starts at @offset. */
GschedAtom *gsched_atoms_find (const GschedAtoms *atoms, guint32 root, guint64 offset);

#define GSCHED_EACH_ATOM(atom, atoms, root, from, to)                                                                  \
  for (GschedAtom * (atom) = gsched_atoms_find (atoms, root, from); (atom)->start < (to); (atom)++)
