/* For the files of this folder: how a check reports, and the checks that the table names. */
#pragma once

#include "rules/rules.h"

/* Adds a finding with the rule's level and way out. The caller may change those two, until it reports again. */
Finding *report(Report *out, const char *field, const char *format, ...) PRINTF_LIKE(3, 4);

/* The fields of an object that could not be read. */
Faults object_faults(Subject subject, Object object);
bool field_unreadable(const char *field, Faults faults); /* it, or a field that holds it */

/* A block of a TidbCluster's spec that describes Pods, whether or not tidegate runs them. */
typedef struct Section {
    const char *path; /* spec.tikv, spec.pdms[0] */
    const char *name; /* tikv, or a PD microservice's own */
    Json json;
} Section;
typedef LIST(Section) Sections;

enum { MICROSERVICE_LIMIT = 16 };

Sections cluster_sections(const TidbCluster *cluster);

/* Facts about one component. */
const StatefulSet *facts_set(const Facts *facts, ComponentId id); /* NULL when unknown */
Objects facts_pods(const Facts *facts, ComponentId id);

/* spec.c */
Check wrong_type, config_not_toml, unsupported_field;

/* spelling.c */
Check unknown_field;

/* volumes.c */
Check cluster_volume_resized, set_volume_resized;

/* overlap.c */
Check cluster_scaled_in_while_upgrading, set_scaled_in_while_upgrading;
Check cluster_upgraded_while_scaling_in, set_upgraded_while_scaling_in;

/* restore.c */
Check backup_not_verified, backup_unusable, backup_volume_unmatched, backup_leftover_volumes, backup_unpaired_volumes,
    backup_unlike_target;

/* eviction.c */
Check eviction_breaks_quorum, eviction_changes_version, eviction_awaits_turn;

/* allow.c */
Check allow_malformed;

/* Turns the refusals that tidegate.io/allow covers into warnings. */
void allow_lift(const Change *change, Findings findings);

/* The sentence and command that would lift the refusals among these. */
const char *allow_instructions(const Change *change, Findings findings);
