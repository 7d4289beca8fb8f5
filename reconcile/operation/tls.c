#include "reconcile/operation/tls.h"

#include "api/addresses.h"
#include "api/claims.h"
#include "api/pod/layout.h"
#include "api/protection.h"
#include "api/tls_switch.h"
#include "reconcile/children/template.h"
#include "reconcile/safety/disruption.h"
#include "reconcile/safety/facts.h"
#include "reconcile/safety/outage.h"
#include "reconcile/steps/steps.h"

#define REASON "SwitchingTLS"

static const char *on_or_off(bool tls)
{
    return tls ? "on" : "off";
}

/* A member must come back on the volumes that it stopped with. */
static bool volumes_are_changing(const ComponentPlan *w)
{
    EACH_MEMBER (member, w)
        if (has_other_volumes(w, member))
            return true;
    return !text_equal(volume_list(w->ledger->claims), volume_list(wanted_claims(w->s->cluster, w->id)));
}

/*
 * The ledger with every template rendered for the other scheme, or NULL if the spec cannot be followed. Each keeps its
 * release: a new one follows afterwards, in turn.
 */
static const Ledger *with_other_templates(const ComponentPlan *all)
{
    Snapshot *s = NEW(Snapshot);
    TidbCluster *cluster = NEW(TidbCluster);
    Plan *plan = NEW(Plan);
    ComponentPlan trial[COMPONENT_COUNT];

    *s = *all->s;
    *cluster = *s->cluster;
    cluster->spec.tls = !cluster->spec.tls;
    s->cluster = cluster;
    plan->ledger = ledger_copy(&all->plan->ledger);
    plan->ledger.immutable.tls = cluster->spec.tls;
    EACH_COMPONENT (id) {
        ComponentLedger *ledger = &plan->ledger.component[id];

        cluster->spec.component[id].full_image = ledger->current.image;
        ledger->suspended = ledger->present;
        ledger->previous = (Rendering){0};
        trial[id] = (ComponentPlan){id,   all[id].title, s,           &cluster->spec.component[id], all[id].group,
                                    plan, ledger,        .all = trial};
    }
    EACH_COMPONENT (id) {
        if (!trial[id].ledger->present)
            continue;
        if (volumes_are_changing(&trial[id]))
            return NULL;
        plan_template(&trial[id]);
        if (trial[id].template_pending || !trial[id].spec->present)
            return NULL;
        trial[id].ledger->previous = (Rendering){0};
    }
    return &plan->ledger;
}

static bool all_have_stopped(const ComponentPlan *all)
{
    EACH_COMPONENT (id)
        if (all[id].ledger->present && (!all[id].ledger->suspended || has_remains(&all[id])))
            return false;
    return true;
}

void plan_tls_outage(ComponentPlan *all)
{
    Ledger *ledger = &all->plan->ledger;
    TlsSwitch *state = &ledger->tls_switch;

    if (!is_in_outage(ledger) || all->frozen)
        return;
    /* An edit that is taken back needs no healthy cluster: it may be the cure for one that did not come back. */
    bool wanted = tls_is_to_change(all->s) && (state->stopping || !certificates_are_sound(all, NULL).text);
    const Ledger *next = wanted ? with_other_templates(all) : NULL;
    state->stopping = next != NULL;
    if (next && all_have_stopped(all)) {
        *ledger = *next;
        *state = (TlsSwitch){.allowed = true, .changed = true, .since = state->since};
        note(all, REASON, "every server has stopped, and starts again with TLS %s", on_or_off(ledger->immutable.tls));
    }
    /* In the pass that changes the scheme, the snapshot still has the old one. */
    EACH_COMPONENT (id)
        all[id].frozen |= next != NULL;
}

/* Returns whether each of our members has those addresses. etcd takes one change of its members at a time. */
static bool give_peer_urls(ComponentPlan *pd, bool both)
{
    EACH_MEMBER (member, pd) {
        if (!member->peer || (member->peer->peer_urls.count > 1) == both)
            continue;
        const char *address = text_format("://%s:%d", address_host(member->peer->peer_urls.items[0]), PD_PEER_PORT);
        Texts urls = {0};

        if (both || !pd->s->cluster->spec.tls)
            PUSH(urls, text_format("http%s", address));
        if (both || pd->s->cluster->spec.tls)
            PUSH(urls, text_format("https%s", address));
        if (!both && !(texts_have(member->peer->peer_urls, text_format("http%s", address)) &&
                       texts_have(member->peer->peer_urls, text_format("https%s", address))))
            continue;
        tell_pd(pd, (PdCommand){PD_SET_PEER_URLS, member->id, .peer_urls = urls}, REASON,
                text_format("giving %s the peer address%s %s, through PD's etcd gateway", member->name,
                            both ? "es" : "", texts_join(urls, " and ")));
        return false;
    }
    return true;
}

bool tls_can_be_switched(const Snapshot *s)
{
    return !cluster_joins(s->cluster) && !s->history.shared && !s->inventory.joined;
}

/* Admission can be absent, and the edit may be older than this operation, so the leave is looked for here too. */
static bool outage_is_allowed(ComponentPlan *pd)
{
    const Snapshot *s = pd->s;
    TlsSwitch *state = &pd->plan->ledger.tls_switch;
    Allowance allowance;

    if (!tls_can_be_switched(s)) {
        *state = (TlsSwitch){0};
        blocked(pd, "FixedAtBirth",
                "%s\"%s\" in a database that several TidbClusters share, so the old value is still used. Put it back",
                immutable_complaint(IMMUTABLE_TLS, s->cluster->spec.tls ? "true" : "false"),
                s->cluster->spec.tls ? "false" : "true");
        return false;
    }
    state->allowed |= allowance_of(&s->cluster->meta, &allowance) && texts_have(allowance.ids, RULE_TLS_SWITCHED) &&
                      allowance.until > s->now;
    if (!state->allowed)
        blocked(
            pd, "OutageNotAllowed",
            "turning TLS %s stops the database for about %s, so it stays %s. Put spec.tlsCluster.enabled back, or annotate the TidbCluster with " ANNOTATION_ALLOW
            "=\"" RULE_TLS_SWITCHED " until <RFC 3339 time>\"",
            on_or_off(!s->cluster->spec.tls), duration_format(tls_outage(s->cluster)), on_or_off(s->cluster->spec.tls));
    return state->allowed;
}

static void begin_outage(ComponentPlan *pd)
{
    TlsSwitch *state = &pd->plan->ledger.tls_switch;
    const char *intent = text_format("TLS is to be turned %s", on_or_off(!pd->s->cluster->spec.tls));

    if (!request_disruption(pd, NULL, FOR_OUTAGE, intent) || !give_peer_urls(pd, true))
        return;
    state->stopping = true;
    state->since = pd->s->now;
    note(pd, REASON, "%s, so every server stops for about %s", intent, duration_format(tls_outage(pd->s->cluster)));
}

/* So that one member which never returns does not keep the outage open, and with it the way back that asks no leave. */
static bool has_long_served(const ComponentPlan *pd)
{
    for (const ComponentPlan *w = pd->all; w <= &pd->all[TIDB]; w++) {
        int64_t serving = 0;

        EACH_MEMBER (member, w)
            serving += member->serving;
        if (w->ledger->replicas > 0 && !wants_suspension(w) && serving <= (w->id == TIDB ? 0 : w->ledger->replicas / 2))
            return false;
    }
    return held_for(pd->s, pd->plan->ledger.tls_switch.since) >= 5 * tls_outage(pd->s->cluster);
}

static void await_return(ComponentPlan *pd)
{
    TlsSwitch *state = &pd->plan->ledger.tls_switch;
    const char *trouble = first_trouble(pd), *now = on_or_off(pd->plan->ledger.immutable.tls);
    const char *unsound = pd->s->inventory.secrets.certificate_problem;

    if (trouble && !has_long_served(pd)) {
        if (unsound)
            blocked(pd, "CannotSwitchTLS", "TLS is to be turned on again, but %s", unsound);
        wait_for(pd, REASON, "the servers are starting with TLS %s: %s. If they do not come back, %s", now, trouble,
                 tls_is_to_change(pd->s) ? "the spec must be as it was, and not paused" : "take the edit back");
        return;
    }
    note(pd, "SwitchedTLS", "TLS is %s. %s again, %s after the first was stopped", now,
         trouble ? "Most members serve" : "Every member serves",
         duration_format(held_for(pd->s, state->since) / SECOND * SECOND));
    *state = (TlsSwitch){0};
}

void plan_tls_switch(ComponentPlan *all)
{
    ComponentPlan *pd = &all[PD];
    TlsSwitch *state = &all->plan->ledger.tls_switch;

    if (state->stopping) {
        wait_for(pd, REASON, "every server is being stopped, to turn TLS %s%s", on_or_off(!pd->s->cluster->spec.tls),
                 pd->s->cluster->spec.paused ? ". None starts again while spec.paused is true" : "");
    } else if (state->changed) {
        await_return(pd);
    } else if (tls_is_to_change(pd->s) && outage_is_allowed(pd)) {
        begin_outage(pd);
    } else {
        if (!tls_is_to_change(pd->s) && pd->s->cluster->faults.count == 0)
            *state = (TlsSwitch){0};
        if (pd->group->known)
            give_peer_urls(pd, false);
    }
}
