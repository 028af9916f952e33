/* What the parts of the transfers pass share:
 *
 *   gsched-pass-transfers.c     goes through the nodes, and adds their steps
 *   gsched-transfers-places.c   keeps the places, and evicts them from a full pool
 *   gsched-transfers-copies.c   copies values between linear places
 *   gsched-transfers-images.c   keeps the images, and converts them
 *
 * A GschedTransfers lives on the stack of one gsched_pass_transfers() call.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "plan/gsched-root-pools.h"
#include "plan/gsched-subranges.h"

/* What an image holds. */
typedef enum
{
  GSCHED_IMAGE_EMPTY, /* nothing yet */
  GSCHED_IMAGE_CLEAN, /* the current value, which a linear place has too, if there is one and it is still needed */
  GSCHED_IMAGE_DIRTY, /* the current value, which no other place has */
} GschedImageContents;

/* What the pass knows of a place. A place is live until it is evicted, and the live linear places of a root in one
 * pool do not overlap. */
typedef struct
{
  GschedByteRange range;
  guint32 next;     /* in the root's list of live places, or of live images */
  guint32 next_use; /* a position in the order; 0 pins it for the current node */
  GschedImageContents contents;
  gboolean is_fresh; /* an image in an arena that no step has used yet */
} GschedPlaceState;

typedef struct
{
  GschedPlanner *planner;
  GschedSchedule *schedule;
  GschedRootPools *root_pools;
  guint8 *tracked; /* by root: it is in several places, and so has subranges */
  GschedSubranges subranges;
  guint32 *live;                           /* by root: its first live linear place */
  guint32 *live_images;                    /* the same for images; NULL if the problem has none */
  GSCHED_VECTOR (GschedPlaceState) states; /* by place */
  GTree *eviction_order[GSCHED_MAX_POOLS]; /* of a spilling pool: its places, the furthest next use first; else NULL */
  guint64 resident_bytes[GSCHED_MAX_POOLS];
  guint32 position;        /* of the current node in the order */
  GschedByteRanges ranges; /* the linear ones of the node at @position */
} GschedTransfers;

/* In gsched-pass-transfers.c. */

/* Adds a step for the current node, whose operands are the last @n_operands that were added. */
void
gsched_transfers_add_step (GschedTransfers *pass, GschedStepKind kind, guint queue, double cost_us, guint32 n_operands);
void gsched_transfers_add_operand (GschedTransfers *pass, guint32 place, GschedByteRange range, GschedAccess access);

/* In gsched-transfers-places.c. */

void gsched_transfers_init_eviction (GschedTransfers *pass);
/* Adds a live place that holds @range. @image is as in a use. */
guint32 gsched_transfers_add_place (GschedTransfers *pass, GschedByteRange range, guint pool, guint32 image);
/* Adds a linear one for @range, which may hold more of the root. */
guint32 gsched_transfers_add_linear (GschedTransfers *pass, GschedByteRange range, guint pool);
/* Fills a place that has no value with a pattern, so that a read of bytes that nobody wrote shows. */
void gsched_transfers_add_poison (GschedTransfers *pass, guint32 place);
/* A live linear place in @pool that overlaps @range, or GSCHED_NONE. */
guint32 gsched_transfers_find_overlapping (const GschedTransfers *pass, GschedByteRange range, guint pool);
/* The one that holds all of @range. If there is none, no place overlaps the range afterwards. */
guint32 gsched_transfers_find_or_evict_overlaps (GschedTransfers *pass, GschedByteRange range, guint pool);
/* The same, but it adds one if there is none. */
guint32 gsched_transfers_find_or_add_place (GschedTransfers *pass, GschedByteRange range, guint pool);
void gsched_transfers_set_next_use (GschedTransfers *pass, guint32 place, guint32 next_use);
/* Evicts from a spilling pool until the node's arguments fit. */
void gsched_transfers_make_room (GschedTransfers *pass, guint32 node, guint pool);
/* Ends a place, first saving the values that only it has. */
void gsched_transfers_evict (GschedTransfers *pass, guint32 place);
/* Ends a place, and saves nothing. */
void gsched_transfers_forget (GschedTransfers *pass, guint32 place);

/* In gsched-transfers-copies.c. */

/* Gives @pool the value of each subrange in @range that a linear place has. */
void gsched_transfers_make_valid (GschedTransfers *pass, GschedByteRange range, guint pool);
/* Makes @pool the only one that has the written bytes. A value that outlives the run is copied to its slot as soon
 * as it is final. */
void gsched_transfers_record_write (GschedTransfers *pass, const GschedUse *use, guint pool);

/* In gsched-transfers-images.c. @pool is the own pool of the node's device, for the uses that name no other. */

/* The live image that @use names in @pool, or GSCHED_NONE. */
guint32 gsched_transfers_find_image (const GschedTransfers *pass, const GschedUse *use, guint pool);
/* Pins the images that the node can use as they are. Returns the bytes that the others need. */
guint64 gsched_transfers_pin_images (GschedTransfers *pass, guint32 node, guint pool);
/* Before a node: gives it its images, and puts the other values that it needs into linear places. */
void gsched_transfers_prepare_images (GschedTransfers *pass, guint32 node, guint pool);
/* After a node, and after its linear writes are recorded: notes what its writes did to images. */
void gsched_transfers_record_images (GschedTransfers *pass, guint32 node, guint pool);
/* Moves a value that is still needed, and that only the image has, out of its spilling pool. */
void gsched_transfers_save_image (GschedTransfers *pass, guint32 image);
