/* Changes of a running cluster: each hazard in its several spellings, and the repairs that look like it. */
#include "base/encode.h"
#include "base/log.h"
#include "tests/support/mock.h"
#include "tests/support/reviews.h"
#include "tidb/birth.h"
#include "tidb/custody.h"

typedef enum Expected { QUIET, WARNS, REFUSES } Expected;

/* Merge patches: `stored` makes the old object from idle_cluster(), and `edit` the new one from that. */
typedef struct Case {
    const char *stored, *edit;
    Expected expected;
    const char *words;
} Case;

#define SPEC(body) "{'spec':{" body "}}"
#define BOTH(spec, status) "{'spec':{" spec "},'status':{" status "}}"
#define STATUS(body) "{'status':{" body "}}"
#define TIKV_IS(body) SPEC("'tikv':{" body "}")
#define PD_IS(body) SPEC("'pd':{" body "}")
#define NO_STATUS "{'status':null}"
#define NEVER_STARTED                                                                                    \
    STATUS("'clusterID':null,'tikv':null,'tidb':null,'pd':{'synced':false,'members':null,'leader':null," \
           "'volumes':null}")
#define ROLLING(updated, ready) \
    "'phase':'Upgrade','statefulSet':{'updatedReplicas':" #updated ",'readyReplicas':" #ready ",'updateRevision':'r2'}"
#define PEERS "'peerStores':{'90':{'state':'Up'},'91':{'state':'Up'}}"
#define CLAIM(size, class) "{'storageClassName':'" class "','resources':{'requests':{'storage':'" size "'}}}"
#define TWO_CLAIMS CLAIM("100Gi", "ssd") "," CLAIM("500Gi", "hdd")
#define FLASH_IS(body) SPEC("'tiflash':{" body "}")
#define FLASH_STATUS(state)                                                                                     \
    "'tiflash':{'phase':'Normal','synced':true,'image':'pingcap/tiflash:v8.5.2','statefulSet':{'replicas':2,"   \
    "'readyReplicas':2,'updatedReplicas':2},'stores':{'80':{'podName':'orders-tiflash-0','state':'" state "'}," \
    "'81':{'podName':'orders-tiflash-1','state':'" state "'}},'volumes':{"                                      \
    "'data0':{'boundCount':2,'currentCapacity':'100Gi'},'data1':{'boundCount':2,'currentCapacity':'500Gi'}}}"
#define FLASH(replicas, claims, state) \
    BOTH("'tiflash':{'replicas':" #replicas ",'storageClaims':[" claims "]}", FLASH_STATUS(state))
#define WITH_FLASH FLASH(2, TWO_CLAIMS, "Up")
#define RAFT(size, path) "'storageVolumes':[{'name':'raft','storageSize':'" size "','mountPath':'" path "'}]"
#define WITH_RAFT                              \
    BOTH("'tikv':{" RAFT("20Gi", "/raft") "}", \
         "'tikv':{'volumes':{'tikv-raft':{'boundCount':5,'currentCapacity':'20Gi'}}}")

static const WebhookOptions reconciling = {.reconciled = true};

static Json stored(const char *patch)
{
    return merged(idle_cluster(), "%s", text_or(patch, "{}"));
}

static Outcome edited(const WebhookOptions *options, Json before, const char *edit)
{
    return validated(options, before, merged(before, "%s", edit));
}

static void expect(const char *rule, Outcome outcome, const Case *c)
{
    const char *mark = text_format("[%s]", rule), *said = c->expected == REFUSES ? outcome.refusal : outcome.warnings;

    if (outcome.allowed == (c->expected == REFUSES) || text_contains(said, mark) == (c->expected == QUIET) ||
        (c->words && !text_contains(said, c->words)))
        fail_msg("%s after %s:\n%s\n%s", c->edit, text_or(c->stored, "rest"), outcome.refusal, outcome.warnings);
}

static void expect_all(const char *rule, const WebhookOptions *options, const Case *cases, size_t count)
{
    for (const Case *c = cases; c < cases + count; c++)
        expect(rule, edited(options, stored(c->stored), c->edit), c);
}

#define CASES(rule, options, ...) \
    expect_all(rule, options, (const Case[]){__VA_ARGS__}, sizeof((const Case[]){__VA_ARGS__}) / sizeof(Case))
#define ON(stored_patch, edit_patch, level, said)                                            \
    {                                                                                        \
        .stored = (stored_patch), .edit = (edit_patch), .expected = (level), .words = (said) \
    }
#define SILENT(stored_patch, edit_patch)                                  \
    {                                                                     \
        .stored = (stored_patch), .edit = (edit_patch), .expected = QUIET \
    }

static Json claim(const char *component, int ordinal, const char *patch)
{
    Json set = idle_set(component, 1, "v8.5.2");
    Json made = json_literal("{'metadata':{'name':'%s-orders-%s-%d','namespace':'db','labels':%s,'annotations':{"
                             "'" ANNOTATION_CLUSTER_ID "':'7'}},'spec':{'storageClassName':'ssd','resources':{"
                             "'requests':{'storage':'100Gi'}}},'status':{'capacity':{'storage':'100Gi'}}}",
                             component, component, ordinal, json_source(JSON_AT(set, "metadata", "labels")));

    return merged(made, "%s", patch);
}

static Json noted_claim(const char *key, const char *value)
{
    cJSON *made = tree_from(claim("tikv", 0, "{}"));

    tree_set(TREE_AT(made, "metadata", "annotations"), key, STR(value));
    return tree_json(made);
}

static Json scale(const char *component, int replicas)
{
    return json_literal("{'kind':'Scale','metadata':{'name':'orders-%s'},'spec':{'replicas':%d}}", component, replicas);
}

static void overlapping_edits_are_warned_about(void **state)
{
    const char *leaving = BOTH("'tikv':{'replicas':4}", "'tikv':{'stores':{'13':{'state':'Offline'}}}");
    const char *half_done = STATUS("'tikv':{" ROLLING(2, 5) "}"), *more_cpu = TIKV_IS("'requests':{'cpu':'4'}");

    CASES("scale-out-during-scale-in", NULL, ON(leaving, TIKV_IS("'replicas':5"), WARNS, "cancel-delete"),
          ON(PD_IS("'replicas':1"), PD_IS("'replicas':3"), WARNS, "it has 3 members"),
          SILENT(NULL, TIKV_IS("'replicas':6")));
    CASES("edit-during-upgrade", NULL, ON(half_done, more_cpu, WARNS, "2 of 5 Pods"),
          ON(half_done, SPEC("'version':'v8.5.4'"), WARNS, "spec.tikv:"), SILENT(half_done, TIKV_IS("'replicas':6")),
          SILENT(NULL, more_cpu));
    CASES("edit-during-upgrade", &reconciling, SILENT(half_done, more_cpu));
    CASES("edit-during-upgrade", NULL, ON(STATUS("'tikv':{" ROLLING(1, 4) "}"), more_cpu, WARNS, "delete that Pod"));
    CASES("scale-in-during-upgrade", NULL,
          ON(NO_STATUS, SPEC("'version':'v8.5.3','tikv':{'replicas':4}"), WARNS, "no status"),
          SILENT(NO_STATUS, TIKV_IS("'replicas':4")));
}

static void a_scale_in_keeps_enough_stores(void **state)
{
    const char *two = TIKV_IS("'replicas':2"), *four = TIKV_IS("'replicas':4");

    CASES("too-few-stores", NULL, ON(NULL, two, REFUSES, "from 5 to 2: PD keeps 3 copies"),
          ON(PD_IS("'config':{'replication':{'max-replicas':5}}"), four, REFUSES, "max-replicas in spec.pd.config"),
          ON(PD_IS("'config':''"), two, REFUSES, "the default"),
          ON(NULL, SPEC("'tikv':{'replicas':1},'pd':{'config':'replication.max-replicas = 1'}"), REFUSES, "3 copies"),
          ON(STATUS("'tikv':{'phase':'Suspend','synced':false,'stores':null,'statefulSet':null}"), two, REFUSES, NULL),
          ON(STATUS("'tikv':{" PEERS "}"), TIKV_IS("'replicas':0"), REFUSES, "joined"),
          ON(NO_STATUS, two, WARNS, "no status"),
          SILENT(PD_IS("'config':'replication.max-replicas = 1'"), TIKV_IS("'replicas':1")),
          SILENT(STATUS("'tikv':{" PEERS "}"), TIKV_IS("'replicas':1")), SILENT(TIKV_IS("'replicas':1"), two),
          SILENT(STATUS("'tikv':{'synced':null,'bootStrapped':null,'stores':null,'statefulSet':{'readyReplicas':0}}"),
                 two),
          SILENT(NEVER_STARTED, two), SILENT(two, SPEC("'paused':true")), SILENT(NULL, TIKV_IS("'replicas':3")));
    CASES("too-few-healthy-stores", NULL,
          ON(STATUS("'tikv':{'stores':{'1':{'state':'Down'},'4':{'state':'Down'}}}"), four, REFUSES, "store 1 is Down"),
          SILENT(STATUS("'tikv':{'stores':{'1':{'state':'Down'},'13':{'state':'Down'}}}"), four));
    CASES("scale-in-not-verified", NULL, ON(WITH_FLASH, FLASH_IS("'replicas':1"), WARNS, "placement rules"),
          SILENT(NULL, four));
}

static void delete_slots_say_which_stores_leave(void **state)
{
#define SLOTS(list) "'metadata':{'annotations':{'tikv.tidb.pingcap.com/delete-slots':'" list "'}}"
    const char *upgrade = SPEC("'version':'v8.5.3'");
    const char *second_down = STATUS("'tikv':{'stores':{'1':{'state':'Down'},'4':{'state':'Down'}}}");

    CASES("upgrade-during-scale-in", NULL,
          SILENT("{" SLOTS("[1]") ",'spec':{'tikv':{'replicas':4}},'status':{'tikv':{'stores':{'4':null}}}}", upgrade),
          ON("{" SLOTS("[1]") ",'spec':{'tikv':{'replicas':4}}}", upgrade, REFUSES,
             "(store 4 of orders-tikv-1 is still"));
    CASES("too-few-healthy-stores", NULL, SILENT(second_down, "{" SLOTS("[1]") ",'spec':{'tikv':{'replicas':4}}}"),
          ON(second_down, "{" SLOTS("[2]") ",'spec':{'tikv':{'replicas':4}}}", REFUSES, "only 2"));
}

static void pd_keeps_its_members(void **state)
{
    const char *zero = PD_IS("'replicas':0");

    CASES("pd-removed", NULL, ON(NULL, zero, REFUSES, "suspendAction"),
          ON(STATUS("'pd':{'members':{'orders-pd-0':{'health':false}}}"), zero, REFUSES, NULL),
          SILENT(STATUS("'pd':{'synced':false,'statefulSet':{'readyReplicas':0}}"), zero),
          SILENT(STATUS("'pd':{'peerMembers':{'other-pd-0':{'health':true}}}"), zero), SILENT(NEVER_STARTED, zero));
    CASES("pd-even", NULL, ON(NULL, PD_IS("'replicas':4"), WARNS, "from 3 to 4"),
          SILENT(PD_IS("'replicas':4"), SPEC("'paused':true")),
          SILENT(STATUS("'pd':{'peerMembers':{'other-pd-0':{'health':true}}}"), PD_IS("'replicas':2")));
    CASES("pd-single", NULL, ON(NULL, PD_IS("'replicas':1"), WARNS, "5 TiKV"),
          ON(SPEC("'pd':{'replicas':1},'tikv':{'replicas':1}"), TIKV_IS("'replicas':3"), WARNS, NULL),
          SILENT(PD_IS("'replicas':1"), TIKV_IS("'replicas':6")));
}

static void the_stateful_set_and_its_scale_are_guarded_too(void **state)
{
    Json tikv = idle_set("tikv", 5, "v8.5.2");
    WebhookOptions options = {.clusters = CACHE(&cluster_kind, idle_cluster()),
                              .sets = CACHE(&stateful_set_kind, tikv, idle_set("pd", 3, "v8.5.2"))};
    const char *older = SPEC("'template':{'spec':{'containers':[{'name':'tikv','image':'pingcap/tikv:v8.1.0'}]}}");

    assert_refused(validated(&options, scale("tikv", 5), scale("tikv", 2)), "[too-few-stores]");
    assert_refused(validated(&options, scale("pd", 3), scale("pd", 0)), "[pd-removed]");
    assert_refused(validated(&options, scale("pd", 3), scale("pd", 1)), "1 of PD's 3 members");
    assert_lacks(validated(&options, scale("pd", 3), scale("pd", 2)).refusal, "[pd-removed]");
    assert_refused(edited(&options, tikv, older), "containers[tikv].image: cannot change from v8.5.2 to v8.1.0");
    assert_refused(edited(NULL, tikv, older), "[downgrade]");
}

static void a_bound_volume_does_not_shrink(void **state)
{
#define GROWING(counts)                             \
    BOTH("'tikv':{'requests':{'storage':'200Gi'}}", \
         "'tikv':{'volumes':{'tikv':{'modifiedCapacity':'200Gi'," counts "}}}")
    const char *back = TIKV_IS("'requests':{'storage':'100Gi'}"), *half = TIKV_IS("'requests':{'storage':'50Gi'}");
    WebhookOptions grown = {
        .claims = CACHE(
            &claim_kind,
            claim(
                "tikv", 0,
                "{'spec':{'resources':{'requests':{'storage':'200Gi'}}},'status':{'capacity':{'storage':'200Gi'}}}"))};
    WebhookOptions rounded = {.claims = CACHE(&claim_kind, claim("tikv", 0, STATUS("'capacity':{'storage':'128Gi'}")))};

    CASES("volume-shrunk", NULL, ON(NULL, PD_IS("'requests':{'storage':'10G'}"), REFUSES, "spec.pd.requests.storage"),
          ON(WITH_RAFT, TIKV_IS(RAFT("10Gi", "/raft")), REFUSES, "storageVolumes[0].storageSize"),
          ON(WITH_FLASH, FLASH_IS("'storageClaims':[" CLAIM("100Gi", "ssd") "," CLAIM("400Gi", "hdd") "]"), REFUSES,
             "storageClaims[1]"),
          ON(STATUS("'tikv':{'volumes':null}"), half, REFUSES, NULL),
          ON(GROWING("'modifiedCount':0"), half, REFUSES, NULL),
          ON(GROWING("'modifiedCount':1,'currentCount':4"), back, REFUSES, "200Gi is bound"),
          ON(SPEC("'enablePVCReplace':true"), half, WARNS, "replaces"), SILENT(GROWING("'modifiedCount':0"), back),
          SILENT(NEVER_STARTED, half), SILENT(half, TIKV_IS("'requests':{'storage':'60Gi'}")));
    CASES("volume-shrunk", &grown, ON(GROWING("'modifiedCount':0"), back, REFUSES, NULL));
    CASES("volume-shrunk", &rounded, SILENT(GROWING("'currentCapacity':'128Gi'"), back));
}

static void growth_and_class_follow_the_storage_class(void **state)
{
    const char *more = TIKV_IS("'requests':{'storage':'200Gi'}"), *fast = TIKV_IS("'storageClassName':'nvme'");
    WebhookOptions fixed = {.classes = CACHE(&storage_class_kind, json_literal("{'metadata':{'name':'ssd'}}"))};
    WebhookOptions elastic = {
        .classes = CACHE(&storage_class_kind, json_literal("{'metadata':{'name':'ssd'},'allowVolumeExpansion':true}"))};

    CASES("volume-cannot-grow", &fixed, ON(NULL, more, REFUSES, "\"ssd\""), ON(fast, more, REFUSES, "\"ssd\""),
          SILENT(NEVER_STARTED, more),
          SILENT(TIKV_IS("'requests':{'storage':'50Gi'}"), TIKV_IS("'requests':{'storage':'100Gi'}")));
    CASES("volume-cannot-grow", &elastic, SILENT(NULL, more));
    CASES("storage-class-changed", NULL, ON(NULL, fast, WARNS, "spec.tikv.storageClassName"),
          SILENT(fast, TIKV_IS("'storageClassName':'ssd'")), SILENT(NEVER_STARTED, fast));
}

static void the_set_of_volumes_is_fixed(void **state)
{
    const char *none = TIKV_IS("'storageVolumes':null"), *raft = TIKV_IS(RAFT("20Gi", "/raft"));
    WebhookOptions unchanged = {.sets = CACHE(&stateful_set_kind, idle_set("tikv", 5, "v8.5.2"))};

    CASES(
        "storage-volumes-changed", NULL, ON(NULL, raft, REFUSES, "add \"raft\""),
        ON(WITH_RAFT, none, REFUSES, "remove \"raft\""),
        ON(WITH_RAFT, TIKV_IS("'storageVolumes':[{'name':'wal','storageSize':'20Gi','mountPath':'/raft'}]"), REFUSES,
           "or add \"wal\""),
        ON(WITH_RAFT, TIKV_IS(RAFT("20Gi", "/wal")), REFUSES, "from /raft to /wal"),
        SILENT(WITH_RAFT, TIKV_IS(RAFT("30Gi", "/raft/"))), SILENT(SPEC("'enablePVCReplace':true"), raft),
        SILENT(NEVER_STARTED, raft),
        SILENT(BOTH("'tikv':{" RAFT("20Gi", "/raft") "}", "'tikv':{" ROLLING(0, 4) "}"), none),
        SILENT(BOTH("'tidb':{'replicas':0}", "'tidb':{'members':null,'statefulSet':{'replicas':0,'readyReplicas':0}}"),
               SPEC("'tidb':{" RAFT("1Gi", "/log") "}")));
    CASES("storage-volumes-changed", &unchanged, SILENT(raft, none));
    CASES("storage-claims-changed", NULL,
          ON(WITH_FLASH, FLASH_IS("'storageClaims':[" CLAIM("100Gi", "ssd") "]"), REFUSES, "/data1"),
          ON(WITH_FLASH, FLASH_IS("'storageClaims':[" CLAIM("500Gi", "hdd") "," CLAIM("100Gi", "ssd") "]"), REFUSES,
             "order"),
          ON(WITH_FLASH, FLASH_IS("'storageClaims':[" CLAIM("900Gi", "nvme") "," TWO_CLAIMS "]"), REFUSES, "order"),
          ON(FLASH(2, CLAIM("100Gi", "ssd"), "Up"),
             FLASH_IS("'storageClaims':[" CLAIM("900Gi", "ssd") "," CLAIM("100Gi", "ssd") "]"), REFUSES,
             "from [100Gi] to [900Gi, 100Gi]"),
          ON(WITH_FLASH, FLASH_IS("'storageClaims':[" TWO_CLAIMS "," CLAIM("1Gi", "ssd") "]"), WARNS, "2 entries to 3"),
          SILENT(FLASH(2, TWO_CLAIMS "," CLAIM("1Gi", "ssd"), "Up"), FLASH_IS("'storageClaims':[" TWO_CLAIMS "]")),
          SILENT(WITH_FLASH, FLASH_IS("'storageClaims':[" CLAIM("500Gi", "ssd") "," CLAIM("900Gi", "hdd") "]")));
}

static void birth_settings_are_fixed(void **state)
{
    const char *on = SPEC("'tlsCluster':{'enabled':true}"), *off = SPEC("'tlsCluster':null");
    const char *domain = SPEC("'clusterDomain':'a.local'"), *moved = TIKV_IS("'dataSubDir':'data'");

    CASES("fixed-at-birth", NULL, ON(on, off, REFUSES, "from true to false"),
          ON(STATUS("'pd':{'phase':'Suspend','members':null},'tikv':{'phase':'Suspend','stores':null}"), on, REFUSES,
             NULL),
          ON(NULL, SPEC("'tlsCluster':{'enabled':true},'pd':{'replicas':1}"), REFUSES, NULL),
          ON(BOTH("'pd':{'replicas':1}", "'pd':{'members':{'orders-pd-1':null,'orders-pd-2':null}}"), on, WARNS,
             "single PD"),
          ON(domain, SPEC("'clusterDomain':'b.local'"), REFUSES, NULL), ON(NULL, domain, WARNS, "first domain"),
          ON(SPEC("'preferIPv6':true"), SPEC("'preferIPv6':null"), REFUSES, NULL),
          ON(PD_IS("'dataSubDir':'a'"), PD_IS("'dataSubDir':null"), REFUSES, "spec.pd.dataSubDir"),
          ON("{'metadata':{'labels':{'" LABEL_INSTANCE "':'shop'}}}", "{'metadata':{'labels':null}}", REFUSES, NULL),
          ON(NO_STATUS, on, WARNS, "no status"), SILENT(NEVER_STARTED, on), SILENT(NEVER_STARTED, moved),
          SILENT(moved, TIKV_IS("'dataSubDir':'./data/'")), SILENT(NULL, SPEC("'preferIPv6':false,'tlsCluster':{}")));
    CASES("join-changed", NULL, ON(NULL, SPEC("'acrossK8s':true"), WARNS, NULL),
          ON(BOTH("'cluster':{'name':'main'},'pd':null", "'pd':null"), SPEC("'cluster':null"), REFUSES, "no PD"));
    CASES("bootstrap-sql-changed", NULL, ON(NULL, SPEC("'tidb':{'bootstrapSQLConfigMapName':'a'}"), REFUSES, NULL),
          SILENT(NEVER_STARTED, SPEC("'tidb':{'bootstrapSQLConfigMapName':'a'}")),
          SILENT(SPEC("'tidb':{'bootstrapSQLConfigMapName':'a'}"), SPEC("'tidb':{'bootstrapSQLConfigMapName':null}")));
}

static void putting_a_birth_setting_back_is_a_repair(void **state)
{
    const char *on = SPEC("'tlsCluster':{'enabled':true}"), *off = SPEC("'tlsCluster':null"),
               *back = TIKV_IS("'dataSubDir':null");
    Birth born = {0};
    WebhookOptions noted = {.claims = CACHE(&claim_kind, noted_claim(ANNOTATION_BORN_WITH, birth_note(&born, TIKV)))};
    WebhookOptions plain = {.sets = CACHE(&stateful_set_kind, idle_set("pd", 3, "v8.5.2"))};
    cJSON *blocked = tree_from(stored(SPEC("'preferIPv6':true")));

    CASES("fixed-at-birth", NULL, SILENT(BOTH("'tlsCluster':{'enabled':true}", "'pd':{'synced':false}"), off),
          SILENT(BOTH("'clusterDomain':'a.local'", "'pd':{" ROLLING(1, 2) "}"), SPEC("'clusterDomain':null")),
          ON(BOTH("'tikv':{'dataSubDir':'data'}", "'tikv':{" ROLLING(1, 4) "}"), back, WARNS, "repair"));
    CASES("fixed-at-birth", &noted, SILENT(TIKV_IS("'dataSubDir':'data'"), back), SILENT(on, off),
          ON(NO_STATUS, on, REFUSES, NULL));
    CASES("fixed-at-birth", &plain, SILENT(on, off), ON(NULL, on, REFUSES, NULL),
          SILENT("{'metadata':{'labels':{'" LABEL_INSTANCE "':'shop'}}}", "{'metadata':{'labels':null}}"));
    tree_append(TREE_AT(blocked, "status", "conditions"),
                OBJ({"type", STR("Blocked")}, {"message", STR(birth_complaint(BORN_IPV6, "false"))}));
    assert_admitted(edited(&reconciling, tree_json(blocked), SPEC("'preferIPv6':null")));
}

static void config_does_not_move_the_data(void **state)
{
    const char *ttl = TIKV_IS("'config':{'storage':{'enable-ttl':true}}");
    const char *v2 = TIKV_IS("'config':{'storage':{'enable-ttl':true,'api-version':2}}");

    CASES("data-format-changed", NULL, ON(NULL, ttl, REFUSES, "storage.enable-ttl cannot change from false to true"),
          ON(ttl, TIKV_IS("'config':''"), REFUSES, NULL), ON(NULL, v2, WARNS, "API version 2"),
          ON(v2, TIKV_IS("'config':'storage.enable-ttl = true'"), REFUSES, "api-version"),
          ON(NULL, TIKV_IS("'config':{'storage':{'engine':'partitioned-raft-kv'}}"), REFUSES, NULL),
          ON(NULL, TIKV_IS("'config':{'raft-engine':{'dir':'/raft'}}"), REFUSES, "/var/lib/tikv/raft-engine to /raft"),
          ON(WITH_FLASH, FLASH_IS("'config':{'config':{'storage':{'main':{'dir':['/data0/db']}}}}"), REFUSES,
             "storage.main.dir"),
          ON(BOTH("'tikv':{'config':'storage.enable-ttl = true'}", "'tikv':{" ROLLING(1, 4) "}"),
             TIKV_IS("'config':''"), WARNS, "repair"),
          SILENT(WITH_FLASH, FLASH_IS("'config':{'config':{'path':'/data0/db,/data1/db'}}")),
          SILENT(ttl, TIKV_IS("'config':'storage.enable-ttl = true'")), SILENT(NEVER_STARTED, ttl),
          SILENT(
              NULL,
              TIKV_IS("'config':{'storage':{'enable-ttl':false},'raft-engine':{'dir':'/var/lib/tikv/raft-engine/'}}")));
}

static void titan_is_emptied_before_it_is_turned_off(void **state)
{
    const char *on = TIKV_IS("'config':'rocksdb.titan.enabled = true'");
    const char *off = TIKV_IS("'config':'rocksdb.titan.enabled = false'");

    CASES("data-format-changed", NULL, ON(on, off, REFUSES, "blob-run-mode"),
          ON(NULL, off, WARNS, "from unset to false"),
          ON(TIKV_IS(
                 "'config':{'rocksdb':{'titan':{'enabled':true},'defaultcf':{'titan':{'blob-run-mode':'fallback'}}}}"),
             off, WARNS, NULL),
          SILENT(off, on), SILENT(on, TIKV_IS("'config':''")), SILENT(NEVER_STARTED, off));
}

static void a_release_that_has_run_is_the_floor(void **state)
{
    const char *older = SPEC("'version':'v8.1.2'");
    const char *capturing =
        BOTH("'ticdc':{'replicas':1}", "'ticdc':{'captures':{'orders-ticdc-0':{'version':'v8.5.2'}}}");

    CASES(
        "downgrade", NULL,
        ON(NULL, older, REFUSES, "spec.version: cannot change from v8.5.2 to v8.1.2, as PD has run v8.5.2"),
        ON(NULL, SPEC("'tidb':{'version':'v7.10.0'}"), REFUSES, "spec.tidb.version"),
        ON(SPEC("'version':'v8.1.2','pd':{'version':'v8.5.2'},'tikv':{'version':'v8.5.2'},'tidb':{'version':'v8.5.2'}"),
           TIKV_IS("'version':null"), REFUSES, "spec.tikv.version"),
        ON(NULL, TIKV_IS("'additionalContainers':[{'name':'tikv','image':'t:v8.1.0'}]"), REFUSES,
           "additionalContainers"),
        ON(SPEC("'version':null,'tikv':{'baseImage':'t:v8.5.2'}"), TIKV_IS("'baseImage':'t:v8.1.0'"), REFUSES,
           "spec.tikv.baseImage"),
        ON(SPEC("'version':null,'tikv':{'baseImage':null,'image':'t:v8.5.2'}"), TIKV_IS("'image':'t:v8.1.0'"), REFUSES,
           "spec.tikv.image"),
        ON(SPEC("'version':'nightly'"), older, REFUSES, NULL),
        ON(capturing, SPEC("'ticdc':{'version':'v8.1.0'}"), REFUSES, "TiCDC"),
        ON(BOTH("'tiproxy':{'replicas':1,'version':'v1.3.0'}", "'tiproxy':{'members':{'a':{'health':true}}}"),
           SPEC("'tiproxy':{'version':'v1.2.0'}"), REFUSES, "TiProxy"),
        ON(NULL, FLASH_IS("'replicas':1,'version':'v8.1.0','storageClaims':[" TWO_CLAIMS "]"), REFUSES, "turns away"),
        ON(NO_STATUS, older, WARNS, "no status"), SILENT(NEVER_STARTED, older),
        SILENT(NULL, SPEC("'version':'v8.10.0'")), SILENT(NULL, SPEC("'version':'nightly'")),
        SILENT(SPEC("'version':'v7.5.0'"), older), SILENT(older, SPEC("'paused':true")));
    CASES("lower-patch", NULL, ON(NULL, SPEC("'version':'v8.5.1'"), WARNS, NULL),
          SILENT(SPEC("'version':'v8.5.9'"), SPEC("'version':'v8.5.2'")));
    CASES("version-removed", NULL, ON(NULL, SPEC("'version':null"), REFUSES, "spec.version"),
          SILENT(SPEC("'pd':{'version':'v8.5.2'},'tikv':{'version':'v8.5.2'},'tidb':{'version':'v8.5.2'}"),
                 SPEC("'version':null")));
}

static void a_release_that_never_ran_can_be_taken_back(void **state)
{
#define TRIED(status) BOTH("'tikv':{'version':'v9.0.0'}", "'tikv':{'image':'pingcap/tikv:v9.0.0'," status "}")
    const char *back = TIKV_IS("'version':'v8.5.2'");
    WebhookOptions started = {.claims = CACHE(&claim_kind, noted_claim(ANNOTATION_STARTED_VERSION, "v9.0.0"))};

    CASES("downgrade", NULL, SILENT(TRIED(ROLLING(1, 4)), back), SILENT(TRIED("'phase':'Upgrade'"), back),
          SILENT(TRIED(ROLLING(1, 5) ",'stores':{'13':{'state':'Disconnected'}}"), back),
          SILENT(SPEC("'version':'v9.0.0'"), SPEC("'version':'v8.5.2'")),
          ON(TRIED(ROLLING(2, 4)), back, REFUSES, "has run v9.0.0"),
          ON(TRIED(ROLLING(1, 4) ",'stores':{'1':{'state':'Down'}}"), back, REFUSES, NULL),
          ON(BOTH("'version':'v9.0.0'", "'pd':{'image':'pd:v9.0.0'},'tikv':{'image':'tikv:v9.0.0'," ROLLING(1, 4) "}"),
             back, REFUSES, "other components run"),
          SILENT(BOTH("'version':'v9.0.0'", "'pd':{'image':'pd:v9.0.0'}"), back));
    CASES("downgrade", &started, ON(TRIED(ROLLING(1, 4)), back, REFUSES, NULL));
}

static void a_rollout_does_not_hide_the_floor(void **state)
{
    const char *mistyped = BOTH("'version':'v8.55.2'", "'pd':{'image':'pingcap/pd:v8.55.2'," ROLLING(1, 2) "}");

    CASES("downgrade", NULL,
          ON(mistyped, PD_IS("'version':'v8.1.0'"), REFUSES, "TiKV runs v8.5.2, and is upgraded after PD"),
          ON(STATUS("'tikv':{" ROLLING(0, 5) "}"), TIKV_IS("'version':'v7.5.0'"), REFUSES, "TiDB runs v8.5.2"),
          SILENT(mistyped, PD_IS("'version':'v8.5.2'")), SILENT(mistyped, SPEC("'version':'v8.5.3'")));
}

static void a_section_with_data_stays(void **state)
{
    const char *gone = SPEC("'tiflash':null");

    CASES("section-removed", NULL, ON(NULL, SPEC("'pd':null"), REFUSES, "spec.pd:"),
          ON(WITH_FLASH, gone, REFUSES, "replicas: 2"),
          ON(FLASH(0, TWO_CLAIMS, "Offline"), gone, REFUSES, "has not ended"),
          SILENT(FLASH(0, TWO_CLAIMS, "Tombstone"), gone), SILENT(FLASH_IS("'replicas':2"), gone),
          ON(NULL, SPEC("'tidb':null"), WARNS, "unmanaged"));
    CASES("section-removed", &reconciling, SILENT(NULL, SPEC("'tidb':null")));
    CASES("config-removed", NULL, ON(NULL, TIKV_IS("'config':null"), REFUSES, NULL),
          ON(TIKV_IS("'config':''"), TIKV_IS("'config':null"), WARNS, NULL),
          ON(STATUS("'tikv':{" ROLLING(1, 4) "}"), TIKV_IS("'config':null"), WARNS, NULL));
    CASES("config-removed", &reconciling, ON(NULL, TIKV_IS("'config':null"), WARNS, "defaults"));
}

static void leaving_the_selector_wants_a_release(void **state)
{
    Custody custody = {.selector.present = true};
    WebhookOptions options = {.reconciled = true, .custody = &custody};
    const char *unlabel = "{'metadata':{'labels':null}}";

    PUSH(custody.selector.labels, (Pair){"by", "tidegate"});
    CASES("left-without-release", &options,
          ON("{'metadata':{'labels':{'by':'tidegate'}}}", unlabel, WARNS, "tidegate release orders"),
          SILENT("{'metadata':{'labels':{'by':'tidegate'},'annotations':{'" ANNOTATION_RELEASE "':'done'}}}", unlabel));
}

static void a_new_cluster_is_judged_against_its_claims(void **state)
{
    Birth born = {.tls = true, .tikv_data_sub_dir = "data"};
    Json fresh = stored(NO_STATUS),
         same = merged(fresh, SPEC("'tlsCluster':{'enabled':true},'tikv':{'dataSubDir':'data'}"));
    Json newer = noted_claim(ANNOTATION_STARTED_VERSION, "v9.0.0");
    WebhookOptions options = {.claims = CACHE(&claim_kind, newer)};

    assert_refused(validated(&options, (Json){0}, fresh),
                   "spec.version: cannot start on v8.5.2, as TiKV has run v9.0.0");
    assert_admitted(validated(&options, (Json){0}, merged(fresh, "{'metadata':{'name':'ders'}}")));
    options.claims =
        CACHE(&claim_kind, merged(newer, "{'metadata':{'annotations':{'" ANNOTATION_DEFER_DELETING "':'x'}}}"));
    assert_admitted(validated(&options, (Json){0}, fresh));

    options.claims = CACHE(&claim_kind, noted_claim(ANNOTATION_BORN_WITH, birth_note(&born, TIKV)));
    assert_refused(validated(&options, (Json){0}, fresh),
                   "spec.tlsCluster.enabled: cannot be false, as the existing claim tikv-orders-tikv-0");
    assert_refused(validated(&options, (Json){0}, fresh), "spec.tikv.dataSubDir");
    assert_admitted(validated(&options, (Json){0}, same));
    assert_refused(
        validated(&options, (Json){0}, merged(same, "{'metadata':{'labels':{'" LABEL_INSTANCE "':'shop'}}}")),
        LABEL_INSTANCE);
}

/* ---- With PD's answer. No call is made: the test fills in each reply. ---- */

typedef struct Pd {
    const char *replication; /* members of that object, besides max-replicas */
    int max_replicas;
    const char *zones, *states; /* a letter for each TiKV store: its zone; Up, Down or Offline */
    const char *available, *rules;
    const char *silent; /* a part of the URLs that get no reply */
} Pd;

static const char *store_json(int id, const char *component, int ordinal, char state, const char *label,
                              const char *available)
{
    return text_format(
        "{'store':{'id':%d,'address':'orders-%s-%d.orders-%s-peer.db.svc:1','state_name':'%s','labels':[%s]},"
        "'status':{'capacity':'100GiB','available':'%s','used_size':'40GiB'}}",
        id, component, ordinal, component,
        state == 'U'   ? "Up"
        : state == 'D' ? "Down"
                       : "Offline",
        label, available);
}

static Json reply_of(const Pd *pd, const char *url)
{
    const char *states = text_or(pd->states, "UUUUU"), *zones = text_or(pd->zones, "aaaaa");
    Texts stores = {0};

    if (text_contains(url, "/secrets/orders-cluster-client-secret"))
        return json_literal("{'data':{'ca.crt':'%s','tls.crt':'Yw==','tls.key':'aw=='}}", base64_encode("ca", 2));
    if (text_ends_with(url, "/config"))
        return json_literal("{'replication':{%s'max-replicas':%d}}", text_or(pd->replication, ""), pd->max_replicas);
    if (text_ends_with(url, "/config/rules"))
        return json_literal("%s", pd->rules);
    for (int i = 0; states[i]; i++)
        PUSH(stores, store_json(1 + 3 * i, "tikv", i, states[i], text_format("{'key':'zone','value':'%c'}", zones[i]),
                                text_or(pd->available, "60GiB")));
    for (int i = 0; i < 2; i++)
        PUSH(stores, store_json(80 + i, "tiflash", i, 'U', "{'key':'engine','value':'tiflash'}", "90GiB"));
    return json_literal("{'count':%zu,'stores':[%s]}", stores.count, texts_join(stores, ","));
}

static Outcome asked(Pd pd, Json before, const char *edit, Texts *urls)
{
    Mock *api = mock_start();
    WebhookOptions options = {.client = mock_client(api, "token: t"), .clusters = CACHE(&cluster_kind, before)};
    const char *review = review_of((Write){.before = before, .after = merged(before, "%s", edit)});
    Writers writers;
    Error err;

    assert_true(writers_open(&writers, NULL, NULL, &err));
    Admission *admission =
        admission_begin(&(AdmissionRequest){&options, &writers, ROUTE_VALIDATE, review, strlen(review), MINUTE}, &err);
    writers_close(&writers);
    for (HttpCall *call; (call = admission_advance(admission));) {
        bool silent = pd.silent && text_contains(call->url, pd.silent);

        assert_in_range(call->timeout, 1, MINUTE);
        call->status = silent ? 0 : 200;
        call->reply = silent ? "" : json_source(reply_of(&pd, call->url));
        call->reply_size = strlen(call->reply);
        if (urls)
            PUSH(*urls, text_format("%s %s", call->url, text_or(call->tls.ca, "")));
    }
    return outcome_of(admission_answer(admission));
}

static Outcome scaled_to(Pd pd, int replicas)
{
    return asked(pd, idle_cluster(), text_format(TIKV_IS("'replicas':%d"), replicas), NULL);
}

static void pds_own_answer_decides(void **state)
{
    const char *spread = "'location-labels':'zone',", *isolated = "'location-labels':'zone','isolation-level':'zone',";
    const char *rules = "[{'group_id':'pd','count':3},{'group_id':'tiflash','count':2}]";

    assert_refused(scaled_to((Pd){.max_replicas = 5}, 4), "5 copies of the data (max-replicas, as PD has it now)");
    assert_admitted(scaled_to((Pd){.max_replicas = 1, .available = "99GiB"}, 2));
    assert_refused(scaled_to((Pd){.max_replicas = 3, .states = "DOUUU"}, 4), "only 2 of the stores that stay are Up");
    assert_refused(scaled_to((Pd){isolated, 3, .zones = "ababc"}, 4), "leaves no store in zone=c");
    assert_contains(scaled_to((Pd){spread, 3, .zones = "ababc"}, 4).warnings, "[zone-lost]");
    assert_string_equal(scaled_to((Pd){isolated, 3, .zones = "abcab", .available = "70GiB"}, 4).refusal, "");
    assert_refused(scaled_to((Pd){isolated, 3, .zones = "abcab", .available = "50GiB"}, 4),
                   "stay in zone=b have room for 30.0GiB");
    assert_refused(scaled_to((Pd){.max_replicas = 3, .available = "25GiB"}, 4), "40.0GiB would have to move");
    assert_string_equal(scaled_to((Pd){.max_replicas = 3}, 4).warnings, "");

    assert_refused(asked((Pd){.max_replicas = 3, .rules = rules}, stored(WITH_FLASH), FLASH_IS("'replicas':1"), NULL),
                   "SET TIFLASH REPLICA");
    Outcome unused = asked((Pd){.max_replicas = 3, .rules = "[]"}, stored(WITH_FLASH), FLASH_IS("'replicas':0"), NULL);
    assert_string_equal(text_format("%s%s", unused.refusal, unused.warnings), "");
}

static void without_an_answer_status_decides_and_says_so(void **state)
{
    assert_contains(scaled_to((Pd){.silent = "/pd/"}, 4).warnings, "judged from status");
    assert_refused(scaled_to((Pd){.silent = "/stores", .max_replicas = 1}, 2), "in spec.pd.config");
    assert_refused(scaled_to((Pd){.silent = "//orders-pd.db", .max_replicas = 5}, 4), "as PD has it now");
    assert_contains(scaled_to((Pd){.max_replicas = 0}, 4).warnings, "could not be read");
}

static void only_a_scale_in_asks_and_it_asks_the_right_pd(void **state)
{
    const Pd pd = {.max_replicas = 3};
    Texts urls = {0};

    asked(pd, idle_cluster(), SPEC("'version':'v8.5.3','tikv':{'replicas':6},'tidb':{'replicas':0}"), &urls);
    assert_int_equal(urls.count, 0);
    asked(pd, stored(SPEC("'tlsCluster':{'enabled':true}")), TIKV_IS("'replicas':4"), &urls);
    assert_int_equal(urls.count, 3);
    assert_true(texts_have(urls, "https://orders-pd.db:2379/pd/api/v1/config ca"));
    asked(pd, stored(SPEC("'pd':null,'cluster':{'name':'main','namespace':'core'}")), TIKV_IS("'replicas':4"), &urls);
    assert_true(texts_have(urls, "http://main-pd.core:2379/pd/api/v1/config "));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(overlapping_edits_are_warned_about),
        TEST(a_scale_in_keeps_enough_stores),
        TEST(delete_slots_say_which_stores_leave),
        TEST(pd_keeps_its_members),
        TEST(the_stateful_set_and_its_scale_are_guarded_too),
        TEST(a_bound_volume_does_not_shrink),
        TEST(growth_and_class_follow_the_storage_class),
        TEST(the_set_of_volumes_is_fixed),
        TEST(birth_settings_are_fixed),
        TEST(putting_a_birth_setting_back_is_a_repair),
        TEST(config_does_not_move_the_data),
        TEST(a_release_that_has_run_is_the_floor),
        TEST(a_release_that_never_ran_can_be_taken_back),
        TEST(titan_is_emptied_before_it_is_turned_off),
        TEST(a_rollout_does_not_hide_the_floor),
        TEST(a_section_with_data_stays),
        TEST(leaving_the_selector_wants_a_release),
        TEST(a_new_cluster_is_judged_against_its_claims),
        TEST(pds_own_answer_decides),
        TEST(without_an_answer_status_decides_and_says_so),
        TEST(only_a_scale_in_asks_and_it_asks_the_right_pd),
    };

    log_configure(LOG_LEVEL_OFF, LOG_FORMAT_TEXT);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
