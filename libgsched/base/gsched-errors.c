/* The error domain, and errors that many files report.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "base/gsched-errors.h"

#include <errno.h>
#include <gio/gio.h>

/**
 * gsched_error_quark:
 *
 * Gets the domain of [error@Gsched.Error].
 *
 * Returns: the quark
 */
GQuark
gsched_error_quark (void)
{
  return g_quark_from_static_string ("gsched-error-quark");
}

gboolean
gsched_fail_errno (GError **error, const char *what)
{
  int cause = errno;

  g_set_error (error, G_IO_ERROR, g_io_error_from_errno (cause), "%s: %s", _ (what), g_strerror (cause));
  return FALSE;
}

gboolean
gsched_check_name (const char *name, const char *what, GError **error)
{
  if (name == NULL || name[0] == '\0')
    return gsched_fail (error, INVALID, "A %s needs a name", what);
  if (!g_utf8_validate (name, -1, NULL))
    return gsched_fail (error, INVALID, "The name of a %s must be UTF-8", what);
  return TRUE;
}

GError *
gsched_cancelled_error_new (void)
{
  return g_error_new_literal (G_IO_ERROR, G_IO_ERROR_CANCELLED, _ ("The work was cancelled"));
}

gboolean
gsched_error_names_node (const GError *error)
{
  g_autofree char *prefix = g_strdup_printf (_ ("Node “%s”: "), "*");
  g_autofree char *pattern = g_strconcat (prefix, "*", NULL);

  return g_pattern_match_simple (pattern, error->message);
}
