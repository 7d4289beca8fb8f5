#include "webhook/audit.h"

#include <stdlib.h>

#include "base/encode.h"
#include "base/log.h"
#include "base/metrics.h"
#include "base/thread.h"
#include "base/ticker.h"
#include "webhook/facts/gather.h"
#include "webhook/record.h"

/* A burst of writes costs one pass. */
#define PASS_INTERVAL SECOND

static Metric standing_metric = {
    .name = "tidegate_audit_findings",
    .help = "Findings that stand on stored objects. Every replica reports the same.",
    .type = METRIC_GAUGE,
    .labels = {"rule", "level", "kind"},
};

typedef struct Standing {
    const char *rule, *level; /* both static */
    uint64_t identity;
    bool told; /* its Event is queued */
} Standing;
typedef LIST(Standing) Standings;

/* What is remembered of one object. */
typedef struct AuditRecord {
    uint64_t object, uid, content; /* hashes */
    uint64_t revision;             /* its Stamp's */
    Standings findings;
} AuditRecord;
typedef LIST(AuditRecord) AuditRecords;

/* One series of the gauge. */
typedef struct Tally {
    const char *rule, *level;
    size_t count;
} Tally;
typedef LIST(Tally) Tallies;

/* What is remembered of one kind. Each pass that finds a change builds it anew. */
typedef struct Shelf {
    Arena arena;
    AuditRecords records; /* sorted */
    Tallies tallies;
    uint64_t revision; /* of the cache */
    bool current;      /* as of that revision, with every Event queued */
} Shelf;

struct Audit {
    AuditOptions options;
    Shelf shelves[SUBJECT_COUNT];
    Millis due;
    Ticker ticker;
};

static int by_object(const void *a, const void *b)
{
    uint64_t left = ((const AuditRecord *)a)->object, right = ((const AuditRecord *)b)->object;

    return (left > right) - (left < right);
}

static const Standing *find_standing(const AuditRecord *record, uint64_t identity)
{
    EACH (standing, record->findings)
        if (standing->identity == identity)
            return standing;
    return NULL;
}

static bool all_told(const AuditRecord *record)
{
    EACH (standing, record->findings)
        if (!standing->told)
            return false;
    return true;
}

static bool tell(Events *events, const Change *change, const Finding *finding)
{
    const Meta *meta = change->after.meta;
    Event event = {
        .kind = subject_kinds[change->subject],
        .namespace = meta->namespace,
        .name = meta->name,
        .uid = meta->uid,
        .warning = true,
        .reason = "Audited",
        .action = "Audit",
        .note = text_format("[%s] %s: %s %s", finding->rule->id, finding->field, finding->message, finding->fix)};

    return events_record_once(events, &event, standing_identity(finding));
}

/* A cluster's status is written all the time, and gathering its facts decodes every Pod. The period covers status. */
static uint64_t content_of(const Change *change, uint64_t revision)
{
    if (change->subject != ON_CLUSTER)
        return revision;
    const TidbCluster *cluster = change->after.cluster;
    uint64_t hash = text_hash(json_source(cluster->spec.source));
    Pairs marks = pairs_merge(cluster->meta.labels, cluster->meta.annotations);

    EACH (mark, marks)
        hash = (hash * 31 + text_hash(mark->key)) * 31 + text_hash(mark->value);
    return hash;
}

/* Gives the record the object's present findings, and reports those that it did not have. */
static void examine(const WebhookOptions *options, Change *change, AuditRecord *record)
{
    const AuditRecord earlier = *record;
    const Meta *meta = change->after.meta;

    gather_stored(options, change);
    Findings findings = judge_stored(change);
    record->findings = (Standings){0};
    EACH (finding, findings) {
        uint64_t identity = text_hash(standing_identity(finding));
        const Standing *known = find_standing(&earlier, identity);

        if (!known)
            log_info("audit of %s %s/%s: %s", subject_kinds[change->subject]->name, meta->namespace, meta->name,
                     finding_text(finding));
        PUSH(record->findings, (Standing){finding->rule->id, finding_level(finding), identity,
                                          (known && known->told) || tell(options->events, change, finding)});
    }
}

/* Its findings may still be the earlier record's. */
static AuditRecord update_record(const Audit *audit, Subject subject, const Stamp *stamp, bool due)
{
    const AuditRecords *shelved = &audit->shelves[subject].records;
    AuditRecord blank = {.object = text_hash(stamp->namespace) * 31 + text_hash(stamp->name)};
    const AuditRecord *earlier =
        shelved->count ? bsearch(&blank, shelved->items, shelved->count, sizeof blank, by_object) : NULL;
    bool settled = !due && earlier && all_told(earlier);

    if (settled && earlier->revision == stamp->revision)
        return *earlier;
    Change change = {subject, .after.any = cache_get(audit->options.stored[subject], stamp->namespace, stamp->name)};
    if (!change.after.any || change.after.meta->deleted_at)
        return blank;
    blank.uid = text_hash(change.after.meta->uid);
    AuditRecord record = earlier && earlier->uid == blank.uid ? *earlier : blank;
    uint64_t content = content_of(&change, stamp->revision);

    if (!settled || record.content != content)
        examine(audit->options.webhook, &change, &record);
    record.content = content;
    record.revision = stamp->revision;
    return record;
}

static Tally *tally_of(Tallies *tallies, const char *rule, const char *level)
{
    EACH (tally, *tallies)
        if (tally->rule == rule && text_equal(tally->level, level))
            return tally;
    return PUSH(*tallies, (Tally){rule, level, 0});
}

/* A series whose last finding has gone stays, at zero, so that an alert on it resolves. */
static Tallies publish(const Kind *kind, AuditRecords records, Tallies earlier)
{
    Tallies tallies = {0};

    EACH (tally, earlier)
        tally_of(&tallies, tally->rule, tally->level);
    EACH (record, records)
        EACH (standing, record->findings)
            tally_of(&tallies, standing->rule, standing->level)->count++;
    EACH (tally, tallies)
        metric_set(&standing_metric, LABELS(tally->rule, tally->level, kind->name), (double)tally->count);
    return tallies;
}

static void audit_kind(Audit *audit, Subject subject, bool due)
{
    Cache *cache = audit->options.stored[subject];
    Shelf *shelf = &audit->shelves[subject];
    Shelf next = {.revision = cache_revision(cache), .current = true};

    if (!due && shelf->current && shelf->revision == next.revision)
        return;
    ARENA_SCOPE();
    Stamps stamps = cache_stamps(cache);

    EACH (stamp, stamps) {
        ARENA_SCOPE();
        AuditRecord record = update_record(audit, subject, stamp, due);

        ARENA_USE(&next.arena);
        UNSHARE(record.findings);
        PUSH(next.records, record);
        next.current = next.current && all_told(&record);
    }
    ARENA_USE(&next.arena);
    SORT(next.records, by_object);
    next.tallies = publish(subject_kinds[subject], next.records, shelf->tallies);
    arena_free(&shelf->arena);
    *shelf = next;
}

/* Without them a rule would find less, or something else, and a moment later tell of it anew. */
static bool facts_ready(const WebhookOptions *options)
{
    Cache *const caches[] = {options->clusters, options->sets, options->pods, options->claims, options->classes};

    for (size_t i = 0; i < COUNT(caches); i++)
        if (caches[i] && !cache_filled(caches[i]))
            return false;
    return true;
}

void audit_pass(Audit *audit, Millis now)
{
    bool due = now >= audit->due;

    if (!facts_ready(audit->options.webhook))
        return;
    if (due)
        audit->due = now + audit->options.period;
    for (Subject subject = 0; subject < SUBJECT_COUNT; subject++)
        if (audit->options.stored[subject] && cache_filled(audit->options.stored[subject]))
            audit_kind(audit, subject, due);
}

Audit *audit_new(const AuditOptions *options)
{
    Audit *audit = heap_alloc(sizeof *audit);

    audit->options = *options;
    return audit;
}

static void tick(void *audit)
{
    audit_pass(audit, clock_steady());
}

void audit_start(Audit *audit)
{
    ticker_start(&audit->ticker, "audit", PASS_INTERVAL, tick, audit);
}

void audit_free(Audit *audit)
{
    if (!audit)
        return;
    ticker_stop(&audit->ticker);
    for (Subject subject = 0; subject < SUBJECT_COUNT; subject++)
        arena_free(&audit->shelves[subject].arena);
    free(audit);
}
