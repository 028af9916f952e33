/* The baseline: plain Vulkan that binds as gsched does, by push descriptors under robustBufferAccess2.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include <glib.h>
#include <vulkan/vulkan.h>

typedef struct _ByHand ByHand;

typedef enum
{
  HAND_COMPUTE,
  HAND_UPLOAD,
  HAND_DOWNLOAD,
  N_HAND_QUEUES
} HandQueue;

typedef struct
{
  VkBuffer buffer;
  VkDeviceMemory memory;
  VkDeviceSize size;
  gpointer mapped;
} HandBuffer;

typedef struct
{
  VkImage image;
  VkImageView view;
  VkDeviceMemory memory;
  VkExtent3D extent;
} HandImage;

typedef struct
{
  HandBuffer counters;
  HandBuffer flag;
  HandBuffer sizes; /* of the indirect dispatches */
} HandLoop;

/* It lasts as long as the device. */
typedef struct
{
  ByHand *device;
  HandQueue queue;
  VkCommandBuffer commands;
} HandWork;

/* Opens the device of that name, or with NULL the first, for the life of the process. */
ByHand *by_hand_open (const char *name);
HandBuffer by_hand_allocate (ByHand *self, VkDeviceSize size, gboolean on_host);
void by_hand_free (ByHand *self, const HandBuffer *buffer);

/* @count dispatches of add-one.comp, with a barrier after each @width of them. */
HandWork by_hand_add (ByHand *self, const HandBuffer *counters, guint count, guint width);
/* Clears the counters, and records the @n_rounds after which the flag falls. Each is a test and LOOP_BODY kernels. */
HandWork by_hand_loop (ByHand *self, const HandLoop *loop, guint n_rounds);
HandWork by_hand_churn (ByHand *self, const HandBuffer *x, const HandBuffer *y, guint32 n_rounds);
HandWork by_hand_copy (ByHand *self, HandQueue queue, const HandBuffer *from, const HandBuffer *to);

HandImage by_hand_new_image (ByHand *self, guint32 width, guint32 height);
void by_hand_free_image (ByHand *self, const HandImage *image);
/* These two wait for their copy. */
void by_hand_write_image (ByHand *self, const HandImage *image, const HandBuffer *from);
void by_hand_read_image (ByHand *self, const HandImage *image, const HandBuffer *to);
/* A chain of @count dispatches of shift.comp, whose middle results take turns in @scratch. */
HandWork
by_hand_shift (ByHand *self, const HandImage *source, const HandImage scratch[2], const HandImage *target, guint count);

void by_hand_submit (const HandWork *work);
void by_hand_wait (const HandWork *work, gboolean spins);
/* These submit a HandWork and wait for it. */
void by_hand_run_spinning (gpointer work);
void by_hand_run_blocking (gpointer work);
/* Runs an array of two side by side, and spins. */
void by_hand_run_both (gpointer works);
