#include "reconcile/children/placement.h"

#include "reconcile/steps/steps.h"

static const char *node_label(const Node *node, const char *key)
{
    static const Pair standard[] = {
        {"region", "topology.kubernetes.io/region"}, {"region", "failure-domain.beta.kubernetes.io/region"},
        {"zone", "topology.kubernetes.io/zone"},     {"zone", "failure-domain.beta.kubernetes.io/zone"},
        {"host", "kubernetes.io/hostname"},
    };
    const char *value = pairs_get(node->meta.labels, key);

    for (size_t i = 0; !value && i < COUNT(standard); i++)
        if (text_equal(standard[i].key, key))
            value = pairs_get(node->meta.labels, standard[i].value);
    return value;
}

void plan_store_labels(ComponentPlan *w)
{
    const Texts sources[] = {w->s->database.pd.location_labels, w->all[TIKV].spec->store_labels};

    EACH_MEMBER (member, w) {
        const Node *node =
            member->store && member->up ? object_named(w->s->inventory.nodes, member->pod->spec.node) : NULL;
        Pairs labels = {0};
        bool differs = false;

        for (size_t i = 0; node && i < COUNT(sources); i++) {
            EACH (key, sources[i]) {
                const char *value = node_label(node, *key);

                if (!pd_label_valid(*key) || !pd_label_valid(value))
                    continue;
                pairs_set(&labels, *key, value);
                differs |= !text_equal(pd_store_label(member->store, *key), value);
            }
        }
        if (differs)
            tell_pd(w, (PdCommand){PD_LABEL_STORE, member->id, .labels = labels}, "LabellingStore",
                    text_format("giving the store on %s the labels of its node", member->name))
                ->routine = true;
    }
}

/* TiFlash gets its replicas by placement rules, which older releases of PD have off. */
void plan_placement_rules(ComponentPlan *tiflash)
{
    const PdView *pd = &tiflash->s->database.pd;

    if (tiflash->ledger->replicas > 0 && pd->answered[PD_STORES] && text_equal(pd->placement_rules, "false"))
        tell_pd(tiflash, (PdCommand){.verb = PD_ENABLE_PLACEMENT_RULES}, "EnablingPlacementRules",
                "turning on placement rules, which TiFlash needs");
}
