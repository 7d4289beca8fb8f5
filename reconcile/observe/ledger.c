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

static const Field component_fields[] = {
    PRESENT(ComponentLedger, present),
    FIELD("replicas", INT, ComponentLedger, replicas),
    STRUCT("current", rendering_fields, ComponentLedger, current),
    STRUCT("previous", rendering_fields, ComponentLedger, previous),
    ITEMS("claims", LIST, claim_fields, ComponentLedger, claims),
    FIELD("podManagement", TEXT, ComponentLedger, pod_management),
    FIELD("startedVersion", TEXT, ComponentLedger, started_version),
    FIELD("suspended", BOOL, ComponentLedger, suspended),
    WITHIN("restart",
           FIELD("pod", TEXT, ComponentLedger, restart.pod),
           FIELD("uid", TEXT, ComponentLedger, restart.uid),
           FIELD("evictingSince", INT, ComponentLedger, restart.evicting_since),
           FIELD("backSince", INT, ComponentLedger, restart.back_since),
           FIELD("leadersBefore", INT, ComponentLedger, restart.leaders_before)),
    WITHIN("replacement",
           FIELD("pod", TEXT, ComponentLedger, replacement.pod),
           FIELD("id", ID, ComponentLedger, replacement.id),
           FIELD("spare", BOOL, ComponentLedger, replacement.spare),
           FIELD("repeated", BOOL, ComponentLedger, replacement.repeated)),
    CUSTOM("removing", read_ids, ComponentLedger, removing),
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
    FIELD("releasing", BOOL, Ledger, releasing),
    FIELD("passwordSet", BOOL, Ledger, password_set),
    FIELD("tidbRanBefore", BOOL, Ledger, tidb_ran_before),
    FIELD("inherits", BOOL, Ledger, inherits),
    EVERY_COMPONENT(STRUCT, component_fields, Ledger),
    END_FIELDS,
};
// clang-format on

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

        if (entry->present && (!entry->current.template.at || entry->replicas < 0 || entry->replicas > REPLICAS_LIMIT))
            return failed(err, "its entry for %s has no template or an impossible count", components[id].name);
    }
    *out = ledger;
    return true;
}

cJSON *id_text(uint64_t id)
{
    return STRF("%" PRIu64, id);
}

/* What is zero is left out. */
static cJSON *number(int64_t value)
{
    return value ? INT(value) : NULL;
}

static cJSON *id_unless_zero(uint64_t id)
{
    return id ? id_text(id) : NULL;
}

static cJSON *id_list(Ids ids)
{
    cJSON *list = cJSON_CreateArray();

    EACH (id, ids)
        tree_append(list, id_unless_zero(*id));
    return tree_unless_empty(list);
}

static cJSON *write_rendering(const Rendering *rendering)
{
    if (!rendering->template.at)
        return NULL;
    return OBJ({"inputs", STR(rendering->inputs)}, {"configInputs", STR(rendering->config_inputs)},
               {"image", STR(rendering->image)}, {"template", RAW(rendering->template)},
               {"configMap", STR(rendering->config_map)}, {"config", STR(rendering->config)},
               {"script", STR(rendering->script)}, {"adopted", number(rendering->adopted)});
}

static cJSON *write_component(const ComponentLedger *entry)
{
    const Restart *restart = &entry->restart;
    const Replacement *replacement = &entry->replacement;
    cJSON *claims = cJSON_CreateArray(), *failures = cJSON_CreateArray();

    EACH (claim, entry->claims)
        tree_append(claims,
                    OBJ({"name", STR(claim->name)}, {"size", STR(claim->size.text)},
                        {"class", STR(claim->storage_class)}, {"attributesClass", STR(claim->attributes_class)}));
    EACH (failure, entry->failures)
        tree_append(failures, OBJ({"pod", STR(failure->pod)}, {"id", id_unless_zero(failure->id)},
                                  {"at", number(failure->at)}, {"ofExtra", FLAG(failure->of_extra)}));
    // clang-format off
    return OBJ({"replicas", INT(entry->replicas)},
               {"suspended", FLAG(entry->suspended)},
               {"restart", tree_unless_empty(OBJ(
                   {"pod", STR(restart->pod)}, {"uid", STR(restart->uid)},
                   {"evictingSince", number(restart->evicting_since)}, {"backSince", number(restart->back_since)},
                   {"leadersBefore", number(restart->leaders_before)}))},
               {"replacement", tree_unless_empty(OBJ(
                   {"pod", STR(replacement->pod)}, {"id", id_unless_zero(replacement->id)},
                   {"spare", FLAG(replacement->spare)}, {"repeated", FLAG(replacement->repeated)}))},
               {"removing", id_list(entry->removing)},
               {"failures", tree_unless_empty(failures)},
               {"failoverUID", STR(entry->failover_uid)},
               {"startedVersion", STR(entry->started_version)},
               {"claims", tree_unless_empty(claims)},
               {"podManagement", STR(entry->pod_management)},
               {"current", write_rendering(&entry->current)},
               {"previous", write_rendering(&entry->previous)});
    // clang-format on
}

const char *ledger_write(const Ledger *ledger)
{
    const ImmutableSettings *immutable = &ledger->immutable;
    cJSON *document = OBJ(
        {"format", INT(LEDGER_FORMAT)}, {"clusterID", id_unless_zero(ledger->cluster_id)},
        {"birth",
         OBJ({"instance", STR(immutable->instance)}, {"clusterDomain", STR(immutable->cluster_domain)},
             {"pdDataSubDir", STR(immutable->pd_data_sub_dir)}, {"tikvDataSubDir", STR(immutable->tikv_data_sub_dir)},
             {"preferIPv6", FLAG(immutable->prefer_ipv6)}, {"tls", FLAG(immutable->tls)},
             {"acrossK8s", FLAG(immutable->across_k8s)}, {"joinsName", STR(immutable->joins.name)},
             {"joinsNamespace", STR(immutable->joins.namespace)}, {"joinsDomain", STR(immutable->joins.domain)},
             {"pdAddresses", tree_unless_empty(tree_from_texts(immutable->pd_addresses))})},
        {"evictions", id_list(ledger->evictions)}, {"hiddenEvictions", id_list(ledger->hidden_evictions)},
        {"ddlPaused", FLAG(ledger->ddl_paused)},
        {"drain", tree_unless_empty(
                      OBJ({"uid", STR(ledger->capture_drain.uid)}, {"since", number(ledger->capture_drain.since)}))},
        {"recovery", tree_unless_empty(OBJ({"begun", FLAG(ledger->recovery.begun)},
                                           {"restarting", FLAG(ledger->recovery.restarting)},
                                           {"pods", tree_unless_empty(tree_from_texts(ledger->recovery.pods))}))},
        {"rejoin", tree_unless_empty(OBJ({"stage", STR(stage_names[ledger->rejoin.stage])},
                                         {"since", number(ledger->rejoin.since)},
                                         {"pods", tree_unless_empty(tree_from_texts(ledger->rejoin.pods))}))},
        {"releasing", FLAG(ledger->releasing)}, {"passwordSet", FLAG(ledger->password_set)},
        {"tidbRanBefore", FLAG(ledger->tidb_ran_before)}, {"inherits", FLAG(ledger->inherits)});

    EACH_COMPONENT (id)
        if (ledger->component[id].present)
            tree_set(document, components[id].name, write_component(&ledger->component[id]));
    return tree_print(document);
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
    }
    return copy;
}
