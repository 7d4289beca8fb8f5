#include "webhook/record.h"

#include "base/log.h"
#include "base/metrics.h"

enum { NAME_LIMIT = 256 };

static Metric findings_metric = {
    .name = "tidegate_admission_findings_total",
    .help = "Findings on writes that were not dry runs, by level: deny, warn or lifted.",
    .type = METRIC_COUNTER,
    .labels = {"rule", "level"},
};

const char *request_phrase(const Review *review, const Kind *kind, const Meta *object)
{
    return text_format(
        "%s of %s %s/%s by %s%s", text_equal(review->subresource, "eviction") ? "eviction" : review->operation,
        kind->name, text_shorten(object->namespace, NAME_LIMIT), text_shorten(object->name, NAME_LIMIT),
        text_shorten(text_or(review->user, "an unknown user"), NAME_LIMIT), review->dry_run ? " (dry run)" : "");
}

const char *finding_level(const Finding *finding)
{
    return finding->lifted ? "lifted" : level_name(finding->level);
}

const char *standing_identity(const Finding *finding)
{
    return text_format("%s %s %s", finding->rule->id, finding->field, finding->message);
}

/* On the cluster where there is one: that is where people look, and where the annotation usually is. */
static Event event_about(const Change *change, bool allowed)
{
    const Meta *parent = change_parent(change), *meta = parent ? parent : change->after.meta;

    /* A creation that is refused has a new UID at each try, which no object will ever have. */
    return (Event){.kind = parent ? &cluster_kind : subject_kinds[change->subject],
                   .namespace = meta->namespace,
                   .name = meta->name,
                   .uid = allowed || change->before.any ? meta->uid : NULL,
                   .warning = true,
                   .action = allowed ? "Admit" : "Refuse"};
}

static void leave_event(Events *events, const Change *change, bool allowed, const Finding *finding, const char *what)
{
    Event event = event_about(change, allowed);
    const char *id = finding->rule->id, *identity = NULL;

    if (finding->lifted && allowed) {
        event.reason = "RuleLifted";
        event.note =
            text_format("tidegate.io/allow lifted %s for %s: %s: %s", id, what, finding->field, finding->message);
    } else {
        bool refused = finding->level == LEVEL_DENY;

        /* The id comes first, since a long note is cut. */
        event.reason = refused ? "Refused" : "Warned";
        event.note = text_format("[%s] %s: %s: %s %s", id, what, finding->field, finding->message, finding->fix);
        /* A drain tries every few seconds, and is told of the progress each time. */
        if (change->subject == ON_EVICTION)
            identity = text_format("%s %s", id, change->after.meta->uid);
        else if (allowed && !change_parent(change))
            identity = standing_identity(finding);
        else
            identity = event.note;
    }
    events_record_once(events, &event, identity);
}

void record_verdict(Events *events, const Review *review, const Change *change, const Verdict *verdict)
{
    if (verdict->findings.count == 0 || (review->dry_run && verdict->allowed))
        return;
    const char *what = request_phrase(review, subject_kinds[change->subject], change->after.meta);

    EACH (finding, verdict->findings) {
        if (finding->level == LEVEL_DENY)
            log_warn("refused %s: %s", what, finding_text(finding));
        else
            log_info("warned on %s: %s", what, finding_text(finding));
        if (review->dry_run)
            continue;
        metric_add(&findings_metric, LABELS(finding->rule->id, finding_level(finding)), 1);
        if (events)
            leave_event(events, change, verdict->allowed, finding, what);
    }
}
