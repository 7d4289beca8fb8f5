/* Truncating a log past the snapshot that it continues, after which no moment can be restored. */
#include "rules/backup/tasks.h"
#include "tidb/tso.h"

bool truncation_moves(const Change *change)
{
    const Backup *before = change->before.backup, *after = change->after.backup;

    return change->subject == ON_BACKUP && backup_mode(&after->spec) == BACKUP_LOG &&
           !text_empty(after->spec.log_truncate_until) &&
           !(before && text_equal(before->spec.log_truncate_until, after->spec.log_truncate_until));
}

static bool covers(const Backup *snapshot, const Backup *log)
{
    const char *schedule = pairs_get(log->meta.labels, LABEL_SCHEDULE);
    Texts filter = snapshot->spec.task.table_filter;

    return (schedule && text_equal(schedule, pairs_get(snapshot->meta.labels, LABEL_SCHEDULE))) ||
           (!names_its_scope(&snapshot->spec.task) &&
            (filter.count == 0 || text_equal(texts_join(filter, "\n"), texts_join(log->spec.task.table_filter, "\n"))));
}

/*
 * A snapshot of some tables is no base for the rest, so it counts only where none covers the log. One from before the
 * log's start is no base at all.
 */
static const Backup *newest_snapshot(const Backup *log, Objects backups, Tso *moment)
{
    const Backup *newest = NULL;
    bool newest_whole = false;
    Tso tso, start = 0;

    tso_parse(text_or(log->status.commit_ts, ""), &start);
    EACH (object, backups) {
        const Backup *other = *object;
        bool whole = covers(other, log);

        if (backup_mode(&other->spec) != BACKUP_SNAPSHOT || !task_complete(&other->status) || other->meta.deleted_at ||
            !text_equal(other->meta.namespace, log->meta.namespace) ||
            !task_same_cluster(&log->spec.task, &log->meta, &other->spec.task, &other->meta) ||
            !tso_parse(text_or(other->status.commit_ts, ""), &tso) || tso < start)
            continue;
        if (!newest || (whole == newest_whole ? tso > *moment : whole)) {
            newest = other;
            newest_whole = whole;
            *moment = tso;
        }
    }
    return newest;
}

static void truncated_past_snapshot(const Change *change, Report *out)
{
    const Backup *log = change->after.backup;
    Tso until, taken = 0;

    if (!truncation_moves(change) || !tso_parse(log->spec.log_truncate_until, &until))
        return;
    const Backup *snapshot = newest_snapshot(log, change->facts.backups, &taken);
    if (snapshot && until > taken)
        report(out, "spec.logTruncateUntil",
               "%s is after %s, the moment of the newest snapshot, %s. No later moment could be restored.",
               time_format(tso_time(until)), time_format(tso_time(taken)), object_title(&backup_kind, &snapshot->meta));
    else if (!snapshot && change->facts.backups_known)
        report(out, "spec.logTruncateUntil",
               "no snapshot of this cluster is known here, so this cannot be checked against one.")
            ->level = LEVEL_WARN;
}

static const Rule rules[] = {
    {
        .id = RULE_TRUNCATION,
        .level = LEVEL_DENY,
        .summary = "A log is truncated up to a point after its cluster's newest snapshot.",
        .fix = "Take a snapshot first, or truncate only up to its commitTs.",
        .check = {[ON_BACKUP] = truncated_past_snapshot},
    },
};

const RuleTable truncation_rules = {rules, COUNT(rules)};
