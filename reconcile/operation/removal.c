#include "reconcile/operation/removal.h"

#include "reconcile/member/stop.h"
#include "reconcile/safety/disruption.h"
#include "reconcile/steps/steps.h"

void plan_removal_of_component(ComponentPlan *w)
{
    const Snapshot *s = w->s;
    const StatefulSet *set = w->group->set;
    const char *name = components[w->id].name;

    int64_t count = w->ledger->present ? w->ledger->replicas : set ? int_or(set->replicas, 1) : 0;

    EACH_MEMBER (member, w)
        count += !w->ledger->present && member->id;
    if (components[w->id].holds_data && count > 0) {
        w->frozen = true;
        blocked(w, "SectionRemoved", "spec.%s is gone, but %s holds data and keeps running. Put the section back", name,
                w->title);
        return;
    }
    /* The entry goes last, so that a pass that dies halfway is taken up again. */
    size_t steps = w->plan->steps.count;
    const char *why = text_format("spec.%s was removed", name);
    const Permit *permit = request_disruption(w, NULL, FOR_REMOVAL, why);
    if (!permit)
        return;
    remove_child(w, &stateful_set_kind, (const Meta *)set, why);
    remove_child(w, &budget_kind, object_named(s->inventory.budgets, budget_name(s->cluster, w->id)), why);
    for (ServiceRole role = SERVICE_PEER; role < SERVICE_ROLE_COUNT; role++)
        remove_child(w, &service_kind, object_named(s->inventory.services, service_name(s->cluster, w->id, role)), why);
    EACH (map, s->inventory.config_maps)
        if (text_equal(pairs_get(((const Meta *)*map)->labels, LABEL_COMPONENT), name))
            remove_child(w, &config_map_kind, *map, why);
    stop_orphans(permit, "Deleting", why);
    if (w->plan->steps.count == steps)
        *w->ledger = (ComponentLedger){0};
    w->removed = true;
}
