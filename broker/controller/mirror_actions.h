/* What brokers can ask of the controller about mirrors. */
#pragma once

/* AlterMirror's action. */
enum mirror_action {
  MIRROR_CHECK, /* only that it exists; with no name, nothing */
  MIRROR_CREATE,
  MIRROR_START,    /* the topics, stopped ones too; stores the patterns and begins discovery */
  MIRROR_REFRESH,  /* creates new topics, and updates running ones; touches no other */
  MIRROR_STOP,     /* the topics */
  MIRROR_STOP_ALL, /* every topic, and discovery */
  MIRROR_PAUSE,
  MIRROR_PAUSE_ALL, /* every running topic, and discovery */
  MIRROR_RESUME,
  MIRROR_RESUME_ALL,
  MIRROR_RECOVER, /* from the failures that it lists */
  MIRROR_CONFIGURE,
  MIRROR_DELETE,
  MIRROR_BEGIN_PROMOTION, /* see mirror_promotions.h */
  MIRROR_ABORT_PROMOTION,
  MIRROR_COMPLETE_PROMOTION,        /* stops the topics */
  MIRROR_COMPLETE_PROMOTION_OF_ALL, /* and discovery, if the mirror runs no others */
  MIRROR_CHECK_START,               /* answers as a start would, and changes nothing */
};

/* AlterMirrorPartitions' action. */
enum mirror_partition_action {
  CUT_TO_SEAL,   /* at a new leader's log end, before it appends */
  CUT_TO_ALIGN,  /* at the joint, once after each start */
  CUT_TO_REPAIR, /* at the joint, after the source lost records */
  CUT_TO_STOP,   /* at the log end, before the partition takes writes */
  COMPLETE_STOP,
  PRUNE_CUTS,   /* every replica has applied them */
  DROP_CONSENT, /* the cut that a recovery allowed is not needed */
};

/* How many cuts a partition keeps for its group offsets once its replicas no longer need them. */
enum { MAX_KEPT_CUTS = 32 };
