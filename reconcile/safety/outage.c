#include "reconcile/safety/outage.h"

#include "reconcile/observe/recovery.h"
#include "reconcile/safety/causes.h"
#include "reconcile/safety/facts.h"

Obstacle certificates_are_sound(const ComponentPlan *pd, const Member *member)
{
    const SecretFacts *secrets = &pd->s->inventory.secrets;

    (void)member;
    if (pd->s->cluster->spec.tls)
        return (Obstacle){0};
    if (secrets->certificate_problem)
        return blocking(secrets->certificate_problem);
    return waiting(secrets->certificates_checked ? NULL : "its Secrets are checked first");
}

Obstacle configs_are_ours(const ComponentPlan *pd, const Member *member)
{
    (void)member;
    EACH_COMPONENT (id)
        if (has_users_config(&pd->all[id].ledger->current))
            return blocking(text_format("%s runs on a ConfigMap of your own. Move its config to spec.%s.config first",
                                        components[id].title, components[id].name));
    return (Obstacle){0};
}

const char *first_trouble(const ComponentPlan *pd)
{
    for (size_t i = 0; i < COUNT(planning_order); i++) {
        const ComponentPlan *w = &pd->all[planning_order[i]];

        for (int ordinal = 0; w->ledger->present && !wants_suspension(w) && ordinal < w->ledger->replicas; ordinal++) {
            const Member *member = member_at(w->s, w->id, ordinal);

            if (!member->serving)
                return trouble_of(w, member);
        }
    }
    return NULL;
}

/* What the same edit asks for goes first, one Pod at a time, so that the outage tries nothing else that is new. */
static const char *work_left(const ComponentPlan *w)
{
    const ComponentLedger *ledger = w->ledger;

    if (!ledger->present)
        return w->spec->present && !w->spec->pod.suspended ? "has yet to be created" : NULL;
    if (w->frozen || w->removed)
        return "is paused, or its spec cannot be followed";
    if (ledger->suspended || wants_suspension(w))
        return w->id == PD || !ledger->suspended ? "is suspended" : NULL;
    EACH_MEMBER (member, w)
        if (member->outdated)
            return "has Pods on an earlier template";
    if (w->template_pending || ledger->previous.template.at || ledger->restart.pod || ledger->trial.id ||
        !w->set_current)
        return "is being rolled out";
    if (ledger->replicas != wanted_count(w) || ledger->removing.count > 0 || ledger->replacement.pod ||
        ledger->spares || w->disturbed)
        return "is being scaled, or its volumes replaced";
    return NULL;
}

Obstacle cluster_is_at_rest(const ComponentPlan *pd, const Member *member)
{
    const Ledger *ledger = &pd->plan->ledger;

    (void)member;
    EACH_COMPONENT (id)
        if (work_left(&pd->all[id]))
            return waiting(text_format("%s %s", components[id].title, work_left(&pd->all[id])));
    if (in_recovery(pd->s) || restore_runs(pd->s))
        return waiting("a Restore is under way");
    if (ledger->ddl_paused || (ledger->rejoin.stage != REJOIN_NONE && ledger->rejoin.stage != REJOIN_DONE))
        return waiting(ledger->ddl_paused ? "user DDL is still paused" : "the restarts after pd-recover are not over");
    return waiting(first_trouble(pd));
}
