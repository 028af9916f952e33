/* Where a GPU is in the machine, as Vulkan, DRM and users each name it.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include <sys/types.h>

#include "base/gsched-base.h"

/* What is not known is 0 or empty. */
typedef struct
{
  dev_t render;
  dev_t primary;
  char pci[sizeof "ffffffff:ff:ff.f"];
} GschedAddress;

void gsched_address_set_pci (GschedAddress *address, guint domain, guint bus, guint device, guint function);

/* Takes a PCI address, with or without its domain, or the path of a DRM node. */
gboolean gsched_address_parse (GschedAddress *address, const char *text);

/* Nodes decide where both have them. Only otherwise does the PCI address. */
gboolean gsched_address_matches (const GschedAddress *a, const GschedAddress *b);
