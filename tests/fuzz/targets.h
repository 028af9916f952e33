/* Everything that gsched parses, as functions of some bytes. Each must return, and say nothing, whatever they are.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include <gsched.h>

typedef struct
{
  const char *name;
  /* Returns whether the file was accepted. */
  gboolean (*read) (GFile *file, GError **error);
  /* Adds a GBytes for each of some valid files. */
  void (*add_seeds) (GPtrArray *seeds);
} FuzzTarget;

void fuzz_add_nested_models (GPtrArray *seeds);

/* Aborts if there is none of that name. */
const FuzzTarget *fuzz_find_target (const char *name);
gboolean fuzz_run (const FuzzTarget *target, const guint8 *data, gsize size);
