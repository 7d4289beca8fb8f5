/* Edits that would part a cluster from its data: each hazard in its several spellings, and the repairs that look like
 * it. */
#include "api/immutable.h"
#include "api/ownership.h"
#include "api/pod/config.h"
#include "api/pod/data_settings.h"
#include "base/log.h"
#include "tests/support/edit_cases.h"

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

static void immutable_settings_are_fixed(void **state)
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

static void putting_an_immutable_setting_back_is_a_repair(void **state)
{
    const char *on = SPEC("'tlsCluster':{'enabled':true}"), *off = SPEC("'tlsCluster':null"),
               *back = TIKV_IS("'dataSubDir':null");
    ImmutableSettings original = {0};
    WebhookOptions noted = {
        .claims = CACHE(&claim_kind, noted_claim(ANNOTATION_CREATED_WITH, immutable_note(&original, TIKV)))};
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
                OBJ({"type", STR("Blocked")}, {"message", STR(immutable_complaint(IMMUTABLE_IPV6, "false"))}));
    assert_admitted(edited(&reconciling, tree_json(blocked), SPEC("'preferIPv6':null")));
}

static void config_does_not_move_the_data(void **state)
{
    const char *ttl = TIKV_IS("'config':{'storage':{'enable-ttl':true}}");
    const char *v2 = TIKV_IS("'config':{'storage':{'enable-ttl':true,'api-version':2}}");

    CASES("data-format-changed", NULL, ON(NULL, ttl, REFUSES, "storage.enable-ttl cannot change from false to true"),
          ON(ttl, TIKV_IS("'config':''"), REFUSES, NULL), ON(NULL, v2, REFUSES, "turns Titan off"),
          ON(v2, TIKV_IS("'config':'storage.enable-ttl = true'"), REFUSES, "api-version"),
          ON(NULL, TIKV_IS("'config':{'storage':{'engine':'partitioned-raft-kv'}}"), REFUSES, NULL),
          ON(NULL, TIKV_IS("'config':{'raft-engine':{'dir':'/raft'}}"), REFUSES, "/var/lib/tikv/raft-engine to /raft"),
          ON(WITH_FLASH, FLASH_IS("'config':{'config':{'storage':{'main':{'dir':['/data0/db']}}}}"), REFUSES,
             "storage.main.dir"),
          ON(BOTH("'tikv':{'config':'storage.enable-ttl = true'}", "'tikv':{" ROLLING(1, 4) "}"),
             TIKV_IS("'config':''"), WARNS, "repair"),
          SILENT(WITH_FLASH, FLASH_IS("'config':{'config':{'path':'/data0/db,/data1/db'}}")),
          SILENT(v2, TIKV_IS("'config':'storage = {enable-ttl = true, api-version = 2}'")), SILENT(NEVER_STARTED, v2),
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
    Ownership ownership = {.selector.present = true};
    WebhookOptions options = {.reconciled = true, .ownership = &ownership};
    const char *unlabel = "{'metadata':{'labels':null}}";

    PUSH(ownership.selector.labels, (Pair){"by", "tidegate"});
    CASES("left-without-release", &options,
          ON("{'metadata':{'labels':{'by':'tidegate'}}}", unlabel, WARNS, "tidegate release orders"),
          SILENT("{'metadata':{'labels':{'by':'tidegate'},'annotations':{'" ANNOTATION_RELEASE "':'done'}}}", unlabel));
}

static void a_new_cluster_is_judged_against_its_claims(void **state)
{
    ImmutableSettings original = {.tls = true, .tikv_data_sub_dir = "data"};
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

    options.claims = CACHE(&claim_kind, noted_claim(ANNOTATION_CREATED_WITH, immutable_note(&original, TIKV)));
    assert_refused(validated(&options, (Json){0}, fresh),
                   "spec.tlsCluster.enabled: cannot be false, as the existing claim tikv-orders-tikv-0");
    assert_refused(validated(&options, (Json){0}, fresh), "spec.tikv.dataSubDir");
    assert_admitted(validated(&options, (Json){0}, same));
    assert_refused(
        validated(&options, (Json){0}, merged(same, "{'metadata':{'labels':{'" LABEL_INSTANCE "':'shop'}}}")),
        LABEL_INSTANCE);
}

#define CONFIG(text) TIKV_IS("'config':'" text "'")
#define KEY(table, file) "security.encryption." table " = {type = \\\"file\\\", path = \\\"/keys/" file "\\\"}\\n"
#define ENCRYPTED "security.encryption.data-encryption-method = \\\"aes256-ctr\\\"\\n"

/* The note after the stores, whose note was `earlier`, have served with that spec. */
static const char *note_after(const char *earlier, const char *patch, StartedWith started)
{
    const TidbCluster *cluster = kind_decode(&cluster_kind, stored(patch));
    const ComponentSpec *tikv = &cluster->spec.component[TIKV];
    Pairs settings =
        lasting_settings(tikv, TIKV, data_settings(tikv, TIKV, parsed_config(tikv, TIKV), (Version){true, 8, 5, 1}));

    return data_settings_note(earlier ? kind_decode(&claim_kind, noted_claim(ANNOTATION_DATA_SETTINGS, earlier)) : NULL,
                              settings, "8.5.2", started);
}

static WebhookOptions stores_noted(const char *note)
{
    return (WebhookOptions){.claims = CACHE(&claim_kind, noted_claim(ANNOTATION_DATA_SETTINGS, note))};
}

static WebhookOptions stores_of(const char *patch)
{
    return stores_noted(note_after(NULL, patch, STARTED_WITH_THESE));
}

static void only_a_return_to_what_the_stores_have_is_a_repair(void **state)
{
#define MOVED "'tikv':{'config':{'raft-engine':{'dir':'/var/lib/tikv/moved'}}}"
#define ONE_UNREADY "'tikv':{'statefulSet':{'readyReplicas':4}}"
    WebhookOptions noted = stores_of(CONFIG(""));
    const char *v2 = CONFIG("storage = {enable-ttl = true, api-version = 2}");

    CASES("data-format-changed", NULL, ON(STATUS(ONE_UNREADY), SPEC(MOVED), REFUSES, "raft-engine.dir"));
    CASES("data-format-changed", &noted, ON(STATUS("'tikv':{" ROLLING(1, 4) "}"), SPEC(MOVED), REFUSES, NULL),
          ON(SPEC(MOVED), CONFIG("raft-engine.dir = \\\"/var/lib/tikv/third\\\""), REFUSES, NULL),
          SILENT(SPEC(MOVED), CONFIG("")), SILENT(v2, CONFIG("")), ON(NULL, v2, REFUSES, "Titan"));
}

static void the_master_key_changes_only_beside_the_previous_one(void **state)
{
    const char *first = CONFIG(ENCRYPTED KEY("master-key", "a"));
    const char *rotating = CONFIG(ENCRYPTED KEY("master-key", "b") KEY("previous-master-key", "a"));
    const char *second = CONFIG(ENCRYPTED KEY("master-key", "b"));
    WebhookOptions before = stores_of(first), after = stores_of(rotating);

    CASES("data-format-changed", NULL, ON(first, second, REFUSES, "previous-master-key"),
          ON(first, CONFIG(""), REFUSES, "could not decrypt"), SILENT(first, rotating), SILENT(NULL, first));
    CASES("data-format-changed", &before, ON(rotating, second, REFUSES, NULL), SILENT(second, first));
    CASES("data-format-changed", &after, SILENT(rotating, second));
}

static void data_lies_on_a_volume_and_ttl_stays_away_from_tidb(void **state)
{
#define WAL_ON(volume)                                                                                  \
    TIKV_IS("'config':{'rocksdb':{'wal-dir':'/wal/db'}},'additionalVolumes':[{'name':'w'," volume "}]," \
            "'additionalVolumeMounts':[{'name':'w','mountPath':'/wal'}]")

    CASES("data-not-kept", NULL,
          ON(NEVER_STARTED, TIKV_IS("'config':{'raft-engine':{'dir':'/raft'}}"), REFUSES, "lies on no volume"),
          ON(NEVER_STARTED, TIKV_IS("'config':{'raftdb':{'wal-dir':'/var/lib/tikv/../wal'}}"), REFUSES, NULL),
          ON(NEVER_STARTED, TIKV_IS("'config':{'rocksdb':{'wal-dir':'/var/lib/tikv-wal'}}"), REFUSES, NULL),
          ON(NEVER_STARTED, WAL_ON("'emptyDir':{}"), REFUSES, NULL),
          SILENT(NEVER_STARTED, WAL_ON("'hostPath':{'path':'/w'}")),
          SILENT(NEVER_STARTED, TIKV_IS("'config':{'raft-engine':{'dir':'/raft/log'}}," RAFT("1Gi", "/raft/"))),
          ON(NEVER_STARTED, CONFIG("storage.enable-ttl = true"), REFUSES, "corrupts TiDB's data"),
          SILENT(NEVER_STARTED, SPEC("'tidb':null,'tikv':{'config':'storage.enable-ttl = true'}")));
}

static void protection_and_a_reclaim_policy_of_delete_do_not_go_together(void **state)
{
    const char *protected = "{'metadata':{'annotations':{'tidegate.io/deletion-protection':'true'}}}";

    CASES("protection-loses-volumes", NULL, ON(protected, SPEC("'pvReclaimPolicy':'Delete'"), REFUSES, NULL));
    CASES("protection-loses-volumes", &reconciling, SILENT(protected, SPEC("'pvReclaimPolicy':'Delete'")));
}

static void the_note_follows_what_may_change(void **state)
{
    const char *plain = CONFIG(""), *v2 = CONFIG("storage = {enable-ttl = true, api-version = 2}");
    const char *encrypted = CONFIG(ENCRYPTED KEY("master-key", "a")),
               *nowhere = CONFIG("raft-engine.dir = \\\"/raft\\\"");
    const char *first = note_after(NULL, plain, STARTED_WITH_THESE);
    WebhookOptions cured =
        stores_noted(note_after(note_after(NULL, v2, STARTED_WITH_THESE), plain, STARTED_WITH_THESE));
    WebhookOptions unread = stores_noted(note_after(first, encrypted, STARTED_WITH_OTHERS));
    WebhookOptions perhaps_read = stores_noted(note_after(first, encrypted, STARTED_WITH_EITHER));
    WebhookOptions unkept = stores_of(nowhere);

    CASES("data-format-changed", &cured, ON(plain, v2, REFUSES, "Titan"));
    CASES("data-format-changed", &unread, SILENT(encrypted, plain));
    CASES("data-format-changed", &perhaps_read, ON(encrypted, plain, REFUSES, "could not decrypt"));
    CASES("data-format-changed", &unkept, SILENT(nowhere, plain));
    CASES("data-format-changed", NULL, SILENT(nowhere, plain));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_bound_volume_does_not_shrink),
        TEST(growth_and_class_follow_the_storage_class),
        TEST(the_set_of_volumes_is_fixed),
        TEST(immutable_settings_are_fixed),
        TEST(putting_an_immutable_setting_back_is_a_repair),
        TEST(config_does_not_move_the_data),
        TEST(titan_is_emptied_before_it_is_turned_off),
        TEST(a_section_with_data_stays),
        TEST(leaving_the_selector_wants_a_release),
        TEST(a_new_cluster_is_judged_against_its_claims),
        TEST(only_a_return_to_what_the_stores_have_is_a_repair),
        TEST(the_master_key_changes_only_beside_the_previous_one),
        TEST(data_lies_on_a_volume_and_ttl_stays_away_from_tidb),
        TEST(protection_and_a_reclaim_policy_of_delete_do_not_go_together),
        TEST(the_note_follows_what_may_change),
    };

    log_configure(LOG_LEVEL_OFF, LOG_FORMAT_TEXT);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
