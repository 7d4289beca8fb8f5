#include "reconcile/children/placement.h"

#include "reconcile/safety/facts.h"
#include "reconcile/steps/steps.h"
#include "tidb/servers.h"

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

static void add_node_labels(const ComponentPlan *w, const Member *member, Texts keys, Pairs *labels)
{
    const Node *node = member->up ? object_named(w->s->inventory.nodes, member->pod->spec.node) : NULL;

    EACH (key, keys)
        if (node && pd_label_valid(*key) && pd_label_valid(node_label(node, *key)))
            pairs_set(labels, *key, node_label(node, *key));
}

void plan_store_labels(ComponentPlan *w)
{
    EACH_MEMBER (member, w) {
        Pairs labels = {0};
        bool differs = false;

        add_node_labels(w, member, w->s->database.pd.location_labels, &labels);
        add_node_labels(w, member, w->all[TIKV].spec->store_labels, &labels);
        EACH (label, labels)
            differs |= member->store && !text_equal(pd_store_label(member->store, label->key), label->value);
        if (differs)
            tell_pd(w, (PdCommand){PD_LABEL_STORE, member->id, .labels = labels}, "LabellingStore",
                    text_format("giving the store on %s the labels of its node", member->name))
                ->routine = true;
    }
}

/* A server forgets them when it exits. It looks for its zone under "zone", whatever PD calls that label. */
void plan_server_labels(ComponentPlan *w)
{
    Texts keys = w->s->database.pd.location_labels;
    const char *zone = zone_label(keys);

    EACH_MEMBER (member, w) {
        Pairs labels = {0};

        if (!zone || !takes_labels(w->id, pod_version(w, member)) || texts_have(w->stopping, member->name))
            continue;
        add_node_labels(w, member, keys, &labels);
        if (pairs_get(labels, zone))
            pairs_set(&labels, "zone", pairs_get(labels, zone));
        if (labels.count == 0 || text_equal(member->seen.labels, labels_digest(labels)))
            continue;
        Step *step = call_server(w, &label_calls[w->id], member->name, "LabellingServer",
                                 text_format("giving %s the labels of its node", member->name));
        step->command.labels = labels;
        step->routine = true;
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
