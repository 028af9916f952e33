/* Finds the catalogues when the first message is needed, so that a program has nothing to set up.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "base/gsched-i18n.h"

#include <errno.h>
#include <libintl.h>
#include <pthread.h>

#include "gsched-locale-folder.h"

#define DOMAIN "gsched"

static void
bind_domain (void)
{
  /* An app that bundles the catalogues may have bound the domain itself. One that is not bound has the C library's
   * folder, as any unknown domain has. */
  if (g_strcmp0 (bindtextdomain (DOMAIN, NULL), bindtextdomain (DOMAIN "-unbound", NULL)) == 0)
    bindtextdomain (DOMAIN, GSCHED_LOCALE_FOLDER);
  bind_textdomain_codeset (DOMAIN, "UTF-8");
}

const char *
gsched_gettext (const char *message)
{
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  int cause = errno;

  pthread_once (&once, bind_domain);
  message = g_dgettext (DOMAIN, message);
  errno = cause;
  return message;
}
