/* The limits on formats, flags and reviews, and the worst inputs within them. */
#include "api/window.h"
#include "backup/volume/restored_volumes.h"
#include "base/cron.h"
#include "base/encode.h"
#include "base/toml/toml.h"
#include "cli/input/manifests.h"
#include "cli/serve/options.h"
#include "kube/client/credentials.h"
#include "kube/selector.h"
#include "storage/access.h"
#include "tests/limits/trials.h"
#include "tests/support/served.h"
#include "webhook/review.h"
#include "webhook/server/connections.h"

static bool as_json(const char *text, Error *err)
{
    return json_check(text, strlen(text), &(Json){0}, err);
}

static bool as_yaml(const char *text, Error *err)
{
    return yaml_read(text, strlen(text), &(YamlDocuments){0}, err);
}

static bool as_toml(const char *text, Error *err)
{
    Toml *tree;

    return (*text == '{' ? toml_from_json(json_of(text), &tree, err) : toml_parse(text, strlen(text), &tree, err)) &&
           toml_write(tree);
}

static bool as_cluster(const char *text, Error *err)
{
    return decode_or_fail(json_of(text), cluster_kind.fields, NEW(TidbCluster), err);
}

static bool as_set(const char *text, Error *err)
{
    return decode_or_fail(json_of(text), stateful_set_kind.fields, NEW(StatefulSet), err);
}

static bool as_selector(const char *text, Error *err)
{
    return selector_parse(text, &(Selector){0}, err);
}

static bool as_cron(const char *text, Error *err)
{
    Cron cron;

    return cron_parse(text, &cron, err) && cron_latest(&cron, 0, 36500 * DAY);
}

static bool as_window(const char *text, Error *err)
{
    Window window;

    return window_parse(text, &window, err) && window_next_change(window, 20000 * DAY);
}

static bool as_flags(const char *text, Error *err)
{
    return serve_options_parse(text_split(text, ' '), NEW(ServeOptions), err);
}

static const char *const periods[] = {"--certificate-lifetime", "--ca-overlap-period",    "--pd-failover-period",
                                      "--tikv-failover-period", "--tidb-failover-period", "--tiflash-failover-period",
                                      "--pd-settle-period",     "--catch-up-timeout"};

static bool is_period(const char *flag)
{
    for (size_t i = 0; i < COUNT(periods); i++)
        if (text_equal(flag, periods[i]))
            return true;
    return false;
}

/* Taken from the help, so that a new flag is tried from its first day. All must fare alike. */
static bool as_durations(const char *text, bool of_periods, Error *err)
{
    Texts words = text_split(serve_options_help(), ' ');
    size_t tried = 0, refused = 0;

    EACH (word, words) {
        const char *flag = text_slice(*word, strcspn(*word, "="));
        Error why = {""};

        if (!text_contains(*word, "=DURATION") || is_period(flag) != of_periods)
            continue;
        tried++;
        /* Two of the Lease's must be less than a third, so they never reach the limit. */
        if (!as_flags(text_format("%s=%s", flag, text), &why) && !text_contains(why.message, "must be less than")) {
            refused++;
            *err = why;
        }
    }
    assert_true(tried >= COUNT(periods));
    assert_true(refused == 0 || refused == tried);
    return refused == 0;
}

static bool as_periods(const char *text, Error *err)
{
    return as_durations(text, true, err);
}

static bool as_timeouts(const char *text, Error *err)
{
    return as_durations(text, false, err);
}

static bool as_plugin_output(const char *text, Error *err)
{
    return plugin_answers(number_in(text), 0, err);
}

static bool as_bucket(const char *text, Error *err)
{
    return bucket_get(&(Bucket){{.endpoint = "http://s3.test", .bucket = text}}, "f", &(HttpCall){0}, err);
}

static HttpCall *reply_of(const char *text)
{
    HttpCall *call = NEW(HttpCall);

    *call = (HttpCall){.status = 200, .reply = text, .reply_size = strlen(text)};
    return call;
}

static bool as_listing(const char *text, Error *err)
{
    return bucket_page(&(Bucket){{.bucket = "b"}}, reply_of(text), &(BucketPage){0}, err);
}

static bool as_pd_reply(const char *text, Error *err)
{
    PdView view = {0};
    Json reply = json_of(text);

    for (PlacementQuery query = PLACEMENT_CONFIG; query < PLACEMENT_QUERY_COUNT; query++)
        placement_read(&(Placement){0}, query, reply_of(text));
    for (PdQuery query = PD_MEMBERS; query < PD_QUERY_COUNT; query++)
        pd_read(&view, query, reply_of(query == PD_HEALTH ? text_or(json_source(json_get(reply, "health")), "") : text),
                NULL);
    return view.answered[PD_HEALTH] || pd_read(&(PdView){0}, PD_STORES, reply_of(text), err);
}

static bool as_backupmeta(const char *text, Error *err)
{
    return backupmeta_repair(text, strlen(text), &(BackupRepair){0}, err);
}

static bool as_restoremeta(const char *text, Error *err)
{
    return volume_ids_write(json_of(text), &text, err);
}

static bool as_kubeconfig(const char *text, Error *err)
{
    return access_find(scratch_file("config", "%s", text), NULL, &(Access){0}, err);
}

#define KUBECONFIG \
    "current-context: a\ncontexts: [{name: a, context: {cluster: a}}]\nclusters: [{name: a, cluster: {server: a.test}}]\n"

static bool as_kubeconfig_list(const char *text, Error *err)
{
    Texts paths = text_split(text, ':');
    const char *config = scratch_file("config", KUBECONFIG);

    EACH (path, paths)
        *path = config;
    return access_from_files(paths, NULL, &(Access){0}, err);
}

static bool as_token_file(const char *text, Error *err)
{
    const Access access = {"https://a.test", .token.path = scratch_file("token", "%s", text)};

    return credentials_read(&access, NULL, &(Credentials){0}, err);
}

static bool as_storage_key(const char *text, Error *err)
{
    const char *key = base64_encode(text, strlen(text));
    const ApiReply secret = {API_OK, json_literal("{'data':{'access_key':'%s','secret_key':'%s'}}", key, key)};

    return storage_access(&(StorageOptions){0}, &(BucketLocation){.secret_name = "s3"}, "db", &secret, &(Bucket){0},
                          err);
}

static bool as_upstream_account(const char *text, Error *err)
{
    scoped(writers_close) Writers writers;

    assert_true(writers_open(&writers, NULL, "^a+$", NULL));
    return writer_of(&writers, text) == BY_UPSTREAM || failed(err, "it is judged like anyone");
}

static size_t pages_left;

static void answer_with_a_page(Outside *outside, HttpCall *call)
{
    call->status = 200;
    call->reply = --pages_left ? "{\"metadata\":{\"continue\":\"t\"},\"items\":[{}]}" : "{\"items\":[]}";
    call->reply_size = strlen(call->reply);
}

/* A page for each byte. */
static bool as_pages(const char *text, Error *err)
{
    pages_left = strlen(text);
    ApiReply reply = api_list(&(Outside){.call_api = answer_with_a_page}, &pod_kind, "db", NULL, &(Objects){0});

    return reply.outcome == API_OK || failed(err, "%s", reply.problem);
}

static bool as_manifests(const char *text, Error *err)
{
    Manifests manifests = {0};

    return manifests_read(text_split(scratch_file("a.yaml", "%s", text), '\n'), &manifests, err);
}

static bool as_review(const char *text, Error *err)
{
    return review_decode(text, strlen(text), (Json){0}, &(Review){0}, err);
}

/* Unlike merged(), it takes linear time over a large patch. */
static cJSON *overlaid(Json base, Json patch)
{
    cJSON *map = cJSON_CreateObject();

    if (json_type(base) != JSON_OBJECT || json_type(patch) != JSON_OBJECT)
        return RAW(patch);
    JSON_EACH (member, base)
        if (!json_get(patch, json_text(member.key)).at)
            cJSON_AddItemToObjectCS(map, json_text(member.key), RAW(member.value));
    JSON_EACH (member, patch)
        cJSON_AddItemToObjectCS(map, json_text(member.key),
                                overlaid(json_get(base, json_text(member.key)), member.value));
    return map;
}

/* A patch of the usual object of its kind, which is a TidbCluster unless it says otherwise. */
static Json usual_object(Json patch)
{
    Json kind = json_get(patch, "kind");

    return !kind.at                       ? idle_cluster()
           : json_is(kind, "StatefulSet") ? idle_set("tikv", 5, "v8.5.2")
                                          : volume_restore("http://s3.test", "p");
}

static Json object_with(const char *patch)
{
    scoped(arena_free) Arena draft = {0};
    Arena *outer = arena_switch(&draft);
    Json object = tree_json(overlaid(usual_object(json_of(patch)), json_of(patch)));

    arena_switch(outer);
    return json_keep(object);
}

static bool as_edit(const char *text, Error *err)
{
    Outcome outcome = validated(NULL, upgrading_cluster(), tree_json(overlaid(upgrading_cluster(), json_of(text))));

    return outcome.allowed || failed(err, "%s", outcome.refusal);
}

/* Every name differs in it. */
static const char *twin_of(const char *text)
{
    char *twin = text_copy(text);

    for (char *name = twin; (name = strstr(name, "zz"));)
        *name = 'y';
    return twin;
}

/* Whatever the verdicts: as a creation, an edit that brings it, and one from its twin. */
static bool as_any_review(const char *text, Error *err)
{
    Json after = object_with(text), befores[] = {{0}, usual_object(json_of(text)), object_with(twin_of(text))};

    Cache *sets = CACHE(&stateful_set_kind, idle_set("pd", 3, "v8.5.2"), idle_set("tikv", 5, "v8.5.2"));

    for (size_t i = 0; i < COUNT(befores); i++) {
        ARENA_SCOPE();
        const char *review = review_of((Write){befores[i], after});

        assert_in_range(strlen(review), 0, REVIEW_SIZE_LIMIT);
        for (int way = 0; way < 3; way++) {
            ARENA_SCOPE();
            submit(&(WebhookOptions){.sets = sets, .reconciled = way == 1}, way < 2 ? ROUTE_VALIDATE : ROUTE_MUTATE,
                   review);
        }
    }
    return true;
}

static const char *edit_from_twin(const char *text)
{
    scoped(arena_free) Arena draft = {0};
    Arena *outer = arena_switch(&draft);
    const char *review = review_of((Write){object_with(twin_of(text)), object_with(text)});

    arena_switch(outer);
    return text_copy(review);
}

/* As many as may arrive at once, up to one for each thread that the chart's Pod can have. Their last bytes come
 * together. */
static bool as_reviews_at_once(const char *text, Error *err)
{
    enum { THREADS = 8 };
    void *state = NULL;
    CURL *callers[THREADS];

    heap_tune_for_serving();
    const char *review = edit_from_twin(text);
    const size_t size = strlen(review) + 1,
                 count = size > 4 * MIB ? UNFINISHED_BODIES_BUDGET / REVIEW_SIZE_LIMIT : THREADS;

    served_begin(&state);
    served.options.threads = THREADS;
    restart_webhook();
    for (size_t i = 0; i < count; i++) {
        callers[i] = connect_by_hand();
        wire_send(callers[i], review_head(size));
        wire_send(callers[i], review);
    }
    for (size_t i = 0; i < count; i++)
        wire_send(callers[i], " ");
    assert_still_judges();
    for (size_t i = 0; i < count; i++)
        wire_receive_until(callers[i], "\"allowed\":");
    served_end(&state);
    return true;
}

#define SPEC(members) "{'spec':{" members "}}"
#define TIKV_SPEC(members) SPEC("'tikv':{" members "}")
#define BACKUPMETA(volumes, pvs, claims, cluster)                                                                 \
    "{'cluster_info':{'cluster_version':'8.5.1','full_backup_type':'aws-ebs','resolved_ts':1},'tikv':{'stores':"  \
    "[{'volumes':[" volumes "]}]},'kubernetes':{'pvs':[" pvs "],'pvcs':[" claims "],'crd_tidb_cluster':{" cluster \
    "}}}"
#define CONFIGS SPEC("'pd':{'config':'|zz#=1\\n|'},'tikv':{'config':'|zz#=1\\n|'},'tidb':{'config':{|'zz#':1,|}}")
#define VOLUME "{'volume_id':'v#','snapshot_id':'s'}"
#define PV "{'spec':{'claimRef':{'name':'c#'},'csi':{'volumeHandle':'v#'}}}"
#define CLAIM "{'metadata':{'name':'c#'}}"
#define ALLOW_SCALE_IN "scale-in-during-upgrade until 2999-01-01T00:00:00Z"
/* Two such objects fill a review. */
#define WORST(name, shape)                                        \
    {                                                             \
        "review: " name, as_any_review, shape, .size = 3400 * KIB \
    }
#define MANY(name, times, shape)                     \
    {                                                \
        "review: " name, as_any_review, shape, times \
    }

// clang-format off
const Trial input_trials[] = {
    {"JSON nesting", as_json, "|[||]|", 100, .complaint = "limit of 100 levels"},
    {"entries of a list", as_cluster, "{'status':{'conditions':[|{},|]}}", 20000, .complaint = "limit of 20000"},
    {"entries of a map", as_cluster, "{'status':{'tikv':{'stores':{|'#':{},|}}}}", 20000, .complaint = "limit of 20000"},
    {"labels", as_cluster, "{'metadata':{'labels':{|'#':'',|}}}", 2000, .complaint = "limit of 2000"},
    {"resources", as_cluster, TIKV_SPEC("'limits':{|'#':1,|}"), 2000, .complaint = "limit of 2000"},
    {"quantity", as_cluster, TIKV_SPEC("'limits':{'cpu':'|1|'}"), 64, .complaint = "must be a quantity"},
    {"additionalVolumes", as_cluster, TIKV_SPEC("'additionalVolumes':[|{},|]"), 1000, .complaint = "limit of 1000"},
    {"pdAddresses", as_cluster, SPEC("'pdAddresses':[|'http://a#',|]"), 16, .complaint = "at most 16"},
    {"one of pdAddresses", as_cluster, SPEC("'pdAddresses':['http://|a|']"), 253, .complaint = "not a URL"},
    {"clusterDomain", as_cluster, SPEC("'clusterDomain':'|a|'"), 253, .complaint = "a DNS name"},
    {"a text of a spec", as_cluster, SPEC("'version':'|a|'"), 16 * KIB, .complaint = "limit of 16384 bytes"},
    {"replicas", as_cluster, TIKV_SPEC("'replicas':$"), 10000, .complaint = "0 to 10000"},
    {"a StatefulSet's replicas", as_set, SPEC("'replicas':$"), INT32_MAX, .complaint = "32 bits"},
    {"a StatefulSet's count in a status", as_cluster, "{'status':{'tikv':{'statefulSet':{'replicas':$}}}}", INT32_MAX,
     .complaint = "32 bits"},
    {"YAML size", as_yaml, "a: |x|", .size = 16 * MIB, "limit of 16777216 bytes", .command_line = true},
    {"YAML nesting", as_yaml, "|- |a", 100, .complaint = "limit of 100 levels", .command_line = true},
    {"YAML values", as_yaml, "[|1,|]", 999999, .complaint = "limit of 1000000 values", .command_line = true},
    {"YAML aliases", as_yaml, "[&a [|1,|],|*a,|]", 2364, .complaint = "aliases expand", .command_line = true},
    {"YAML keys", as_yaml, "|k#: a\n|", 499999, .command_line = true},
    {"YAML anchors", as_yaml, "|- &a# x\n|", 999999, .command_line = true},
    {"YAML merges", as_yaml, "- &a {|k#: 1,|}\n|- <<: *a\n|", 990, .command_line = true},
    {"YAML documents", as_yaml, "|--- a\n|", 1000000, .complaint = "limit of 1000000 values", .command_line = true},
    {"YAML directives", as_yaml, "|%TAG !a#! b\n|--- a", 100, .complaint = "limit of 100 %TAG", .command_line = true},
    {"TOML size", as_toml, "a='|x|'", .size = MIB, "limit of 1048576 bytes"},
    {"TOML size, as a map", as_toml, "{'a':'|x|'}", .size = MIB, "limit of 1048576 bytes"},
    {"TOML nesting", as_toml, "a=|[||]|", 64, .complaint = "limit of 64 levels"},
    {"TOML values", as_toml, "|k#=1\n|", 100000, .complaint = "limit of 100000 values"},
    {"TOML names", as_toml, "[|x|]\n|#={}\n|", 2044, .complaint = "full names"},
    {"window", as_window, "Sat 02:00-06:00| |", .size = 1024, "longer than 1024"},
    {"window: spans", as_window, "|Sat 02:01-06:00 Europe/Berlin;|", 16, .complaint = "1 to 16 windows"},
    {"cron", as_cron, "0 0 29 2 */7| |", .size = 1024, "longer than 1024"},
    {"selector", as_selector, "a| |", .size = 4096, "longer than 4096"},
    {"kubeconfig", as_kubeconfig, KUBECONFIG "a: |x|", .size = 8 * MIB, "larger than the limit"},
    {"KUBECONFIG", as_kubeconfig_list, "|a:|", 256, .complaint = "limit of 256 files"},
    {"a token's file", as_token_file, "|t|", .size = MIB, "larger than the limit"},
    {"a plugin's output", as_plugin_output, "$", MIB, .complaint = "more than the limit"},
    {"pages of a live read", as_pages, "|p|", 1000, .complaint = "pages"},
    {"a key of the storage", as_storage_key, "|k|", 1024, .complaint = "longer than 1024"},
    {"a user's name", as_upstream_account, "|a|", 512, .complaint = "like anyone"},
    {"manifest", as_manifests, "kind: A\napiVersion: v1\na: |x|", .size = 16 * MIB, "larger than the limit", .command_line = true},
    {"items of a manifest", as_manifests, "kind: List\nitems:\n|- {kind: A, apiVersion: v1}\n|", 190000, .command_line = true},
    {"--workers", as_flags, "--workers=$", 256, .complaint = "256"},
    {"--webhook-threads", as_flags, "--webhook-threads=$", 64, .complaint = "64"},
    {"--namespaces", as_flags, "--namespaces=|a#,|", 100, .complaint = "at most 100"},
    {"--stock-account", as_flags, "--stock-account=|a|", 1024, .complaint = "1024 bytes"},
    {"a name in a flag", as_flags, "--service-account=|a|", 253, .complaint = "--service-account"},
    {"a Service in a flag", as_flags, "--service=|a|", 63, .complaint = "--service"},
    {"the timeouts of serve", as_timeouts, "$ms", DAY, .complaint = "24h"},
    {"the periods of serve", as_periods, "$ms", 3650 * DAY, .complaint = "87600h"},
    {"the shortest --certificate-lifetime", as_flags, "--ca-propagation-period=100ms --certificate-lifetime=$ms", 10 * SECOND,
     .past = 10 * SECOND - 1, .complaint = "from 10s"},
    {"--certificate-lifetime in propagations", as_flags, "--ca-propagation-period=1m --certificate-lifetime=$ms", 10 * MINUTE,
     .past = 10 * MINUTE - 1, .complaint = "at least 10 times"},
    {"bucket and prefix", as_bucket, "b/|p|", .size = 1024, "longer than 1024"},
    {"bucket", as_bucket, "|b|", 255, .complaint = "no valid bucket"},
    {"listing", as_listing, "|<Contents><LastModified>2025-03-01T12:00:00Z</LastModified></Contents>|</ListBucketResult>",
     1000, .complaint = "more than it was asked for"},
    {"listing of references", as_listing, "</ListBucketResult><EncodingType>|&| </EncodingType>", .size = 8 * MIB},
    {"listing of open tags", as_listing, "</ListBucketResult>|<Contents>|", .size = 8 * MIB},
    {"PD's stores", as_pd_reply, "{'count':1,'stores':[|{'store':{'id':#}},|]}", 20000, .complaint = "limit of 20000"},
    {"PD's members", as_pd_reply, "{'header':{'cluster_id':1},'members':[|{'member_id':#},|],'health':[|{},|]}", 20000},
    {"PD's labels", as_pd_reply, "{'count':1,'max-replicas':3,'location-labels':'|a,|'}", .size = 8 * MIB},
    {"backupmeta's volumes", as_backupmeta, BACKUPMETA("|" VOLUME ",|", "|" PV ",|", "|" CLAIM ",|", ""), 2000,
     .complaint = "more than 2000 volumes"},
    {"backupmeta's TidbCluster", as_backupmeta, BACKUPMETA(VOLUME, PV, CLAIM, "| |"), 3 * MIB - 2, .complaint = "over 3 MiB"},
    {"restored volumes", as_restoremeta, "{'tikv':{'stores':[{'volumes':[|{'restore_volume_id':'vol-12345678'},|]}]}}",
     220, .complaint = "1 to 220"},
    {"a review's uid", as_review, "{'apiVersion':'admission.k8s.io/v1','kind':'AdmissionReview','request':{'uid':'|a|',"
     "'operation':'DELETE','resource':{'resource':'pods'}}}", 128, .complaint = "too long"},
    {"tidegate.io/allow", as_edit, "{'metadata':{'annotations':{'tidegate.io/allow':'" ALLOW_SCALE_IN "| |'}},"
     "'spec':{'tikv':{'replicas':4}}}", 4 * KIB - (sizeof ALLOW_SCALE_IN - 1), .complaint = "cannot scale in"},

    WORST("unknown fields", SPEC("|'zz#':1,|")),
    WORST("unknown fields of a component", TIKV_SPEC("|'zz#':1,|")),
    WORST("one key again and again", SPEC("|'pump':{'replicas':#},|")),
    WORST("one long text", SPEC("'version':'|zz|'")),
    WORST("numbers", TIKV_SPEC("'affinity':{'zz':[|1,|]}")),
    WORST("nested lists", TIKV_SPEC("'tolerations':['zz',|[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]],|]")),
    WORST("annotations", TIKV_SPEC("'annotations':{|'tidb.pingcap.com/zz#-partition':'x',|}")),
    WORST("labels", SPEC("'labels':{|'zz#':'!',|},'nodeSelector':{|'zz#':'',|}")),
    WORST("resources", TIKV_SPEC("'requests':{|'zz#':2,|},'limits':{|'zz#':1,|}")),
    WORST("a sidecar's resources", TIKV_SPEC("'additionalContainers':[{'resources':{'requests':{|'a/zz#':1,|},'limits':{|'a/zz#':2,|}}}]")),
    WORST("variables", TIKV_SPEC("'env':[|{'name':'zz#','value':'a'},|]")),
    WORST("containers", TIKV_SPEC("'additionalContainers':[|{'name':'zz#','image':'a','volumeMounts':[{'name':'zz#'}]},|]")),
    WORST("a config that is too large", TIKV_SPEC("'config':{|'zz#':1,|}")),
    WORST("TiCDC's config", SPEC("'ticdc':{'config':{'zz':[|1,|]}}")),
    WORST("arguments", SPEC("'tidb':{'arguments':['| --zz|']}")),
    WORST("the settings of a store", TIKV_SPEC("'dataSubDir':'|zz/|'")),
    WORST("pdms", SPEC("'pdms':[|{'name':'zz#'},|]")),
    MANY("storage volumes", 20000, TIKV_SPEC("'storageVolumes':[|{'name':'zz#','storageSize':'1Gi','mountPath':'/zz#'},|]")),
    MANY("storage claims", 20000, SPEC("'tiflash':{'replicas':1,'image':'zz','storageClaims':[|{'resources':{'requests':{'storage':1#}}},|]}")),
    MANY("volumes and mounts", 1000, TIKV_SPEC("'additionalVolumes':[|{'name':'zz#','emptyDir':{}},|],"
         "'additionalVolumeMounts':[|{'name':'zz#','mountPath':'/#'},|]")),
    MANY("lists of texts", 20000, SPEC("'tikv':{'storeLabels':[|'zz#',|]},'tidb':{'plugins':[|'zz#',|]},'ticdc':{'tlsClientSecretNames':[|'zz#',|]}")),
    MANY("the largest configs", 80000, CONFIGS),
    MANY("the largest spec that is compared by meaning", 20000, SPEC("'affinity':{|'zz#':1,|}")),
    MANY("stores and members", 10000, "{'spec':{'version':'v8.5.3-zz','tikv':{'replicas':$},'pd':{'replicas':$}},'status':{'tikv':{'stores':"
         "{|'#':{'podName':'orders-tikv-#','state':'Down'},|},'failureStores':{|'#':{'podName':'orders-tikv-#'},|}},"
         "'pd':{'members':{|'orders-pd-#':{},|}}}}"),
    MANY("a StatefulSet's containers", 20000, "{'kind':'StatefulSet','spec':{'template':{'spec':{'containers':[|{'name':'zz#'},|],"
         "'volumes':[|{'name':'zz#','emptyDir':{}},|]}},'volumeClaimTemplates':[|{'metadata':{'name':'zz#'}},|]}}"),
    WORST("a StatefulSet's template", "{'kind':'StatefulSet','spec':{'template':{'zz':[|1,|]}}}"),
    WORST("a Restore's affinity", "{'kind':'Restore','spec':{'affinity':{'zz':[|1,|]}},'status':{'phase':'Running'}}"),
    WORST("a Backup's prefix", "{'kind':'Backup','spec':{'s3':{'prefix':'|zz/|'}}}"),
    WORST("a Backup's variables", "{'kind':'Backup','spec':{'env':[|{'name':'zz#'},|],'additionalVolumes':[|{'name':'zz#'},|],"
          "'additionalVolumeMounts':[|{'name':'zz#'},|]}}"),
    WORST("a Backup's volume", "{'kind':'Backup','spec':{'s3':null,'local':{'volume':{'zz':[|1,|]}}}}"),
    MANY("a Backup's options", 20000, "{'kind':'Backup','spec':{'br':{'options':[|'--zz#',|]},'tableFilter':[|'zz#.*',|]}}"),
    WORST("a schedule's template", "{'kind':'BackupSchedule','spec':{'schedule':'@daily','backupTemplate':{|'zz#':1,|}}}"),

    {"at once: the largest configs", as_reviews_at_once, CONFIGS, 80000, .cpu_seconds = 60},
    {"at once: one key again and again", as_reviews_at_once, SPEC("|'pump':{'replicas':#},|"), .size = 3400 * KIB},
    {"at once: the densest of the usual size", as_reviews_at_once, TIKV_SPEC("'config':'zz=[|1,|]'"), .size = 120 * KIB},
    {0},
};
// clang-format on
