/* A canary: an annotation on the TidbCluster that keeps the Pods below an ordinal on their release. */
#pragma once

#include "api/cluster.h"

const char *canary_key(ComponentId id);                              /* NULL for a component that can have none */
const char *canary_text(const TidbCluster *cluster, ComponentId id); /* NULL when there is none, or no cluster */
int canary_of(const TidbCluster *cluster, ComponentId id);

/*
 * A StatefulSet has one template, so a lost Pod would come back upgraded. The reconciler therefore lists on the set
 * what each held Pod runs, as "<ordinal>=<image>" joined by spaces. The webhook gives a new Pod that image, and marks
 * it.
 */
#define ANNOTATION_HELD_IMAGES "tidegate.io/held-images"
#define ANNOTATION_HELD "tidegate.io/held"

const char *held_image(const char *list, int ordinal); /* NULL if it is not listed */
