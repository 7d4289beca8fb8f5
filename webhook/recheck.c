#include "webhook/recheck.h"

#include <stdlib.h>

#include "base/encode.h"
#include "base/log.h"
#include "base/ticker.h"
#include "rules/backup/backupmeta.h"
#include "webhook/facts/gather.h"
#include "webhook/facts/lookup.h"
#include "webhook/record.h"

#define PASS_INTERVAL SECOND
#define FIRST_PAUSE (2 * SECOND)
#define LONGEST_PAUSE (5 * MINUTE)

/* What is remembered of one Restore that is still to make its claims. */
typedef struct Inquiry {
    uint64_t subject; /* a hash of its UID and location */
    uint64_t told;    /* a hash of the rules that its last Events named */
    Millis due, pause;
    bool settled;
} Inquiry;
typedef LIST(Inquiry) Inquiries;

struct Recheck {
    const WebhookOptions *options;
    Millis timeout;
    Arena arena;
    Inquiries inquiries;
    uint64_t revision; /* of the cache, at the last pass */
    Ticker ticker;
};

/* Once its stores are up, the file has done its work. */
static bool still_needs_file(const Restore *restore)
{
    return restore_from_volumes(restore) && restore->faults.count == 0 && !restore->meta.deleted_at &&
           !task_ended(&restore->status) && !task_reached(&restore->status, "TikvComplete");
}

static Inquiry inquiry_into(const Recheck *recheck, const Restore *restore)
{
    Place place = place_of(&restore->task.storage, restore->meta.namespace);
    uint64_t subject =
        text_hash(text_format("%s %s %s", text_or(restore->meta.uid, ""), text_or(place.server, ""), place_url(place)));

    EACH (inquiry, recheck->inquiries)
        if (inquiry->subject == subject)
            return *inquiry;
    return (Inquiry){subject, .pause = FIRST_PAUSE};
}

static BackupFile fetch(const Recheck *recheck, const Restore *restore)
{
    Lookup lookup = {recheck->options, restore, restore->meta.namespace, .deadline = clock_steady() + recheck->timeout};

    for (HttpCall *call; (call = lookup_advance(&lookup));) {
        call->cancel = recheck->ticker.stop;
        http_do(call);
    }
    return lookup.file;
}

/* False if one was dropped. A finding that the review had too shares the review's Event. */
static bool tell(Events *events, const Meta *meta, Findings findings)
{
    Event event = {&restore_kind, meta->namespace, meta->name, meta->uid, .action = "Audit"};
    bool told = true;

    if (findings.count == 0) {
        event.reason = "BackupVerified";
        event.note = "its backupmeta was read, and the backup fits the target";
        return events_record_once(events, &event, event.reason);
    }
    event.warning = true;
    event.reason = "Audited";
    EACH (finding, findings) {
        log_warn("audit of Restore %s/%s: %s", meta->namespace, meta->name, finding_text(finding));
        event.note = text_format("[%s] %s: %s %s", finding->rule->id, finding->field, finding->message, finding->fix);
        told &= events_record_once(events, &event, standing_identity(finding));
    }
    return told;
}

/* Not by the messages, since that of a failed call differs from try to try. */
static uint64_t gist_of(Findings findings)
{
    uint64_t hash = 1;

    EACH (finding, findings)
        hash = hash * 31 + text_hash(finding->rule->id) + finding->level;
    return hash;
}

static void look_again(const Recheck *recheck, const Restore *restore, Inquiry *inquiry, Millis now)
{
    Change change = {ON_RESTORE, .after.restore = restore};

    inquiry->due = now + inquiry->pause;
    inquiry->pause = LEAST(2 * inquiry->pause, LONGEST_PAUSE);
    gather_stored(recheck->options, &change);
    if (change.facts.reconciled)
        return;
    change.facts.backup = fetch(recheck, restore);
    if (latch_is_set(recheck->ticker.stop))
        return;
    Findings findings = judge_against_backup(&change);
    uint64_t gist = gist_of(findings);
    bool compared = change.facts.backup.state == BACKUP_READ && change.facts.cluster;
    /* With its rule switched off, a file that was not read has no finding, and is not verified either. */
    bool silent = findings.count == 0 && !compared;

    if (silent || gist == inquiry->told || tell(recheck->options->events, &restore->meta, findings)) {
        inquiry->told = silent ? 0 : gist;
        inquiry->settled = compared;
    }
}

static bool is_due(const Inquiry *inquiry, Millis now)
{
    return !inquiry->settled && now >= inquiry->due;
}

static bool has_work(const Recheck *recheck, Millis now)
{
    const WebhookOptions *options = recheck->options;

    if (!cache_filled(options->restores) || !cache_filled(options->clusters))
        return false;
    EACH (inquiry, recheck->inquiries)
        if (is_due(inquiry, now))
            return true;
    return cache_revision(options->restores) != recheck->revision;
}

void recheck_pass(Recheck *recheck, Millis now)
{
    Cache *restores = recheck->options->restores;
    Arena arena = {0};
    Inquiries inquiries = {0};

    if (!has_work(recheck, now))
        return;
    ARENA_SCOPE();
    recheck->revision = cache_revision(restores);
    Stamps stamps = cache_stamps(restores);

    EACH (stamp, stamps) {
        ARENA_SCOPE();
        const Restore *restore = cache_get(restores, stamp->namespace, stamp->name);

        if (!restore || !still_needs_file(restore))
            continue;
        Inquiry inquiry = inquiry_into(recheck, restore);
        if (is_due(&inquiry, now))
            look_again(recheck, restore, &inquiry, now);
        ARENA_USE(&arena);
        PUSH(inquiries, inquiry);
    }
    arena_free(&recheck->arena);
    recheck->arena = arena;
    recheck->inquiries = inquiries;
}

Recheck *recheck_new(const WebhookOptions *options, Millis timeout)
{
    Recheck *recheck = heap_alloc(sizeof *recheck);

    *recheck = (Recheck){options, timeout, .revision = UINT64_MAX};
    return recheck;
}

static void tick(void *recheck)
{
    recheck_pass(recheck, clock_steady());
}

void recheck_start(Recheck *recheck)
{
    ticker_start(&recheck->ticker, "recheck", PASS_INTERVAL, tick, recheck);
}

void recheck_free(Recheck *recheck)
{
    if (!recheck)
        return;
    ticker_stop(&recheck->ticker);
    arena_free(&recheck->arena);
    free(recheck);
}
