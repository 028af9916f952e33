/* The headers and their macros work in C++.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include <gsched.h>

static_assert (GSCHED_CHECK_VERSION (0, 0, 99) && !GSCHED_CHECK_VERSION (GSCHED_MAJOR_VERSION + 1, 0, 0), "");

static void
values_hold_their_contents ()
{
  int whole = -3;

  g_assert_cmpint (g_value_get_int64 (GSCHED_INT (whole)), ==, -3);
  g_assert_cmpfloat (g_value_get_double (GSCHED_DOUBLE (whole / 2.0)), ==, -1.5);
  g_assert_cmpstr (g_value_get_string (GSCHED_TEXT ("w, h")), ==, "w, h");
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, nullptr);
  g_test_add_func ("/from-cpp/values-hold-their-contents", values_hold_their_contents);
  return g_test_run ();
}
