/* A GLSL shader's text, with all that says how to compile it. It borrows what it points to.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include <glib.h>

#include "base/gsched-gio-types.h"

typedef struct
{
  const char *name; /* for messages; the file's path if there is one */
  const char *text; /* as an editor saved it; it need not end with a NUL */
  gsize length;
  GFile *folder;              /* the shader's own, for #include */
  GPtrArray *include_folders; /* of GFile; may be NULL */
  const char *const *defines; /* each "NAME" or "NAME=VALUE", and then NULL; may be NULL */
  GCancellable *cancellable;  /* may be NULL */
  GPtrArray *files;           /* gets the GFile of each include; may be NULL */
} GschedGlsl;
