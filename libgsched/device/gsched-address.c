/* Parses and compares the addresses of GPUs.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "device/gsched-address.h"

#include <sys/stat.h>

void
gsched_address_set_pci (GschedGpuAddress *address, guint domain, guint bus, guint device, guint function)
{
  g_snprintf (address->pci, sizeof address->pci, "%04x:%02x:%02x.%x", domain, bus, device, function);
}

static guint
fetch_hex (const GMatchInfo *match, int group)
{
  g_autofree char *digits = g_match_info_fetch (match, group);

  return g_ascii_strtoull (digits, NULL, 16);
}

gboolean
gsched_address_parse (GschedGpuAddress *address, const char *text)
{
  g_autoptr (GRegex) pci = g_regex_new ("^(?:([0-9a-f]{1,8}):)?([0-9a-f]{2}):([0-9a-f]{2})\\.([0-7])$",
                                        G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
  g_autofree char *path = g_str_has_prefix (text, "renderD") ? g_strconcat ("/dev/dri/", text, NULL) : g_strdup (text);
  g_autoptr (GMatchInfo) match = NULL;
  struct stat status;

  *address = (GschedGpuAddress){ 0 };
  if (g_regex_match (pci, text, 0, &match))
    gsched_address_set_pci (address, fetch_hex (match, 1), fetch_hex (match, 2), fetch_hex (match, 3),
                            fetch_hex (match, 4));
  else if (g_path_is_absolute (path) && stat (path, &status) == 0 && S_ISCHR (status.st_mode))
    address->render = address->primary = status.st_rdev; /* it may be either kind of node */
  return address->pci[0] != '\0' || address->render != 0;
}

gboolean
gsched_address_matches (const GschedGpuAddress *a, const GschedGpuAddress *b)
{
  gboolean have_render = a->render != 0 && b->render != 0;
  gboolean have_primary = a->primary != 0 && b->primary != 0;

  if (have_render || have_primary)
    return (have_render && a->render == b->render) || (have_primary && a->primary == b->primary);
  return a->pci[0] != '\0' && g_str_equal (a->pci, b->pci);
}
