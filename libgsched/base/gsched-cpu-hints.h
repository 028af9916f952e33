/* Hints to the processor about its cache and about spinning. They change speed only, never a result.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include <glib.h>

#define GSCHED_CACHE_LINE 64
/* Stands between members of a struct that different threads write, so that they do not share a cache line. */
#define GSCHED_PADDING char G_PASTE (padding_, __LINE__)[GSCHED_CACHE_LINE]

/* Pauses for one turn of a spinning wait. */
static inline void
gsched_cpu_pause (void)
{
#if defined(__x86_64__) || defined(__i386__)
  __builtin_ia32_pause ();
#elif defined(__aarch64__)
  __asm__ volatile("yield");
#endif
}

/* Fetches the line at @address for writing. Lines that another core has written take about 100 ns each to come, and
 * several that are asked for together take no longer. */
static inline void
gsched_prefetch (gconstpointer address)
{
#ifdef __x86_64__
  __asm__ volatile("prefetchw (%0)" : : "r"(address));
#else
  __builtin_prefetch (address, 1);
#endif
}

static inline void
gsched_prefetch_range (gconstpointer start, gsize size)
{
  for (gsize offset = 0; offset < size + GSCHED_CACHE_LINE; offset += GSCHED_CACHE_LINE)
    gsched_prefetch ((const char *) start + offset);
}
