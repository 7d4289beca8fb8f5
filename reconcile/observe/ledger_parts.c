#include "reconcile/observe/ledger_parts.h"

#include "base/encode.h"
#include "reconcile/observe/ledger.h"

#define LARGE_LEDGER (768 * KIB)
#define LARGE_MEMBER (16 * KIB)

/* It comes first, so that a ledger without parts needs no parsing here. Its keys are paths, such as
 * "tikv/current/config". */
#define PARTS "parts"

static const char *const renderings[] = {"current", "previous"}, *const members[] = {"config", "script", "template"};

static void move_out(const char *cluster, cJSON *rendering, const char *path, cJSON *names, Pairs *parts)
{
    for (size_t i = 0; i < COUNT(members); i++) {
        const cJSON *member = TREE_AT(rendering, members[i]);
        const char *text = cJSON_IsString(member) ? tree_text(member) : tree_print(member);

        if (strlen(text) <= LARGE_MEMBER)
            continue;
        const char *name = text_format("%s-%s", ledger_name(cluster), digest(text));
        tree_set(names, text_format("%s/%s", path, members[i]), STR(name));
        pairs_set(parts, name, text);
        tree_set(rendering, members[i], NULL);
    }
}

const char *ledger_split(const char *cluster, const char *whole, Pairs *parts)
{
    Json document;

    if (strlen(whole) <= LARGE_LEDGER || !json_check(whole, strlen(whole), &document, NULL))
        return whole;
    cJSON *ledger = tree_from(document), *names = cJSON_CreateObject();
    EACH_COMPONENT (id)
        for (size_t i = 0; i < COUNT(renderings); i++)
            move_out(cluster, TREE_AT(ledger, components[id].name, renderings[i]),
                     text_format("%s/%s", components[id].name, renderings[i]), names, parts);
    /* A release that knows no parts must not run the cluster on half a ledger. */
    tree_set(ledger, "format", INT(LEDGER_FORMAT_IN_PARTS));
    return text_format("{\"" PARTS "\":%s,%s", tree_print(names), tree_print(ledger) + 1);
}

/* Absent unless it has parts. */
static Json in_parts(const ConfigMap *ledger)
{
    const char *text = ledger ? pairs_get(ledger->data, LEDGER_KEY) : NULL;
    Json document = {0};
    int64_t format;

    return text && text_after(text, "{\"" PARTS "\":") && json_check(text, strlen(text), &document, NULL) &&
                   json_int(json_get(document, "format"), &format) && format == LEDGER_FORMAT_IN_PARTS
               ? document
               : (Json){0};
}

Texts ledger_part_names(const ConfigMap *ledger)
{
    Texts names = {0};

    JSON_EACH (part, json_get(in_parts(ledger), PARTS))
        PUSH(names, text_or(json_text(part.value), "-"));
    return names;
}

const char *ledger_joined(const ConfigMap *ledger, Objects maps)
{
    Json document = in_parts(ledger), template;

    if (!document.at)
        return ledger ? text_or(pairs_get(ledger->data, LEDGER_KEY), "") : NULL;
    cJSON *whole = tree_from(document);
    JSON_EACH (part, json_get(document, PARTS)) {
        const ConfigMap *map = object_named(maps, json_text(part.value));
        const char *text = map ? pairs_get(map->data, LEDGER_PART) : NULL;
        Texts path = text_split(json_text(part.key), '/');
        cJSON *rendering = path.count == 3 ? TREE_AT(whole, path.items[0], path.items[1]) : NULL;

        if (!text || !cJSON_IsObject(rendering))
            return NULL;
        bool is_json = text_equal(path.items[2], "template") && json_check(text, strlen(text), &template, NULL);
        tree_set(rendering, path.items[2], is_json ? RAW(template) : STR(text));
    }
    tree_set(whole, PARTS, NULL);
    tree_set(whole, "format", INT(LEDGER_FORMAT));
    return tree_print(whole);
}
