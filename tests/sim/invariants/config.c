/* What the operator may send to a running server's config. */
#include "tests/sim/invariants/invariants.h"

static const Runner *runner_at(const World *world, const char *url)
{
    EACH (runner, world->runners)
        if (!(*runner)->pod->gone && text_contains(url, text_format("/%s.", (*runner)->pod->name)))
            return *runner;
    return NULL;
}

void judge_config_call(World *world, const char *url, const char *body)
{
    const Runner *runner =
        text_contains(url, "/config") || text_contains(url, "/settings") ? runner_at(world, url) : NULL;

    if (!runner || !body)
        return;
    /* The spec has these from the start, and no edit changes them. */
    if (text_contains(body, "location-labels") || text_contains(body, "max-store-down-time") ||
        text_contains(body, "level"))
        world_fail(world, "sends-only-edits", "%s was sent %s", runner->pod->name, body);
    ComponentWish *wish = &world->wish.component[runner->component];
    const Object *map = store_find(world, &config_map_kind, runner->config_map);
    if (!text_contains(body, MODEL_DEADLY_VALUE) || world->ledger_lost || !map ||
        (!wish->is_at_rest && text_contains(tree_print(TREE_AT(map->tree, "data")), "= " MODEL_DEADLY_VALUE)))
        return;
    if (wish->poisoned && wish->poisoned != runner->pod && !wish->poisoned->gone && !wish->poisoned->deleting)
        world_fail(world, "one-member-first", "%s was sent the value that %s died of", runner->pod->name,
                   wish->poisoned->name);
    wish->poisoned = runner->pod;
}
