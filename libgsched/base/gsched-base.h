/* The small tools that nearly every internal file uses. Each has a header of its own; this one only lists them.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "base/gsched-alloc.h"
#include "base/gsched-arithmetic.h"
#include "base/gsched-assert.h"
#include "base/gsched-cpu-hints.h"
#include "base/gsched-errors.h"
#include "base/gsched-fd.h"
#include "base/gsched-lock.h"
#include "base/gsched-refcount.h"
#include "base/gsched-thread.h"
#include "base/gsched-vector.h"
