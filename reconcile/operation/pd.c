#include "reconcile/operation/pd.h"

#include <inttypes.h>

#include "reconcile/safety/bootstrap.h"
#include "reconcile/safety/facts.h"
#include "reconcile/safety/founding.h"
#include "reconcile/steps/steps.h"

/* One that has leave may be joining at this moment, so it goes on even if it is no longer wanted, and then leaves. */
static bool waits_for_leave(const ComponentPlan *pd, const Member *member)
{
    return member->running && !member->id && !member->debug && !texts_have(pd->stopping, member->name) &&
           (member->ordinal < wanted_count(pd) || request_on(member, ANNOTATION_PD_START)) &&
           !data_is_dead(pd, member) && !(member->data && member->data->meta.deleted_at);
}

/* etcd refuses a join until every member has been connected for five seconds, and the newcomer then exits. */
static bool has_just_come_up(const ComponentPlan *pd)
{
    EACH_MEMBER (member, pd)
        if (member->up && held_for(pd->s, member->seen.up_since) < pd->s->settings->pd_settle_period / 20)
            return pd->s->database.pd.members.count > 1;
    return false;
}

/* Each join raises the quorum, and PD refuses one while any member is down. Returns NULL when none may join now. */
static const char *join_grant(const ComponentPlan *pd)
{
    Texts urls = {0};

    if (!founding_over(pd->s) || pd->disturbed || pd_under_repair(pd->s) || has_just_come_up(pd) ||
        pd_change_obstacle(pd))
        return NULL;
    EACH (peer, pd->s->database.pd.members) {
        if (!peer->healthy || peer->client_urls.count == 0)
            return NULL;
        PUSH(urls, peer->client_urls.items[0]);
    }
    SORT(urls, texts_order);
    return text_format("join=%s", texts_join(urls, ","));
}

/* Whoever has leave keeps it, so that two never have it at once. */
static const Member *next_to_join(const ComponentPlan *pd)
{
    const Member *first = NULL;

    EACH_MEMBER (member, pd) {
        if (!waits_for_leave(pd, member))
            continue;
        if (request_on(member, ANNOTATION_PD_START))
            return member;
        first = first ? first : member;
    }
    return first;
}

static void report_lost_pd(ComponentPlan *pd)
{
    const Snapshot *s = pd->s;
    /* With fewer than three members, our own restart of one silences PD, which is no cause for this advice. */
    bool expected = pd->ledger->restart.pod && pd->ledger->replicas < 3;
    Millis patience = MOST(s->settings->pd_settle_period, expected ? s->settings->pd_failover_period : 0);

    if (s->database.pd_pod || s->database.foreign_id || cluster_joins(s->cluster) || !known_cluster_id(s) ||
        pd->ledger->replicas == 0 || held_for(s, s->history.pd_silent_since) < patience)
        return;
    blocked(pd, "PDUnavailable",
            "no PD answers for the cluster %" PRIu64
            ", and tidegate does not found a second one. %sCheck PD's Pods and the network first. "
            "If a member was just removed from PD, delete its Pod. Only if PD's data is lost "
            "for good, delete PD's claims and Pods, annotate the TidbCluster with " ANNOTATION_REFOUND_PD "=%" PRIu64
            ", and run pd-recover",
            known_cluster_id(s), s->cluster->spec.tls ? "An expired or untrusted certificate looks the same. " : "",
            known_cluster_id(s));
}

void plan_pd_starts(ComponentPlan *pd)
{
    bool founding = may_found(pd->s), withdrawn = false;
    const Member *chosen = founding ? member_at(pd->s, PD, 0) : pd->group->known ? next_to_join(pd) : NULL;
    const char *grant = founding ? "found" : join_grant(pd);

    EACH_MEMBER (member, pd) {
        const char *leave = request_on(member, ANNOTATION_PD_START);
        bool founder = text_equal(leave, "found");
        /* The join itself makes PD silent or a member unnamed for a while. */
        bool joining = !founder && (!pd->group->known || (member->peer && !member->peer->name));

        if (!leave || joining || texts_have(pd->stopping, member->name) || (member == chosen && founder == founding))
            continue;
        annotate(pd, &pod_kind, &member->pod->meta, (Pair){ANNOTATION_PD_START, NULL}, NULL, NULL);
        withdrawn = true;
    }
    if (!founding)
        report_lost_pd(pd);
    if (pd_under_repair(pd->s) && wanted_count(pd) > 1)
        wait_for(
            pd, "DebugMode",
            "PD's only member is in debug mode, so no other joins or is wiped. When the repair is done, delete its Pod");
    if (!founding && chosen && pd_change_obstacle(pd))
        wait_for(pd, "Joining", "%s waits to join: %s", chosen->name, pd_change_obstacle(pd));
    if (withdrawn || !chosen || !grant || !chosen->pod || chosen->pod->meta.deleted_at ||
        texts_have(pd->stopping, chosen->name) || requested(chosen, ANNOTATION_PD_START, grant))
        return;
    annotate(pd, &pod_kind, &chosen->pod->meta, (Pair){ANNOTATION_PD_START, grant}, founding ? "Founding" : "Joining",
             text_format("%s may %s the cluster", chosen->name, founding ? "found" : "join"));
}
