/* Compiles a compute shader from GLSL to SPIR-V. Any thread may do so at any time.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include <glib.h>

/* A shader's source. It borrows all that it points to. */
typedef struct
{
  const char *name; /* for messages; the file's path if there is one */
  const char *text; /* as an editor saved it; it need not end with a NUL */
  gsize length;
  const char *folder;         /* where #include looks, or NULL for the current folder */
  const char *const *defines; /* each "NAME" or "NAME=VALUE", and then NULL; may be NULL */
} GschedGlsl;

/* Returns SPIR-V. @standalone receives new GLSL text that needs no other file, and gives the same module with the same
 * defines. That is what a saved graph holds. */
GBytes *gsched_glsl_compile (const GschedGlsl *glsl, char **standalone, GError **error);
