#include "tests/support/edit_cases.h"

const WebhookOptions reconciling = {.reconciled = true};

Json stored(const char *patch)
{
    return merged(idle_cluster(), "%s", text_or(patch, "{}"));
}

Outcome edited(const WebhookOptions *options, Json before, const char *edit)
{
    return validated(options, before, merged(before, "%s", edit));
}

void expect(const char *rule, Outcome outcome, const Case *c)
{
    const char *mark = text_format("[%s]", rule), *said = c->expected == REFUSES ? outcome.refusal : outcome.warnings;

    if (outcome.allowed == (c->expected == REFUSES) || text_contains(said, mark) == (c->expected == QUIET) ||
        (c->words && !text_contains(said, c->words)))
        fail_msg("%s after %s:\n%s\n%s", c->edit, text_or(c->stored, "rest"), outcome.refusal, outcome.warnings);
}

void expect_all(const char *rule, const WebhookOptions *options, const Case *cases, size_t count)
{
    for (const Case *c = cases; c < cases + count; c++)
        expect(rule, edited(options, stored(c->stored), c->edit), c);
}

Json claim(const char *component, int ordinal, const char *patch)
{
    Json set = idle_set(component, 1, "v8.5.2");
    Json made = json_literal("{'metadata':{'name':'%s-orders-%s-%d','namespace':'db','labels':%s,'annotations':{"
                             "'" ANNOTATION_CLUSTER_ID "':'7'}},'spec':{'storageClassName':'ssd','resources':{"
                             "'requests':{'storage':'100Gi'}}},'status':{'capacity':{'storage':'100Gi'}}}",
                             component, component, ordinal, json_source(JSON_AT(set, "metadata", "labels")));

    return merged(made, "%s", patch);
}

Json noted_claim(const char *key, const char *value)
{
    cJSON *made = tree_from(claim("tikv", 0, "{}"));

    tree_set(TREE_AT(made, "metadata", "annotations"), key, STR(value));
    return tree_json(made);
}
