#include "rules/facts/edits.h"

#include <string.h>

#include "base/json/tree.h"

enum { MEMBER_LIMIT = 200, SHOWN_LIMIT = 100 };

typedef struct Keyed {
    Json key, value;
} Keyed;
typedef LIST(Keyed) Members;

static Members members_left(JsonWalk walk, size_t passed)
{
    Members members = {0};

    while (walk.keyed && passed + members.count < MEMBER_LIMIT && json_next(&walk))
        PUSH(members, (Keyed){walk.key, walk.value});
    return members;
}

/* Takes both walks past the members with which both objects begin, and counts those. Only one has to be read. */
static size_t pass_common_start(JsonWalk *old, JsonWalk *new)
{
    size_t passed = 0;

    for (JsonWalk ahead = *new; old->keyed &&ahead.keyed &&json_next(&ahead); *new = ahead, passed++) {
        size_t size = (size_t)(ahead.at - new->at);

        /* With the byte after it, or a longer number would pass. */
        if (size >= (size_t)(old->end - old->at) || memcmp(old->at, new->at, size + 1) != 0)
            break;
        old->at += size;
    }
    return passed;
}

EditedMembers edited_members(Json before, Json after)
{
    EditedMembers edits = {0};

    if (json_identical(before, after))
        return edits;
    JsonWalk old_walk = json_walk(before), new_walk = json_walk(after);
    size_t passed = pass_common_start(&old_walk, &new_walk);
    Members old = members_left(old_walk, passed), new = members_left(new_walk, passed);
    EACH (member, new) {
        Json was = {0};

        EACH (other, old) {
            if (json_identical(other->key, member->key)) {
                was = other->value;
                other->key = (Json){0};
                break;
            }
        }
        if (!json_identical(was, member->value))
            PUSH(edits, (Edited){json_text(member->key), was, member->value});
    }
    EACH (other, old)
        if (other->key.at)
            PUSH(edits, (Edited){json_text(other->key), other->value, {0}});
    return edits;
}

bool edit_only_scales(Json before, Json after)
{
    EditedMembers edits = edited_members(before, after);

    return edits.count == 0 || (edits.count == 1 && text_equal(edits.items[0].key, "replicas"));
}

static _Thread_local KnownEdits *known;

KnownEdits *known_edits_begin(KnownEdits *memo)
{
    KnownEdits *outer = known;

    if (memo->change->subject == ON_CLUSTER && !memo->change->deletes) {
        memo->edits = spec_edits(memo->change);
        known = memo;
    }
    return outer;
}

void known_edits_end(KnownEdits **outer)
{
    known = *outer;
}

KnownEdits *known_edits_of(const Change *change)
{
    return known && known->change == change ? known : NULL;
}

EditedMembers spec_edits(const Change *change)
{
    if (known_edits_of(change))
        return known->edits;
    return edited_members(change->before.any ? change->before.cluster->spec.source : (Json){0},
                          change->after.cluster->spec.source);
}

const char *spot_path(const Spot *spot)
{
    if (!spot->parent)
        return spot->name;
    return spot->name ? text_format("%s.%s", spot_path(spot->parent), text_shorten(spot->name, 80))
                      : text_format("%s[%zu]", spot_path(spot->parent), spot->index);
}

const char *spot_name(const Spot *spot)
{
    return spot->name ? spot->name : spot_name(spot->parent);
}

bool has_users_keys(const char *name)
{
    static const char *const names[] = {"config",  "labels",           "annotations", "nodeSelector", "matchLabels",
                                        "options", "volumeAttributes", "requests",    "limits"};

    for (size_t i = 0; i < COUNT(names); i++)
        if (text_equal(name, names[i]))
            return true;
    return false;
}

static void walk(Visit visit, void (*visitor)(const Visit *))
{
    JsonType type = json_type(visit.value);
    size_t index = 0;

    if (type > JSON_NULL && type != JSON_ARRAY)
        visitor(&visit);
    if (type < JSON_ARRAY || has_users_keys(visit.spot->name))
        return;
    JSON_EACH (member, visit.value) {
        Spot here = {visit.spot, member.keyed ? json_text(member.key) : NULL, index++};

        if (index > JUDGED_ITEM_LIMIT)
            break;
        walk((Visit){visit.change, visit.out, &here, member.value}, visitor);
    }
}

void walk_edits(const Change *change, Report *out, void (*visitor)(const Visit *))
{
    static const Spot spec = {.name = "spec"};
    EditedMembers edits = spec_edits(change);

    EACH (edit, edits)
        walk((Visit){change, out, &(Spot){&spec, edit->key, 0}, edit->now}, visitor);
}

Json stored_value(const Change *change, const Spot *spot)
{
    if (!change->before.any || !spot->name)
        return (Json){0};
    return spot->parent ? json_get(stored_value(change, spot->parent), spot->name)
                        : change->before.cluster->spec.source;
}

const char *quoted(const char *text)
{
    return text ? text_format("\"%s\"", text_shorten(text, SHOWN_LIMIT)) : NULL;
}

const char *shown(Json value)
{
    if (!json_present(value))
        return NULL;
    return json_type(value) == JSON_STRING ? quoted(json_text(value)) : text_shorten(json_source(value), SHOWN_LIMIT);
}

const char *config_field(ComponentId id, const char **key)
{
    size_t file = id == TIFLASH ? strcspn(*key, ".") : 0;
    const char *field = text_format("spec.%s.config%s%.*s", components[id].name, file ? "." : "", (int)file, *key);

    *key += file ? file + 1 : 0;
    return field;
}

const char *value_shown(const Toml *value)
{
    return value ? text_shorten(toml_write_value(value), 100) : NULL;
}

const char *it_was(const char *old, const char *now)
{
    return old && !text_equal(old, now) ? text_format(" (it was %s)", old) : "";
}

bool is_at(const Spot *spot, Where place)
{
    const Spot *named = spot->name ? spot : spot->parent;

    return text_equal(named->name, place.name) && (!place.within || text_equal(spot_name(named->parent), place.within));
}

Finding *complain_of(const Visit *visit, const char *complaint)
{
    const char *now = shown(visit->value);

    return report(visit->out, spot_path(visit->spot), "%s%s %s.", now,
                  it_was(shown(stored_value(visit->change, visit->spot)), now), complaint);
}

const char *member_path(const Visit *visit, const char *name)
{
    return spot_path(&(Spot){visit->spot, name, 0});
}

const char *member_text(const Visit *visit, const char *name)
{
    return json_text(json_get(visit->value, name));
}

const ComponentSpec *stored_component(const Change *change, ComponentId id)
{
    const ComponentSpec *spec = change->before.any ? &change->before.cluster->spec.component[id] : NULL;

    return spec && spec->present ? spec : NULL;
}

bool may_add_to_pods(const TidbCluster *cluster)
{
    const ClusterSpec *all = &cluster->spec;
    bool adds =
        all->pump.at || all->microservices.at || all->discovery.size > strlen("{}") || cluster->faults.count > 0;

    EACH_COMPONENT (id) {
        const ComponentSpec *spec = &all->component[id];

        adds = adds || (spec->present &&
                        (spec->additional_containers.at || spec->init_containers.at || spec->additional_mounts.at ||
                         spec->additional_volumes_json.at || spec->storage_volumes.count > 0));
    }
    return adds;
}
