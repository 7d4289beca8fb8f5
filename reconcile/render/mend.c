/* Faults in the templates that earlier releases of tidegate stored. Their digests match, so nothing renders them again.
 */
#include "reconcile/render/parts.h"

static cJSON *item_named(const cJSON *list, const char *name)
{
    return item_with(list, "name", OBJ({"name", STR(name)}));
}

Json mended_template(ComponentId id, Json template)
{
    if (id != TIFLASH)
        return (Json){0};
    cJSON *tree = tree_from(template);
    cJSON *server = item_named(TREE_AT(tree, "spec", "containers"), components[id].name);
    cJSON *zone = item_named(TREE_AT(server, "env"), "TZ");

    if (!zone || !text_empty(tree_text(TREE_AT(zone, "value"))) || TREE_AT(zone, "valueFrom"))
        return (Json){0};
    tree_set(zone, "value", STR(USUAL_TIME_ZONE));
    return tree_json(tree);
}
