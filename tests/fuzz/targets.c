/* The table of targets, and their seeds. An input that once found a fault stays as a seed, here or in
 * tests/cases/fuzz/. */
#include "tests/fuzz/targets.h"

#include <glob.h>

#include "certs/stored.h"
#include "certs/x509.h"
#include "tests/support/reviews.h"
#include "tests/support/volume_backup.h"

static Texts files_matching(const char *pattern)
{
    Texts contents = {0};
    glob_t found;

    assert_int_equal(glob(text_format(SOURCE_DIR "/%s", pattern), GLOB_BRACE, NULL, &found), 0);
    for (size_t i = 0; i < found.gl_pathc; i++)
        PUSH(contents, project_file(found.gl_pathv[i] + strlen(SOURCE_DIR "/")));
    globfree(&found);
    return contents;
}

/* An object with every field that the table reads, so that a new field is fuzzed from its first day. */
static cJSON *with_every_field(cJSON *object, const Field *fields)
{
    static const char *const samples[] = {
        [FIELD_TEXT] = "'a'",      [FIELD_TEXTS] = "['a']",     [FIELD_PAIRS] = "{'a':'b'}",
        [FIELD_INT] = "3",         [FIELD_ID] = "'4'",          [FIELD_BOOL] = "true",
        [FIELD_MAYBE_INT] = "1",   [FIELD_MAYBE_BOOL] = "true", [FIELD_TIME] = "'2025-03-01T12:00:00Z'",
        [FIELD_JSON] = "{'a':1}",  [FIELD_JSON_MAP] = "{}",     [FIELD_JSON_LIST] = "[{'name':'a'}]",
        [FIELD_CUSTOM] = "'10Gi'",
    };

    for (const Field *field = fields; field->name; field++) {
        bool nests = field->type != FIELD_CUSTOM && field->fields;
        cJSON *inner = nests ? with_every_field(cJSON_CreateObject(), field->fields) : NULL;

        if (field->type == FIELD_EMBED)
            tree_merge(object, inner);
        else if (inner)
            tree_set(object, field->name,
                     field->type == FIELD_LIST  ? ARR(inner)
                     : field->type == FIELD_MAP ? OBJ({"1", inner})
                                                : inner);
        else if (*field->name)
            tree_set(object, field->name, tree_from(json_literal("%s", samples[field->type])));
    }
    return object;
}

static Json specimen(const Kind *kind)
{
    return tree_json(with_every_field(OBJ({"kind", STR(kind->name)}), kind->fields));
}

static void add_objects(Texts *seeds)
{
    for (const Kind *const *kind = decoded_kinds; *kind; kind++)
        PUSH(*seeds, specimen(*kind).at);
}

static void add_reviews(Texts *seeds)
{
    Texts cases = files_matching("tests/cases/admission/*.json");
    Json set = idle_set("tikv", 5, "v8.5.2"),
         scale = json_literal("{'kind':'Scale','metadata':{'name':'orders-tikv'}}");
    Json changed =
        merged(idle_set("tikv", 2, "v7.5.0"), "{'spec':{'updateStrategy':{'rollingUpdate':{'partition':2}}}}");

    EACH (text, cases)
        PUSH(*seeds, review_of((Write){json_get(json_of(*text), "oldObject"), json_get(json_of(*text), "object")}));
    for (Subject subject = ON_CLUSTER; subject < SUBJECT_COUNT; subject++) {
        Json object = specimen(subject_kinds[subject]);

        PUSH(*seeds, review_of((Write){.after = object}));
        PUSH(*seeds, review_of(subject == ON_CLUSTER ? (Write){idle_cluster(), object} : (Write){object, object}));
        PUSH(*seeds, review_of((Write){.before = object}));
    }
    PUSH(*seeds, review_of((Write){set, changed}));
    PUSH(*seeds, review_of((Write){set, changed, "system:serviceaccount:a:tidb-controller-manager"}));
    PUSH(*seeds, review_of((Write){merged(scale, "{'spec':{'replicas':5}}"), scale}));
    PUSH(*seeds, review_of((Write){.after = volume_restore("http://s3.test", "monday")}));
}

static void add_restoremeta(Texts *seeds)
{
    cJSON *file = tree_from(json_of(project_file("tests/cases/backupmeta/good.json"))), *store;
    cJSON *stores = TREE_AT(file, "tikv", "stores");
    unsigned id = 0;

    cJSON_ArrayForEach (store, stores)
        for (cJSON *volume = TREE_AT(store, "volumes")->child; volume; volume = volume->next)
            tree_set(volume, "restore_volume_id", STRF("vol-%017x", ++id));
    PUSH(*seeds, tree_print(file));
}

static void add_outlines(Texts *seeds)
{
    const cJSON *files[] = {tree_from(json_of(project_file("tests/cases/backupmeta/good.json"))),
                            tree_from(json_of(project_file("tests/cases/backupmeta/leftover-pvcs.json"))), NULL};

    for (size_t i = 0; i < COUNT(files); i++)
        PUSH(*seeds, strchr(outline_message(files[i]), '=') + 1);
}

static void add_certificate_secret(Texts *seeds)
{
    const KeyPair pair = x509_make_authority((Validity){DAY, 2 * DAY});
    Stored stored = {.current = {pair.certificate, pair}};

    PUSH(stored.retired, pair.certificate);
    PUSH(*seeds, tree_print(OBJ({"data", stored_encode(&stored, false)})));
}

#define POD(name) "{'metadata':{'name':'" name "','namespace':'db','resourceVersion':'2','labels':{'a':'b'}}}"
#define EXEC_CREDENTIAL(status) \
    "{'apiVersion':'client.authentication.k8s.io/v1','kind':'ExecCredential','status':{" status "}}"
#define CONTEXT "current-context: a\ncontexts: [{name: a, context: {cluster: a, user: a, namespace: db}}]\n"

// clang-format off
// NOLINTBEGIN(bugprone-suspicious-missing-comma): long seeds span lines
const Target targets[] = {
    {"json", json_holds, 2000, {
        "{'a':[1,-0.5e+3,true,false,null,{}],'b':{'c':[[]]}}", "['\\u00e9\\ud83d\\ude00\\n\\\\\\'', 'é€😀', '\\u0000']",
        "[ 18446744073709551615 ,\r\n\t{ 'k' : '}]{[ a string of more than one stride, which is sixty-four bytes\\\\' } ]"},
     .files = "tests/cases/ledger/*.json"},
    {"yaml", yaml_holds, 2000, {
        "a: &x {b: [1, 0x1F, 017, 1_0, 1.5e3, no, ~], c: 'it''s'}\nd:\n  <<: [*x]\n  e: |\n    text\n---\n- !!binary aGk=\n",
        "? 1\n: !!int \"2\"\nf: >-\n  folded\n\n  \"\\u00e9\"\ng: \"\\0\\t\"\n", "{'a': 3.0,\n 'b': [1.50]}",
        "a:\n\t- ```\xC2\xA0"}},
    {"toml", toml_holds, 3000, {
        "a.b = 1_000\n\"c d\" = 'x'\n[t.u] # note\nf = -1.5e-3\ng = [0x1F, 0o7, 0b1, inf, {h = true}]\n[[v]]\n[[v]]\n[v.w]\n",
        "s = \"\"\"\na\\\n  b\\u00e9\\U0001F600\"\"\"\"\nl = '''x''''\r\nd = [1979-05-27 07:32:00.5-07:00, 1979-05-27, 07:32:00]",
        "{'log':{'level':'info','n':[1,2.0,{'a':null}],'':-9223372036854775808}}"}},
    {"text", text_holds, 1000, {"18446744073709551615", "aGVsbG8=\n", "é€😀 é€😀", "again and again and again and again"}},
    {"names", names_hold, 300, {"tikv-0", "a.b-c.example", "app.kubernetes.io/Name_1", "10.0.0.0/8", "fd00::1"}},
    {"quantity", quantity_holds, 4000, {"1.5Gi", "500m", "-12e-3", "+.1E", "9223372036854775807", "8Ei", "0.0000000001k"}},
    {"selector", selector_holds, 2000, {"a=7,b!=c, !d", "a in (7, 8),example.com/b notin (), e", "a>1,a<9,b=="}},
    {"time", time_holds, 5000, {
        "2024-02-29T23:59:60.123456Z", "1970-01-01t00:00:00+05:30", "2025-03-01 12:00:00", "456789012345678901",
        "1h30m0.5s", "-1.5µs", "2555555h"}},
    {"version", version_holds, 2000, {"v8.5.1-hotfix", "8.5", "host:5000/pingcap/pd:v8.5.1@sha256:ab"}},
    {"window", window_holds, 800, {"Sat,Sun 02:00-06:00 Europe/Berlin", "Fri-Mon 22:07-01:00; 0:00-24:00"}},
    {"cron", cron_holds, 800, {"*/15 0-6,22 1 jan-mar ?", "0 0 29 2 */7", "5 4 31 * MON-fri", "@every 1h30m", "@weekly"}},
    {"xml", xml_holds, 2000, {"<a><Key>x&amp;&lt;&#233;&#x1F600;&quot;</Key></a>", "<Key>&#xD800;&#+65;&#x0x41;</Key>"}},
    {"objects", objects_hold, 200, .make_seeds = add_objects},
    {"watch", watch_holds, 200, {
        "{'metadata':{'resourceVersion':'1'},'items':[" POD("a") "," POD("b") "]}\n{'type':'MODIFIED','object':" POD("a")
        "}\n{'type':'DELETED','object':" POD("b") "}\n{'type':'ERROR','object':{'code':410,'message':'too old'}}",
        "{'metadata':{'resourceVersion':'1','continue':'t'},'items':[" POD("a") "]}"}},
    {"review", review_holds, 400, .files = "tests/cases/fuzz/review-*.json", .make_seeds = add_reviews},
    {"annotations", annotations_hold, 150, {
        "{'tidegate.io/allow':'pd-even, scale-in-during-upgrade until 2999-01-01T00:00:00Z'}",
        "{'tikv.tidb.pingcap.com/delete-slots':'[1,3]','tidb.pingcap.com/tikv-partition':'2','tidegate.io/refound-pd':'7'}",
        "{'tidegate.io/born-with':'{\\'spec.clusterDomain\\':\\'a\\'}'}",
        "{'name':'s-2025-03-01t12-00-00','tidb.pingcap.com/backup-schedule':'s'}"}},
    {"ledger", ledger_holds, 600, .files = "tests/cases/ledger/*.json"},
    {"backupmeta", backupmeta_holds, 100, .files = "tests/cases/backupmeta/*.json", .make_seeds = add_restoremeta},
    {"storage", storage_holds, 1500, {
        "{'s3':{'endpoint':'https://s3.test:9000/base','region':'us-west-2','bucket':'b/c','prefix':'../d e/./%2e'}}",
        "{'s3':{'endpoint':'http://a.test','bucket':'b','provider':'alibaba','forcePathStyle':false}}",
        "{'azblob':{'storageAccount':'a','container':'c','prefix':'p','sasToken':'x&y'},'gcs':null}",
        "{'local':{'prefix':'p','volume':{'name':'v','nfs':{'path':'/'}},'volumeMount':{'mountPath':'/m','subPath':'s'}}}"}},
    {"replies", replies_hold, 1500, {
        "{'header':{'cluster_id':7},'members':[{'name':'a','member_id':1,'client_urls':['http://a:2379']}],'leader':{'member_id':1}}",
        "[{'member_id':1,'health':true},'balance-leader-scheduler']",
        "{'count':1,'stores':[{'store':{'id':1,'address':'a.b:20160','state_name':'Up','labels':[{'key':'engine',"
        "'value':'tiflash'}]},'status':{'capacity':'1.5GiB','available':'1 TiB','used_size':'0B','leader_count':3}}]}",
        "{'max-replicas':3,'location-labels':'zone,host','store-id-ranges':{'4':[]},'marked':true,'raft_bootstrap_time':'0001-'}",
        "{'replication':{'max-replicas':3,'isolation-level':'zone'},'schedule':{'low-space-ratio':0.8},'msg':'no'}",
        "[{'group_id':'tiflash','count':2,'label_constraints':[{'key':'engine','op':'in','values':['tiflash']}]}]",
        "{'id':'c','version':'v8.5.1','is_owner':true,'current_table_count':0}",
        "{'header':{'revision':'9'},'kvs':[{'value':'BlbY6QAAAAA='}]}",
        "tikv_raftstore_region_count{type=\"leader\"} 1.2e3\n",
        "<ListBucketResult><EncodingType>url</EncodingType><IsTruncated>true</IsTruncated><NextContinuationToken>t"
        "</NextContinuationToken><Contents><Key>p/a+b%2F..%2Ec</Key><LastModified>2025-03-01T12:00:00.000Z</LastModified>"
        "</Contents></ListBucketResult>"}},
    {"manifests", manifests_hold, 300, {
        "{'kind':'List','items':[{'apiVersion':'pingcap.com/v1alpha1','kind':'TidbCluster','metadata':{'name':'a','annotations':"
        "{'kubectl.kubernetes.io/last-applied-configuration':'{\\'spec\\':{\\'pd\\':{}}}'}},'spec':{'tikv':{'env':[{'name':'a'}]}},"
        "'status':{}}]}"},
     .files = "examples/{cluster,restore}.yaml"},
    {"kubeconfig", kubeconfig_holds, 400, {
        CONTEXT "clusters: [{name: a, cluster: {server: 'HTTPS://a.test/', certificate-authority-data: LS0tLS1CRUdJTiA=}}]\n"
        "users: [{name: a, user: {tokenFile: t, as: b, as-groups: [c], as-user-extra: {d: [e]}}}]",
        CONTEXT "clusters: [{name: a, cluster: {server: a.test, insecure-skip-tls-verify: true, proxy-url: 'socks5://p.test'}}]\n"
        "users: [{name: a, user: {exec: {apiVersion: client.authentication.k8s.io/v1, command: ./p, env: [{name: A}]}}}]",
        "{'current-context':'a','contexts':[{'name':'a','context':{'cluster':'a'}}],'clusters':[{'name':'a','cluster':{'server':'https://'}}]}"}},
    {"flags", flags_hold, 500, {
        "--mode=webhook --workers 8 -api-timeout=1m30s --auto-failover=false --listen [::1]:9443",
        "--namespaces a,b --selector=a=b --storage-hosts=*.test,a.test:9000 --leader-renew-deadline 12s --",
        "--rule-level=pd-even=warn,scale-in-during-upgrade=off --warn-only"}},
    {"job_report", job_report_holds, 300, {
        "commitTs=456348244409843719\nsize=71234\nexit=0\n", "stopped=1\nerror=context canceled\nexit=1\n",
        "usage=1\nerror=cannot open azure://c?a=hunter2\nexit=1\n", "the end of a log, with hunter2\n\n"}},
    {"token_reply", token_reply_holds, 30, {
        "<Credentials><AccessKeyId>a</AccessKeyId><SecretAccessKey>hunter2</SecretAccessKey><SessionToken>a&amp;b"
        "</SessionToken><Expiration>2999-01-01T00:00:00Z</Expiration></Credentials>",
        "<Error><Code>AccessDenied</Code><Message>hunter2</Message></Error>", "<Code>hunter2</Code>"}},
    {"plugin_output", plugin_output_holds, 30, {
        EXEC_CREDENTIAL("'token':' hunter2\\n','expirationTimestamp':'2025-03-01T12:00:00Z'"),
        EXEC_CREDENTIAL("'clientCertificateData':'c','clientKeyData':'hunter2'"),
        EXEC_CREDENTIAL("'token':['hunter2'],'expirationTimestamp':'hunter2'"), "hunter2"}},
    {"cgroup", cgroup_holds, 100, {"250000 100000\n", "max 100000\n", "-1 100000", "2147483647 1"}},
    {"lines", lines_hold, 30, {"keep 1\n# keep\nkee\n\nkeep\r\nother keep\nkeep 2", "\nkeep\nke"}},
    {"errors", errors_hold, 200, {
        "{'kind':'Status','reason':'AlreadyExists','message':'it exists','msg':'TiKV cluster not bootstrapped'}",
        "{'items':[{'lastTimestamp':'2025-03-01T12:00:00Z','message':'a'},{'message':'b'}]}", "\"[PD:ErrRedirect]\"\n",
        "<Error><Code>NoSuchKey</Code><Message>hunter2</Message></Error>", "<DeleteResult></DeleteResult>"}},
    {"secret", secret_holds, 100, {"{'data':{'format':'MQ==','ca.crt':'YQ==','tls.crt':'AA==','tls.key':'hunter2'}}"},
     .make_seeds = add_certificate_secret},
    {"address", address_holds, 500, {
        "http://a-pd-12.a-pd-peer.db.svc:2379", "a-pd-0.a-pd-peer.db.svc:2380", "https://[fd00::1]:2379/", "http://pd.test"}},
    {"volume_ids", volume_ids_hold, 500, {"0123abcd,0123456789abcdef0", "0123abcd,0123abcd"}},
    {"outline", outline_holds, 200, .make_seeds = add_outlines},
};
// NOLINTEND(bugprone-suspicious-missing-comma)
// clang-format on
const size_t target_count = COUNT(targets);

Texts target_seeds(const Target *target)
{
    Texts seeds = target->files ? files_matching(target->files) : (Texts){0};

    for (size_t i = 0; i < COUNT(target->seeds) && target->seeds[i]; i++) {
        char *seed = text_copy(target->seeds[i]);

        for (char *quote = seed; strchr("{[", *seed) && (quote = strchr(quote, '\''));)
            *quote = '"';
        PUSH(seeds, seed);
    }
    if (target->make_seeds)
        target->make_seeds(&seeds);
    return seeds;
}

void target_try(const Target *target, const void *bytes, size_t size)
{
    ARENA_SCOPE();

    target->holds(text_slice(bytes, size), size);
}
