/*
 * What has happened to a cluster before an edit: whether it has started, holds data, and on which release.
 * Each source is evidence only of what it shows. A missing claim or Pod proves nothing against status.
 */
#pragma once

#include "api/version.h"
#include "rules/facts/progress.h"

typedef enum Life {
    LIFE_NOT_STARTED,
    LIFE_UNKNOWN, /* no status and no live facts, as when two manifests are compared */
    LIFE_STARTED,
} Life;

/* Of the cluster that a Change of a TidbCluster or StatefulSet is about. */
Life cluster_life(const Change *change);

/* The component's claims, without those that a scale-in left behind. */
Objects group_claims(const Group *group);

bool group_has_pods(const Group *group);

/* PD, TiKV and TiFlash: it has a member or a store. The others: one of its servers works. */
bool group_has_run(const Group *group);

/* Whether an earlier edit has visibly not been carried out. Only then can status show another past than the spec. */
bool group_unsettled(const Group *group);

/* The highest release that is known to have run, if any. */
Version group_version_run(const Group *group);

/* The release of its template, if some Pod was given that template. Whether it ran is open. */
Version group_version_tried(const Group *group);

/* No component has an upgrade pending or under way, so what the stored spec says is what runs. */
bool cluster_settled(const Change *change);
