#include "reconcile/observe/ledger.h"

#include <inttypes.h>
#include <string.h>

#include "base/json/tree.h"

const char *ledger_name(const char *cluster)
{
    return text_format("%s-tidegate-ledger", cluster);
}

static const char *read_ids(Json value, void *out)
{
    JSON_EACH (id, value)
        if (!text_to_uint(json_text(id.value), UINT64_MAX, PUSH(*(Ids *)out, 0)))
            return "must be a list of IDs";
    return NULL;
}

static const char *const stage_names[] = {
    [REJOIN_AWAITED] = "awaited", [REJOIN_TIKV] = "tikv", [REJOIN_TIFLASH] = "tiflash",
    [REJOIN_CLIENTS] = "clients", [REJOIN_DONE] = "done",
};

static const char *read_stage(Json value, void *out)
{
    for (RejoinStage stage = REJOIN_AWAITED; stage <= REJOIN_DONE; stage++) {
        if (json_is(value, stage_names[stage])) {
            *(RejoinStage *)out = stage;
            return NULL;
        }
    }
    return "is not a stage";
}

// clang-format off
static const Field rendering_fields[] = {
    FIELD("inputs", TEXT, Rendering, inputs),
    FIELD("configInputs", TEXT, Rendering, config_inputs),
    FIELD("image", TEXT, Rendering, image),
    FIELD("template", JSON_MAP, Rendering, template),
    FIELD("configMap", TEXT, Rendering, config_map),
    FIELD("config", TEXT, Rendering, config),
    FIELD("script", TEXT, Rendering, script),
    FIELD("adopted", INT, Rendering, adopted),
    END_FIELDS,
};

static const Field claim_fields[] = {
    FIELD("name", TEXT, ClaimTemplate, name),
    CUSTOM("size", quantity_read, ClaimTemplate, size),
    FIELD("class", TEXT, ClaimTemplate, storage_class),
    FIELD("attributesClass", TEXT, ClaimTemplate, attributes_class),
    END_FIELDS,
};

static const Field failure_fields[] = {
    FIELD("pod", TEXT, Failure, pod),
    FIELD("id", ID, Failure, id),
    FIELD("at", INT, Failure, at),
    FIELD("ofExtra", BOOL, Failure, of_extra),
    END_FIELDS,
};

static const Field online_fields[] = {
    FIELD("key", TEXT, OnlineKey, key),
    FIELD("value", TEXT, OnlineKey, value),
    FIELD("was", TEXT, OnlineKey, was),
    FIELD("at", INT, OnlineKey, at),
    FIELD("doneAt", INT, OnlineKey, done_at),
    FIELD("origin", TEXT, OnlineKey, origin),
    FIELD("takenBack", BOOL, OnlineKey, taken_back),
    END_FIELDS,
};

static const Field missed_key_fields[] = {
    FIELD("key", TEXT, MissedKey, key),
    FIELD("was", TEXT, MissedKey, was),
    FIELD("now", TEXT, MissedKey, now),
    FIELD("edit", INT, MissedKey, edit),
    END_FIELDS,
};

static const Field stale_pod_fields[] = {FIELD("uid", TEXT, StalePod, uid), FIELD("edit", INT, StalePod, edit), END_FIELDS};

static const Field restart_fields[] = {
    FIELD("pod", TEXT, Restart, pod),
    FIELD("uid", TEXT, Restart, uid),
    FIELD("evictingSince", INT, Restart, evicting_since),
    FIELD("backSince", INT, Restart, back_since),
    FIELD("leadersBefore", INT, Restart, leaders_before),
    END_FIELDS,
};

static const Field canary_fields[] = {
    FIELD("pod", TEXT, CanaryPod, pod),
    FIELD("oldUID", TEXT, CanaryPod, old_uid),
    FIELD("uid", TEXT, CanaryPod, uid),
    FIELD("restarts", INT, CanaryPod, restarts),
    FIELD("leadersBefore", INT, CanaryPod, leaders_before),
    FIELD("since", INT, CanaryPod, since),
    FIELD("readyAt", INT, CanaryPod, ready_at),
    FIELD("passed", BOOL, CanaryPod, passed),
    FIELD("failure", TEXT, CanaryPod, failure),
    FIELD("failedUnder", INT, CanaryPod, failed_under),
    END_FIELDS,
};

static const Field component_fields[] = {
    PRESENT(ComponentLedger, present),
    FIELD("replicas", INT, ComponentLedger, replicas),
    STRUCT("current", rendering_fields, ComponentLedger, current),
    STRUCT("previous", rendering_fields, ComponentLedger, previous),
    ITEMS("claims", LIST, claim_fields, ComponentLedger, claims),
    FIELD("podManagement", TEXT, ComponentLedger, pod_management),
    FIELD("startedVersion", TEXT, ComponentLedger, started_version),
    FIELD("configSince", INT, ComponentLedger, config_since),
    FIELD("fileBehind", BOOL, ComponentLedger, file_behind),
    WITHIN("trial",
           FIELD("id", TEXT, ComponentLedger, trial.id),
           ITEMS("keys", LIST, online_fields, ComponentLedger, trial.keys),
           FIELD("pod", TEXT, ComponentLedger, trial.pod),
           FIELD("uid", TEXT, ComponentLedger, trial.uid),
           FIELD("restarts", INT, ComponentLedger, trial.restarts),
           FIELD("takenAt", INT, ComponentLedger, trial.taken_at)),
    ITEMS("online", LIST, online_fields, ComponentLedger, online),
    WITHIN("copies",
           FIELD("from", INT, ComponentLedger, copies.from),
           FIELD("to", INT, ComponentLedger, copies.to),
           FIELD("percent", INT, ComponentLedger, copies.percent),
           FIELD("at", INT, ComponentLedger, copies.at)),
    WITHIN("missed",
           ITEMS("keys", LIST, missed_key_fields, ComponentLedger, missed.keys),
           ITEMS("pods", LIST, stale_pod_fields, ComponentLedger, missed.pods),
           FIELD("writtenAt", INT, ComponentLedger, missed.written_at)),
    FIELD("suspended", BOOL, ComponentLedger, suspended),
    STRUCT("restart", restart_fields, ComponentLedger, restart),
    WITHIN("wave",
           ITEMS("others", LIST, restart_fields, ComponentLedger, wave.others),
           FIELD("chosen", BOOL, ComponentLedger, wave.chosen),
           FIELD("limit", TEXT, ComponentLedger, wave.limit)),
    STRUCT("canary", canary_fields, ComponentLedger, canary),
    WITHIN("replacement",
           FIELD("pod", TEXT, ComponentLedger, replacement.pod),
           FIELD("id", ID, ComponentLedger, replacement.id),
           FIELD("spare", BOOL, ComponentLedger, replacement.spare),
           FIELD("repeated", BOOL, ComponentLedger, replacement.repeated),
           FIELD("forSpec", BOOL, ComponentLedger, replacement.for_spec)),
    FIELD("spares", INT, ComponentLedger, spares),
    FIELD("volumesHeld", TEXT, ComponentLedger, volumes_held),
    CUSTOM("removing", read_ids, ComponentLedger, removing),
    WITHIN("departure", FIELD("uid", TEXT, ComponentLedger, departure.uid),
           FIELD("at", INT, ComponentLedger, departure.at)),
    ITEMS("failures", LIST, failure_fields, ComponentLedger, failures),
    FIELD("failoverUID", TEXT, ComponentLedger, failover_uid),
    END_FIELDS,
};

static const Field ledger_fields[] = {
    FIELD("format", INT, Ledger, format),
    FIELD("clusterID", ID, Ledger, cluster_id),
    WITHIN("birth",
           FIELD("instance", TEXT, Ledger, immutable.instance),
           FIELD("clusterDomain", TEXT, Ledger, immutable.cluster_domain),
           FIELD("pdDataSubDir", TEXT, Ledger, immutable.pd_data_sub_dir),
           FIELD("tikvDataSubDir", TEXT, Ledger, immutable.tikv_data_sub_dir),
           FIELD("tls", BOOL, Ledger, immutable.tls),
           FIELD("acrossK8s", BOOL, Ledger, immutable.across_k8s),
           FIELD("joinsName", TEXT, Ledger, immutable.joins.name),
           FIELD("joinsNamespace", TEXT, Ledger, immutable.joins.namespace),
           FIELD("joinsDomain", TEXT, Ledger, immutable.joins.domain),
           FIELD("pdAddresses", TEXTS, Ledger, immutable.pd_addresses),
           FIELD("preferIPv6", BOOL, Ledger, immutable.prefer_ipv6)),
    CUSTOM("evictions", read_ids, Ledger, evictions),
    CUSTOM("hiddenEvictions", read_ids, Ledger, hidden_evictions),
    FIELD("ddlPaused", BOOL, Ledger, ddl_paused),
    WITHIN("drain", FIELD("uid", TEXT, Ledger, capture_drain.uid), FIELD("since", INT, Ledger, capture_drain.since)),
    WITHIN("recovery",
           FIELD("begun", BOOL, Ledger, recovery.begun),
           FIELD("restarting", BOOL, Ledger, recovery.restarting),
           FIELD("pods", TEXTS, Ledger, recovery.pods)),
    WITHIN("rejoin",
           CUSTOM("stage", read_stage, Ledger, rejoin.stage),
           FIELD("since", INT, Ledger, rejoin.since),
           FIELD("pods", TEXTS, Ledger, rejoin.pods)),
    WITHIN("tlsSwitch",
           FIELD("allowed", BOOL, Ledger, tls_switch.allowed),
           FIELD("stopping", BOOL, Ledger, tls_switch.stopping),
           FIELD("changed", BOOL, Ledger, tls_switch.changed),
           FIELD("since", INT, Ledger, tls_switch.since)),
    FIELD("followsVolumes", BOOL, Ledger, follows_volumes),
    FIELD("releasing", BOOL, Ledger, releasing),
    FIELD("passwordSet", BOOL, Ledger, password_set),
    FIELD("rootRefused", BOOL, Ledger, root_refused),
    FIELD("tidbRanBefore", BOOL, Ledger, tidb_ran_before),
    FIELD("inherits", BOOL, Ledger, inherits),
    EVERY_COMPONENT(STRUCT, component_fields, Ledger),
    END_FIELDS,
};
// clang-format on

static bool keys_are_whole(const ComponentLedger *entry)
{
    const OnlineKeys lists[] = {entry->online, entry->trial.keys};
    bool whole = entry->copies.from >= 0 && entry->copies.from <= INT32_MAX && entry->copies.to >= 0 &&
                 entry->copies.to <= INT32_MAX;

    for (size_t i = 0; i < COUNT(lists); i++)
        EACH (key, lists[i])
            whole = whole && key->key && key->value;
    EACH (key, entry->missed.keys)
        whole = whole && key->key && key->was && key->now;
    return whole;
}

bool ledger_read(const char *text, Ledger *out, Error *err)
{
    Ledger ledger = {0};
    Json document;

    if (!json_check(text, text ? strlen(text) : 0, &document, err))
        return false;
    bool decoded = decode_or_fail(document, ledger_fields, &ledger, err);
    if (ledger.format != LEDGER_FORMAT)
        return failed(err, "it has format %" PRId64 ", and this release reads format %d", ledger.format, LEDGER_FORMAT);
    if (!decoded)
        return false;
    EACH_COMPONENT (id) {
        const ComponentLedger *entry = &ledger.component[id];

        if (entry->present && (!entry->current.template.at || entry->replicas < 0 || entry->replicas > REPLICAS_LIMIT ||
                               entry->spares < 0 || entry->spares > REPLICAS_LIMIT))
            return failed(err, "its entry for %s has no template or an impossible count", components[id].name);
        if (!keys_are_whole(entry))
            return failed(err, "its entry for %s has a config key with no name or value", components[id].name);
    }
    *out = ledger;
    return true;
}

Restart *restart_of(const ComponentLedger *ledger, const char *pod)
{
    EACH (other, ledger->wave.others)
        if (text_equal(other->pod, pod))
            return other;
    return text_equal(ledger->restart.pod, pod) ? (Restart *)&ledger->restart : NULL;
}

void free_restart_lock(ComponentLedger *ledger)
{
    ledger->restart = (Restart){0};
    ledger->wave = (Wave){0};
}

cJSON *id_text(uint64_t id)
{
    return STRF("%" PRIu64, id);
}

static cJSON *write_custom(const Field *field, const void *value)
{
    if (field->read == read_stage)
        return STR(stage_names[*(const RejoinStage *)value]);
    if (field->read == quantity_read)
        return STR(((const Quantity *)value)->text);
    cJSON *list = cJSON_CreateArray();
    EACH (id, *(const Ids *)value)
        tree_append(list, id_text(*id));
    return tree_unless_empty(list);
}

static cJSON *write_struct(const Field *fields, const char *from);

/* What is zero is left out. NOLINTNEXTLINE(misc-no-recursion): no deeper than the tables above */
static cJSON *write_field(const Field *field, const void *value)
{
    const LIST(char) *list = value;
    cJSON *items;

    switch (field->type) {
    case FIELD_TEXT:
        return STR(*(const char *const *)value);
    case FIELD_TEXTS:
        return tree_unless_empty(tree_from_texts(*(const Texts *)value));
    case FIELD_INT:
        return *(const int64_t *)value ? INT(*(const int64_t *)value) : NULL;
    case FIELD_ID:
        return *(const uint64_t *)value ? id_text(*(const uint64_t *)value) : NULL;
    case FIELD_BOOL:
        return FLAG(*(const bool *)value);
    case FIELD_JSON_MAP:
        return ((const Json *)value)->at ? RAW(*(const Json *)value) : NULL;
    case FIELD_STRUCT:
        return tree_unless_empty(write_struct(field->fields, value));
    case FIELD_LIST:
        items = cJSON_CreateArray();
        for (size_t i = 0; i < list->count; i++)
            tree_append(items, write_struct(field->fields, list->items + i * field->item_size));
        return tree_unless_empty(items);
    case FIELD_CUSTOM:
        return write_custom(field, value);
    default:
        return NULL;
    }
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static cJSON *write_struct(const Field *fields, const char *from)
{
    cJSON *object = cJSON_CreateObject();

    for (const Field *field = fields; field->name; field++) {
        if (field->type != FIELD_PRESENT)
            tree_set(object, field->name, write_field(field, from + field->offset));
        else if (!*(const bool *)(from + field->offset))
            break;
    }
    return object;
}

const char *ledger_write(const Ledger *ledger)
{
    return tree_print(write_struct(ledger_fields, (const char *)ledger));
}

/* Applies to `stored` each member that differs between the two. */
static void carry_changes(cJSON *stored, const cJSON *before, const cJSON *after)
{
    const cJSON *sides[] = {before, after};

    for (size_t side = 0; side < COUNT(sides); side++)
        for (const cJSON *member = sides[side]->child; member; member = member->next)
            if (!tree_equal(TREE_AT(before, member->string), TREE_AT(after, member->string)))
                tree_set(stored, member->string, tree_copy(TREE_AT(after, member->string)));
}

const char *ledger_update(const char *stored, const Ledger *before, const Ledger *after)
{
    const char *text = ledger_write(after);
    Json document;

    if (!before->format || text_equal(text, stored))
        return text;
    cJSON *was = write_struct(ledger_fields, (const char *)before),
          *now = write_struct(ledger_fields, (const char *)after);
    const char *known = tree_print(was);
    if (text_equal(text, known))
        return stored;
    if (text_equal(stored, known) || !json_check(stored, strlen(stored), &document, NULL))
        return text;
    cJSON *merged = tree_from(document);
    EACH_COMPONENT (id) {
        const char *name = components[id].name;

        if (!TREE_AT(was, name) || !TREE_AT(now, name))
            continue;
        carry_changes(TREE_AT(merged, name), TREE_AT(was, name), TREE_AT(now, name));
        tree_set(was, name, NULL);
        tree_set(now, name, NULL);
    }
    carry_changes(merged, was, now);
    return tree_print(merged);
}

Ledger ledger_copy(const Ledger *ledger)
{
    Ledger copy = *ledger;

    UNSHARE(copy.evictions);
    UNSHARE(copy.hidden_evictions);
    UNSHARE(copy.recovery.pods);
    UNSHARE(copy.rejoin.pods);
    EACH_COMPONENT (id) {
        UNSHARE(copy.component[id].claims);
        UNSHARE(copy.component[id].removing);
        UNSHARE(copy.component[id].failures);
        UNSHARE(copy.component[id].wave.others);
        UNSHARE(copy.component[id].trial.keys);
        UNSHARE(copy.component[id].online);
        UNSHARE(copy.component[id].missed.keys);
        UNSHARE(copy.component[id].missed.pods);
    }
    return copy;
}
