#include "reconcile/operation/new_volumes.h"

#include <inttypes.h>

#include "api/conditions.h"
#include "base/encode.h"
#include "reconcile/operation/replace.h"
#include "reconcile/safety/causes.h"
#include "reconcile/safety/facts.h"
#include "reconcile/safety/leaving.h"
#include "reconcile/safety/pace.h"
#include "reconcile/safety/volumes.h"
#include "reconcile/steps/steps.h"

#define REASON "ReplacingVolumes"
#define NOT_REPLACED "VolumesNotReplaced"

static const char *wanted_digest(const ComponentPlan *w)
{
    ClaimTemplates wanted = wanted_claims(w->s->cluster, w->id);
    Buf text = {0};

    EACH (template, wanted)
        buf_format(&text, "%s %s %" PRId64 "\n", template->name, text_or(template->storage_class, ""),
                   template->size.whole);
    return digest(buf_text(&text));
}

/* Status tells of it too, where that release ran again after this one and kept the ledger's mark. */
static bool was_ignored(const Snapshot *s)
{
    const Condition *ignored = condition_find(s->cluster->status.conditions, CONDITION_FIELDS_IGNORED);

    return (s->ledger.format && !s->ledger.follows_volumes) ||
           (ignored && text_contains(ignored->message, "spec.enablePVCReplace:"));
}

void hold_earlier_request(ComponentPlan *all)
{
    const Snapshot *s = all->s;

    if (s->cluster->faults.count > 0)
        return;
    all->plan->ledger.follows_volumes = true;
    for (ComponentPlan *w = all; w < all + COMPONENT_COUNT; w++) {
        const char *held = w->ledger->volumes_held;

        if (!s->cluster->spec.replace_claims || (held && !text_equal(held, wanted_digest(w))))
            w->ledger->volumes_held = NULL;
        else if (w->ledger->present && was_ignored(s))
            w->ledger->volumes_held = wanted_digest(w);
    }
}

/* What will stay as it is, for want of the field or because a new claim would be no better. */
static void report_what_stays(ComponentPlan *w)
{
    const char *way =
        w->ledger->volumes_held
            ? "spec.enablePVCReplace was set under a release that ignored it: set it to false and to true again"
            : "Set spec.enablePVCReplace to true";

    EACH_MEMBER (member, w) {
        const char *difference = NULL;

        if (member->ordinal >= regular_count(w))
            break;
        if (!replaces_volumes(w) && has_other_volumes(w, member))
            difference = text_format("%s has other volumes than the spec", member->name);
        EACH (template, w->ledger->claims) {
            const Claim *claim = claim_from(member, template->name);

            if (!claim_is_in_use(w, member, claim) || !text_equal(claim->phase, "Bound") ||
                !claim_has_other_class(claim, template))
                continue;
            bool rewritten = claim_is_from(w->group->set, claim, template);
            if (rewritten || !replaces_volumes(w))
                difference = text_format("%s has the StorageClass \"%s\", not \"%s\"", claim->meta.name,
                                         text_or(claim->storage_class, ""), text_shorten(template->storage_class, 253));
            if (rewritten && replaces_volumes(w))
                way =
                    "It was made after the spec changed, so a policy may be setting its class. Mend that, and annotate its Pod with " ANNOTATION_REPLACE_VOLUME
                    "=true";
        }
        if (difference) {
            blocked(w, NOT_REPLACED, "%s. %s to have %s's members replaced, or put the spec back", difference, way,
                    w->title);
            w->volumes_pending = true;
            return;
        }
    }
}

/* One that is down cannot wait behind the others, which wait for it. Nor can a drain. PD's leader goes last. */
static int urgency(const ComponentPlan *w, const Member *member)
{
    bool lost = stays_down(w, member) && (has_other_volumes(w, member) || !broken_by_rollout(w, member));

    return lost ? 3 : drain_requested(w, member) && has_other_volumes(w, member) ? 2 : !restarts_last(w, member);
}

static const Member *next_of(const ComponentPlan *w, Members due)
{
    const Member *next = NULL;

    EACH (member, due)
        if ((*member)->id && !keeps_its_volumes(w, *member) &&
            (!next || urgency(w, *member) >= urgency(w, next) + lacks_a_volume(w, next)))
            next = *member;
    return next;
}

/* PD would let no store leave again, not even a spare. */
static Obstacle stores_can_leave(const ComponentPlan *w, const Member *member)
{
    int64_t copies = w->s->database.pd.max_replicas;

    (void)member;
    if (w->id == TIKV && !w->s->database.pd.answered[PD_REPLICATION])
        return waiting(pd_trouble(w->s));
    if (w->id != TIKV || w->group->shared || regular_count(w) >= copies)
        return (Obstacle){0};
    return blocking(
        text_format("PD keeps %" PRId64
                    " copies (max-replicas), and lets no store leave unless as many remain. Raise spec.tikv.replicas",
                    copies));
}

/* What would keep the first from going, so that no spare is added in vain. The gate judges each one later. */
static bool may_begin(ComponentPlan *w, const Member *next, const char *progress)
{
    SafetyCheck *const checks[] = {stores_can_leave, new_volumes_can_be_made, data_fits,
                                   has_other_volumes(w, next) ? window_allows : window_is_open_now};

    for (size_t i = 0; i < COUNT(checks); i++) {
        Obstacle obstacle = checks[i](w, next);

        if (obstacle.text) {
            add_step(w->plan, obstacle.blocks ? STEP_BLOCKED : STEP_WAIT,
                     text_or(obstacle.reason, obstacle.blocks ? "CannotRemove" : REASON),
                     "%s is next to get new volumes (%s), but %s", next->name, progress, obstacle.text);
            return false;
        }
    }
    return true;
}

static bool all_serve(const ComponentPlan *w)
{
    for (int ordinal = 0; ordinal < wanted_count(w); ordinal++)
        if (!member_at(w->s, w->id, ordinal)->serving)
            return false;
    return w->ledger->replicas == wanted_count(w);
}

static void replace_next(ComponentPlan *w, const Member *next, const char *progress)
{
    ComponentLedger *ledger = w->ledger;
    int64_t spares = spares_asked(w);
    bool lost = urgency(w, next) == 3;

    if (!ledger->replacement.pod && !may_begin(w, next, progress))
        return;
    if (!ledger->replacement.pod || is_leaving(member_at(w->s, w->id, ordinal_of(ledger->replacement.pod))))
        wait_for(w, REASON, "%s's members are getting new volumes (%s)", w->title, progress);
    if (!set_makes_new_volumes(w) || (!lost && rollout_active(w)))
        return;
    if (spares > ledger->spares)
        note(w, "AddingSpare", "adding %" PRId64 " spare %s Pod%s until every member has new volumes",
             spares - ledger->spares, w->title, spares - ledger->spares == 1 ? "" : "s");
    ledger->spares = spares;
    if (text_equal(ledger->replacement.pod, next->name) && ledger->replacement.id == next->id)
        return;
    /* No PD can join while a member is down, so that one does not wait for its spare. */
    if ((lost || (!ledger->replacement.pod && all_serve(w))) && begin_replacement(w, next))
        ledger->replacement.for_spec = true;
}

static void report_left_alone(ComponentPlan *w, const Member *member, const char *progress)
{
    if (member->ordinal < canary_floor(w))
        blocked(
            w, REASON_CANARY,
            "%s's new volumes are held at the canary (%s). To go on, lower or remove the annotation tidb.pingcap.com/%s-partition",
            w->title, progress, components[w->id].name);
    else if (restarts_are_manual(w))
        blocked(
            w, REASON_MANUAL_RESTART,
            "%s keeps its volumes (%s), since statefulSetUpdateStrategy is OnDelete. Annotate each Pod with " ANNOTATION_REPLACE_VOLUME
            "=true",
            member->name, progress);
    else
        blocked(w, NOT_REPLACED, "%s keeps its volumes while it has the annotation %s", member->name,
                member->debug ? "runmode=debug" : ANNOTATION_REPLACE_VOLUME "=false");
}

static void report_unlisted(ComponentPlan *w, Members due)
{
    EACH (member, due)
        if (may_have_joined_unseen(w, *member) && stays_down(w, *member) && set_makes_new_volumes(w) &&
            !requested(*member, ANNOTATION_REPLACE_VOLUME, "true"))
            blocked(w, NOT_REPLACED,
                    "%s is due for new volumes, but it has run on its present ones and PD does not list it. Mend it, "
                    "or annotate it with " ANNOTATION_REPLACE_VOLUME "=true to give them up",
                    (*member)->name);
}

void plan_new_volumes(ComponentPlan *w)
{
    Members due = {0};

    if (!w->spec->present || w->s->cluster->faults.count > 0)
        return;
    report_what_stays(w);
    EACH_MEMBER (member, w)
        if (needs_new_volumes(w, member))
            PUSH(due, member);
    w->volumes_pending |= due.count > 0;
    if (w->frozen)
        return;
    if (due.count == 0 && !w->ledger->replacement.for_spec)
        w->ledger->spares = 0;
    if (due.count == 0 && w->ledger->spares > 0)
        wait_for(w, REASON, "%s's spares stay until %s serves on its new volumes", w->title,
                 w->ledger->replacement.pod);
    if (due.count == 0)
        return;
    const char *progress = text_format("%d of %d done", MOST(regular_count(w) - (int)due.count, 0), regular_count(w));
    const Member *next = next_of(w, due);

    report_unlisted(w, due);
    if (next)
        replace_next(w, next, progress);
    else if (keeps_its_volumes(w, due.items[due.count - 1]))
        report_left_alone(w, due.items[due.count - 1], progress);
    else if (components[w->id].holds_data)
        wait_for(w, REASON, "%s's members are getting new volumes (%s)", w->title, progress);
}
