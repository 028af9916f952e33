/* Matching GPUs to DRM nodes, and choosing them by address or to save power.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "device/gsched-address.h"
#include "support/shim.h"
#include "support/words.h"

TEST (nodes_decide_a_match_before_the_pci_address_does, ONCE)
{
  const dev_t render = makedev (226, 128), other_render = makedev (226, 129), card = makedev (226, 0);
  const GschedGpuAddress node = { render, card, "0000:01:00.0" };
  const struct
  {
    GschedGpuAddress vulkan;
    gboolean matches;
  } cases[] = {
    { { render, card, "0000:01:00.0" }, TRUE },
    { { render, 0, "" }, TRUE },
    { { 0, card, "" }, TRUE },
    { { render, 0, "0000:02:00.0" }, TRUE },
    { { 0, 0, "0000:01:00.0" }, TRUE },
    { { other_render, 0, "0000:01:00.0" }, FALSE },
    { { 0, 0, "0001:01:00.0" }, FALSE },
    { { 0, 0, "0000:01:00.1" }, FALSE },
    { { 0, 0, "" }, FALSE },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++)
    {
      g_assert_cmpint (gsched_address_matches (&node, &cases[i].vulkan), ==, cases[i].matches);
      g_assert_cmpint (gsched_address_matches (&cases[i].vulkan, &node), ==, cases[i].matches);
    }
  g_assert_false (gsched_address_matches (&(GschedGpuAddress){ render }, &(GschedGpuAddress){ 0 }));
}

TEST (an_address_is_read_as_people_write_it, ONCE)
{
  static const char *const good[][2] = { { "0000:0a:00.0", "0000:0a:00.0" },
                                         { "0A:1F.7", "0000:0a:1f.7" },
                                         { "00000000:65:00.0", "0000:65:00.0" },
                                         { "10000:01:00.0", "10000:01:00.0" } };
  GschedGpuAddress address;

  for (gsize i = 0; i < G_N_ELEMENTS (good); i++)
    {
      g_assert_true (gsched_address_parse (&address, good[i][0]));
      g_assert_cmpstr (address.pci, ==, good[i][1]);
    }
  for (const char *const *bad = STRINGS ("", "gpu0", "01:00", "01:00.8", "01:00.0x", "/dev", "/dev/dri/none", "\xff");
       *bad != NULL; bad++)
    g_assert_false (gsched_address_parse (&address, *bad));
}

static GschedContext *
laptop (gboolean low_power, const char *const *devices)
{
  shim.is_laptop = TRUE;
  return KEEP (g_initable_new (GSCHED_TYPE_CONTEXT, NULL, ERROR, "low-power", low_power, "devices", devices, NULL));
}

/* As in "cpu gpu0@0000:01:00.0". */
static const char *
describe (GschedContext *context)
{
  GString *text = g_string_new (NULL);

  for (guint i = 0; i < g_list_model_get_n_items (G_LIST_MODEL (context)); i++)
    {
      GschedDevice *item = keep (g_list_model_get_item (G_LIST_MODEL (context), i));

      g_string_append_printf (text, "%s%s", i > 0 ? " " : "", gsched_device_get_id (item));
      if (gsched_device_get_pci_address (item) != NULL)
        g_string_append_printf (text, "@%s", gsched_device_get_pci_address (item));
    }
  return keep_full (g_string_free (text, FALSE), g_free);
}

TEST (a_gpu_is_chosen_by_its_pci_address, ONCE)
{
  GschedContext *context = laptop (FALSE, NULL);

  g_assert_cmpstr (describe (context), ==, "cpu gpu0@0000:01:00.0 gpu1@0000:00:02.0");
  g_assert_cmpstr (gsched_device_get_id (OK (gsched_context_get_device (context, "00:02.0", ERROR))), ==, "gpu1");
  g_assert_cmpstr (describe (laptop (FALSE, STRINGS ("0000:00:02.0"))), ==, "gpu1@0000:00:02.0");
  FAILS (gsched_context_new_for_devices (STRINGS ("03:00.0"), ERROR), NOT_FOUND, "03:00.0");
}

TEST (low_power_passes_over_a_discrete_gpu_unless_it_is_named, ONCE)
{
  GschedContext *context = laptop (TRUE, NULL);
  g_auto (GStrv) skipped = gsched_context_list_skipped (context);

  g_assert_cmpstr (describe (context), ==, "cpu gpu0@0000:00:02.0");
  g_assert_nonnull (strstr (skipped[0], "Low power"));
  g_assert_cmpstr (describe (laptop (TRUE, STRINGS ("gpu", "01:00.0"))), ==, "gpu0@0000:00:02.0 gpu1@0000:01:00.0");
  g_assert_cmpint (shim.n_devices, ==, 0);
}

TEST (low_power_keeps_the_only_gpu, ONCE)
{
  shim.is_hardware = TRUE;
  OK (gsched_context_get_device (KEEP (g_initable_new (GSCHED_TYPE_CONTEXT, NULL, ERROR, "low-power", TRUE, NULL)),
                                 "gpu0", ERROR));
}
