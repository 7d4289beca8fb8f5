/* The safety rules: pure functions of the old object, the new object and the facts gathered beforehand. */
#pragma once

#include "api/addons/addon.h"
#include "api/backup/restore.h"
#include "api/backup/schedule.h"
#include "api/cluster.h"
#include "api/kinds.h"
#include "rules/lazy_objects.h"
#include "rules/policy.h"
#include "storage/backupmeta.h"
#include "tidb/placement.h"

/* What is known besides the two objects. Zero is "nothing", and every rule copes with that. */
typedef struct Facts {
    Millis now;
    bool reconciled;                    /* tidegate runs the cluster, not TiDB Operator */
    const TidbCluster *cluster;         /* a StatefulSet's owner, or a Restore's target */
    bool cluster_absent;                /* known not to exist */
    const char *leave_missing;          /* the cluster that it names is in another namespace, and gives it none */
    bool joined;                        /* for a deletion or a change of TLS: another TidbCluster joins this one */
    Objects sets;                       /* of the cluster concerned */
    LazyObjects *pods, *claims;         /* the same, with the claims that a scale-in left behind */
    bool claims_known;                  /* so that none means none */
    LazyObjects *classes;               /* every StorageClass */
    Objects backups, restores, volumes; /* of all namespaces; sought only for a task that is newly aimed */
    bool backups_known;
    const Placement *placement;  /* sought when change_needs_placement(); NULL if PD was not asked */
    bool deselected;             /* the edit takes the cluster out of --selector */
    BackupFile backup;           /* sought when change_needs_backup() */
    bool drops_upstream_applied; /* the edit removes ANNOTATION_UPSTREAM_APPLIED, which Meta leaves out */
    Json manifest;               /* the new object as a file has it, before any API server has checked or pruned it */
    struct {
        bool dry_run;
        const char *problem; /* why no request could be left on the Pod */
    } drain;
} Facts;

/* The member that counts is the Subject's. All start with their Meta. */
typedef union AnyObject {
    const void *any;
    const Meta *meta;
    const TidbCluster *cluster;
    const StatefulSet *set;
    const Restore *restore;
    const Backup *backup;
    const Schedule *schedule;
    const Pod *pod;
    const Claim *claim;
    const Addon *addon;
} AnyObject;

/* A creation has no `before`. A write to `scale` is a change of its StatefulSet. */
typedef struct Change {
    Subject subject;
    AnyObject before, after;
    Facts facts;
    bool deletes;         /* then `before` and `after` are both the stored object */
    bool orphans;         /* that deletion leaves its children */
    const Policy *policy; /* may be NULL */
} Change;

/* The cluster, for a change of its StatefulSet, Pod or claim. Otherwise NULL. */
const Meta *change_parent(const Change *change);

static inline bool is_about_addon(const Change *change)
{
    return change->subject >= ON_MONITOR && change->subject <= ON_NG_MONITORING;
}

typedef enum Level { LEVEL_WARN, LEVEL_DENY } Level;

const char *level_name(Level level); /* "warn" or "deny" */

typedef struct Report Report;
typedef void Check(const Change *change, Report *out);

typedef struct Rule {
    const char *id; /* never changes: annotations, alerts and pipelines name it */
    Level level;
    const char *summary;
    const char *fix; /* the way out, unless a finding has a better one */
    Check *check[SUBJECT_COUNT];
    Check *on_delete[SUBJECT_COUNT];

    /*
     * Its checks read only `after`. They are then run on the old object too, and a fault that is already stored
     * is dropped; or, with `reminds`, becomes a warning on each edit of the spec.
     */
    bool of_state, reminds;

    bool if_admitted; /* it tells what the change will do, which is noise beside a refusal */

    /* It is not `of_state`, but what it finds in a creation is as true of a stored object. */
    bool audited;

    bool binding; /* its findings are futile, unless they say otherwise */
} Rule;

typedef struct RuleTable {
    const Rule *rules;
    size_t count;
} RuleTable;

extern const RuleTable *const rule_tables[]; /* ends with NULL */

#define EACH_RULE(rule)                                                   \
    for (const RuleTable *const *table_ = rule_tables; *table_; table_++) \
        for (const Rule *rule = (*table_)->rules; (rule) < (*table_)->rules + (*table_)->count; (rule)++)

const Rule *rule_named(const char *id); /* NULL if there is none */

typedef struct Finding {
    const Rule *rule;
    Level level;
    const char *field, *message, *fix; /* each on one line */
    bool lifted;                       /* a refusal that tidegate.io/allow turned into a warning */
    bool futile; /* the reconciler makes the same judgement, so with the rule lifted it would only block */
} Finding;
typedef LIST(Finding) Findings;

enum { RULE_FINDING_LIMIT = 50, FINDING_MESSAGE_LIMIT = 32 * 1024 };

/* A tree can take fifty times the memory of its text, so larger specs are not compared by meaning. */
#define SPEC_TREE_LIMIT (256 * KIB)

typedef struct Verdict {
    bool allowed;
    Findings findings;
    const char *way_through; /* of a refusal: how to lift its rules, or why that would not help */
} Verdict;

Verdict judge(const Change *change);

/* Reads the API's field names from the CRDs, as the first judgement would. That takes a MiB for a moment. */
void rules_prepare(void);

/* What the rules that are `of_state` or `audited` find in `after`, a stored object. There is no `before`. */
Findings judge_stored(const Change *change);

/* "<field>: <message> <fix> [<rule>]" */
const char *finding_text(const Finding *finding);

/* Whether a rule would read Facts.backup. */
bool change_needs_backup(const Change *change);

/* How many of the PlacementQuery, from the first on, a rule would read in Facts.placement. */
size_t change_needs_placement(const Change *change);

/* Whether an eviction stops a member that serves, and of which component. */
bool eviction_disturbs(const Change *change, ComponentId *id);

/* Whether a request for the turn is to be left on its Pod. */
bool eviction_needs_turn(const Change *change, const Verdict *verdict);

/* The component that a StatefulSet or Pod belongs to, by its labels. False for anyone else's. */
bool component_of(const Meta *meta, ComponentId *out);
