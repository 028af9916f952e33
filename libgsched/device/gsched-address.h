/* A GschedGpuAddress says where a GPU is in the machine: by its DRM nodes, by its place on the PCI bus, or by both.
 *
 * Vulkan, the kernel and the user each know only some of these. Comparing addresses tells which Vulkan device belongs
 * to a DRM node, or to a name such as "renderD128" or "01:00.0". It is a plain value that owns nothing.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include <sys/types.h>

#include "base/gsched-base.h"

/* What is not known is 0 or empty. */
typedef struct
{
  dev_t render;  /* the device number of /dev/dri/renderD* */
  dev_t primary; /* that of /dev/dri/card* */
  char pci[sizeof "ffffffff:ff:ff.f"];
} GschedGpuAddress;

void gsched_address_set_pci (GschedGpuAddress *address, guint domain, guint bus, guint device, guint function);

/* Reads a PCI address, with or without its domain, or the path of a DRM node. Returns FALSE if @text is neither. */
gboolean gsched_address_parse (GschedGpuAddress *address, const char *text);

/* Whether both are of one GPU. DRM nodes decide where both have them. Only otherwise does the PCI address. */
gboolean gsched_address_matches (const GschedGpuAddress *a, const GschedGpuAddress *b);
