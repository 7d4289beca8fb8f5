/* The properties of whole documents: objects, reviews, replies and files. No call that they prepare is ever made. */
#include <curl/curl.h>

#include "api/addons/addon.h"
#include "backup/job/br.h"
#include "backup/schedule/schedule.h"
#include "backup/volume/outline.h"
#include "backup/volume/restored_volumes.h"
#include "base/encode.h"
#include "base/thread.h"
#include "cli/input/applier.h"
#include "cli/input/manifests.h"
#include "cli/serve/options.h"
#include "cli/terminal/flags.h"
#include "kube/client/kubeconfig.h"
#include "kube/job.h"
#include "kube/watch.h"
#include "reconcile/observe/ledger.h"
#include "storage/bucket.h"
#include "tests/fuzz/targets.h"
#include "tests/support/fixture.h"
#include "tests/support/reviews.h"
#include "tidb/log_task.h"
#include "tidb/probes.h"
#include "tidb/regions.h"
#include "tidb/servers.h"
#include "webhook/mutate.h"
#include "webhook/review.h"

const Kind *const decoded_kinds[] = {&cluster_kind,      &backup_kind,    &restore_kind,       &schedule_kind,
                                     &stateful_set_kind, &pod_kind,       &claim_kind,         &volume_kind,
                                     &budget_kind,       &job_kind,       &secret_kind,        &monitor_kind,
                                     &initializer_kind,  &dashboard_kind, &ng_monitoring_kind, NULL};

static const char *faults_of(const Kind *kind, Json object)
{
    Faults faults = {0};
    Buf lines = {0};
    bool sound = decode(object, kind->fields, arena_alloc(kind->size), &faults);

    assert_int_equal(sound, faults.count == 0);
    assert_in_range(faults.count, 0, DECODE_FAULT_LIMIT);
    EACH (fault, faults)
        buf_format(&lines, "%s %s\n", fault->path, fault->problem);
    return buf_text(&lines);
}

void objects_hold(const char *text, size_t size)
{
    Json object;

    if (!json_check(unterminated(text, size), size, &object, NULL))
        return;
    for (const Kind *const *kind = decoded_kinds; *kind; kind++) {
        Json trimmed = json_of(json_source(decode_trim(object, (*kind)->fields)));
        const Meta *whole = kind_decode(*kind, object), *part = kind_decode(*kind, trimmed);

        assert_true(json_identical(decode_trim(trimmed, (*kind)->fields), trimmed));
        assert_string_equal(faults_of(*kind, trimmed), faults_of(*kind, object));
        assert_true(text_equal(whole->name, part->name) && whole->labels.count == part->labels.count);
    }
}

static struct {
    char *lines;
    bool listed;
    Latch *called;
} stream;

/* The first line is the page of a list, and the others are events. */
static void answer_from_stream(Outside *outside, HttpCall *call)
{
    call->reply = "";
    call->status = call->on_line || !stream.listed ? 200 : 503;
    if (!stream.listed)
        call->reply_size = strlen(call->reply = strsep(&stream.lines, "\n"));
    stream.listed = true;
    for (char *line; call->on_line && (line = strsep(&stream.lines, "\n"));)
        if (!call->on_line(call->context, line, strlen(line)))
            break;
    latch_set(stream.called);
}

void watch_holds(const char *text, size_t size)
{
    const char *config = scratch_file("config", "{current-context: a, contexts: [{name: a, context: {cluster: a}}],"
                                                " clusters: [{name: a, cluster: {server: 'http://127.0.0.1:1'}}]}");
    Client *client = client_open(&(ClientOptions){config, .timeout = SECOND}, NULL);
    Cache *cache = cache_new(&pod_kind);

    stream = (__typeof__(stream)){text_copy(text), .called = latch_new()};
    client_outside(client)->call_api = answer_from_stream;
    Watch *watch = watch_start(client, cache, (WatchScope){0});

    assert_true(latch_wait(stream.called, MINUTE));
    watch_stop(watch);
    {
        ARENA_SCOPE();
        Pairs names = cache_names(cache);

        /* Nothing but a list may pass for one, and what was stored can be found. */
        assert_true(!cache_filled(cache) || text_contains(text, "items") || text_contains(text, "\\u"));
        EACH (name, names)
            assert_non_null(cache_get(cache, name->key, name->value));
    }
    cache_free(cache);
    client_close(client);
    latch_free(stream.called);
}

/* No API server sends such an object, and its readers need not agree on which member counts. */
static bool repeats_a_key(Json value)
{
    Texts keys = {0};

    JSON_EACH (member, value) {
        if (repeats_a_key(member.value) || (member.keyed && texts_have(keys, json_text(member.key))))
            return true;
        PUSH(keys, json_text(member.key));
    }
    return false;
}

static Json patched(Json object, Json patch)
{
    cJSON *tree = tree_from(object);

    JSON_EACH (operation, patch) {
        Texts path = text_split(json_text(json_get(operation.value, "path")), '/');
        cJSON *parent = tree;
        uint64_t index;

        for (size_t i = 0; i + 1 < path.count; i++)
            parent = text_to_uint(path.items[i], INT32_MAX, &index) ? cJSON_GetArrayItem(parent, (int)index)
                                                                    : TREE_AT(parent, path.items[i]);
        assert_true(cJSON_IsObject(parent));
        tree_set(parent, path.items[path.count - 1], tree_from(json_get(operation.value, "value")));
    }
    return tree_json(tree);
}

/* Made once, and kept for the life of the process. */
static const WebhookOptions *installation(bool reconciled)
{
    static Arena arena;
    static WebhookOptions options;
    ARENA_USE(&arena);

    if (!options.clusters) {
        options.clusters = CACHE(&cluster_kind, upgrading_cluster());
        options.sets = CACHE(&stateful_set_kind, idle_set("pd", 3, "v8.5.2"), idle_set("tikv", 5, "v8.5.2"));
    }
    options.reconciled = reconciled;
    return &options;
}

static Outcome answered(const char *text, size_t size, Route route)
{
    scoped(writers_close) Writers writers;

    assert_true(writers_open(&writers, NULL, NULL, NULL));
    Admission *admission = admission_begin(
        &(AdmissionRequest){installation(text_hash(text) % 2), &writers, route, unterminated(text, size), size, MINUTE},
        NULL);

    for (HttpCall *call; (call = admission_advance(admission));)
        call->reply = "";
    return outcome_of(admission_answer(admission));
}

void review_holds(const char *text, size_t size)
{
    Review review;

    if (!review_decode(text, size, (Json){0}, &review, NULL))
        return;
    Outcome verdict = answered(text, size, ROUTE_VALIDATE), mutation = answered(text, size, ROUTE_MUTATE);

    assert_true(json_is(json_get(verdict.response, "uid"), review.uid));
    /* Each becomes an HTTP header. */
    JSON_EACH (warning, json_get(verdict.response, "warnings"))
        assert_null(strpbrk(json_text(warning.value), "\r\n\t\x1b\x7f"));
    assert_true(mutation.allowed);
    if (mutation.patch.at && text_equal(review.resource, cluster_kind.plural) && !repeats_a_key(review.object))
        assert_null(cluster_patch(patched(review.object, mutation.patch), review.old_object, review.namespace, DAY));
}

/* The input is a map, which serves as the labels and annotations of several objects. */
void annotations_hold(const char *text, size_t size)
{
    Json map;

    if (!json_check(text, size, &map, NULL) || json_type(map) != JSON_OBJECT)
        return;
    cJSON *cluster = tree_from(merged(upgrading_cluster(), "{'spec':{'tikv':{'replicas':4}}}"));
    Json other = tree_json(OBJ({"metadata", OBJ({"name", STR(json_text(json_get(map, "name")))}, {"labels", RAW(map)},
                                                {"annotations", RAW(map)})}));

    tree_set(TREE_AT(cluster, "metadata"), "annotations", RAW(map));
    /* A refusal is lifted only by its own name, with a term. */
    if (validated(NULL, upgrading_cluster(), tree_json(cluster)).allowed)
        assert_true(flag_matches("tidegate.io/allow.*scale-in-during-upgrade.* until ", tree_print(tree_from(map))));
    for (ImmutableSetting setting = IMMUTABLE_INSTANCE; setting < IMMUTABLE_SETTING_COUNT; setting++)
        assert_true(is_utf8_text(text_or(immutable_noted(kind_decode(&claim_kind, other), setting), "")));

    const Backup *backup = kind_decode(&backup_kind, other);

    assert_true(!backup_tick(backup) || flag_matches("[0-9]{4}-..-..[tT]", backup->meta.name));
}

void ledger_holds(const char *text, size_t size)
{
    Ledger ledger;

    if (!ledger_read(text, &ledger, NULL))
        return;
    const char *written = ledger_write(&ledger);

    assert_true(ledger_read(written, &ledger, NULL));
    assert_string_equal(ledger_write(&ledger), written);
}

/* br's restoremeta has the same form. */
void backupmeta_holds(const char *text, size_t size)
{
    BackupFile file = backupmeta_read(unterminated(text, size), size);
    BackupRepair repair, again;
    RestoredVolumes volumes;
    const char *line;
    Texts ids;
    Json json;

    assert_int_equal(file.state == BACKUP_READ, file.problem == NULL);
    if (file.state != BACKUP_READ || !json_check(text, size, &json, NULL))
        return;
    if (volume_ids_write(json, &line, NULL) &&
        volume_ids_read(line, snapshots_digest(&file.meta), volume_ids_count(line), &ids, NULL))
        assert_int_equal(ids.count, volume_ids_count(line));
    FetchedMeta whole = fetched_meta(file, text, size);
    if (outline_write(&whole, &(BucketLocation){0}, &line, NULL))
        assert_int_not_equal(outline_read(text_after(line, OUTLINE_KEY "=")).file.state, BACKUP_UNREADABLE);
    if (restored_volumes(json, &file.meta, file.meta.cluster, &volumes, NULL))
        assert_in_range(volumes.count, 0, RESTORED_VOLUME_LIMIT);
    if (!backupmeta_repair(text, size, &repair, NULL) || repeats_a_key(json))
        return;
    assert_true(backupmeta_repair(repair.text, strlen(repair.text), &again, NULL));
    assert_int_equal(again.changes.count, 0);
}

static void assert_host_is_allowed(const char *text)
{
    CURLU *url = curl_url();
    char *host = NULL;

    curl_url_set(url, CURLUPART_URL, text, 0);
    curl_url_get(url, CURLUPART_HOST, &host, 0);
    bool allowed = !host || flag_matches("\\.[tT][eE][sS][tT]$", host);

    curl_free(host);
    curl_url_cleanup(url);
    assert_true(allowed);
}

void storage_holds(const char *text, size_t size)
{
    Storage storage = {0};
    HttpCall call = {0};
    Json json;

    if (!json_check(text, size, &json, NULL))
        return;
    decode(json, storage_fields, &storage, NULL);
    Place place = place_of(&storage, "db");

    assert_int_equal(place_same(place, place) && place_holds(place, place), storage_member(&storage) != NULL);
    assert_lacks(text_format("/%s/", place.folder), "/../");
    assert_lacks(storage_url(&storage), "#");
    if (!bucket_get(&(Bucket){storage.s3, .allowed_hosts = text_split("*.test", ',')}, BACKUPMETA_FILE, &call, NULL))
        return;
    assert_host_is_allowed(call.url);
    assert_true(text_ends_with(call.url, "/" BACKUPMETA_FILE) && !strpbrk(call.url, "?#\r\n"));
}

static void listings_stay_under_the_prefix(const HttpCall *reply)
{
    for (Cloud cloud = CLOUD_GCS; cloud < CLOUD_COUNT; cloud++) {
        const Bucket bucket = {
            {.cloud = cloud, .endpoint = "http://s.test", .account = "a", .bucket = "b", .prefix = "p"}};
        BucketPage page = {0};

        bucket_page(&bucket, reply, &page, NULL);
        assert_int_equal(page.files.count, page.written.count);
        EACH (file, page.files) {
            HttpCall call = {0};

            if (bucket_delete(&bucket, *file, &call, NULL))
                assert_true(flag_matches("^http://s\\.test/(b/p/|storage/v1/b/b/o/p%2F)[^?# ]*$", call.url));
        }
    }
}

static void listing_holds(const HttpCall *reply)
{
    listings_stay_under_the_prefix(reply);

    const Bucket access = {{.endpoint = "http://s3.test", .bucket = "b", .prefix = "p"}};
    BucketPage page;

    if (!bucket_page(&access, reply, &page, NULL))
        return;
    assert_int_equal(page.files.count, page.written.count);
    EACH (file, page.files) {
        HttpCall call = {0};

        if (bucket_delete(&access, *file, &call, NULL))
            assert_true(text_after(call.url, "http://s3.test/b/p/") && !flag_matches("/\\.\\.(/|$)|[?# ]", call.url));
    }
}

/* Any server may give any reply, so each reader gets it. */
void replies_hold(const char *text, size_t size)
{
    const HttpCall reply = {.status = 200, .reply = text, .reply_size = size};
    PdView view = {0};

    for (PdQuery query = PD_MEMBERS; query < PD_QUERY_COUNT; query++) {
        bool read = pd_read(&view, query, &reply, NULL);

        assert_int_equal(read, view.answered[query]);
        assert_true(!read || json_check(text, size, &(Json){0}, NULL));
    }
    assert_true(!view.answered[PD_MEMBERS] || pd_member_by_id(&view, view.leader_id));
    EACH (store, view.stores)
        assert_true(text_contains(store->address, address_host(store->address)));
    assert_true(flag_matches("^HTTP 200[ -~]*$", pd_problem(&reply)));

    for (PlacementQuery query = PLACEMENT_CONFIG; query < PLACEMENT_QUERY_COUNT; query++) {
        Placement placement = {0};
        bool read = placement_read(&placement, query, &reply);

        assert_int_equal(read, placement.problem == NULL);
        EACH (room, placement.stores)
            assert_true(room->capacity >= 0 && room->available >= 0 && room->used >= 0);
    }
    RegionPage page = regions_read(&reply);
    EACH (region, page.regions)
        assert_true(flag_matches("&key=(%[0-9A-F]{2})*$", regions_query("", region->end_key).url));
    EACH_COMPONENT (id)
        assert_true(probe_read(id, &reply).leaders.value >= 0);
    assert_true(!ticdc_drained(&reply) || text_contains(text, "0"));
    assert_true(!log_task_read(&(LogTaskState){0}, LOG_KEY_CHECKPOINT, &reply) || text_contains(text, "{"));
    listing_holds(&reply);
}

static Texts file_holding(const char *text)
{
    Texts paths = {0};

    PUSH(paths, scratch_file("input.yaml", "%s", text));
    return paths;
}

void manifests_hold(const char *text, size_t size)
{
    Manifests manifests = {0};
    Error err;

    if (!manifests_read(file_holding(text), &manifests, &err))
        assert_contains(err.message, "input.yaml");
    EACH (manifest, manifests) {
        assert_in_range(manifest_line(manifest, "spec.tikv.env[0].name"), 1, size + 1);
        Json stored = manifests.items[0].object;
        Applier applier = applier_of(manifest->object, stored, size % 2 ? "kubectl" : NULL);

        assert_int_equal(json_type(json_of(manifest_replacing(manifest, stored).at)), JSON_OBJECT);
        assert_int_equal(json_type(json_of(applied_by(&applier, stored).at)), JSON_OBJECT);
    }
}

/* Its files are not opened, and its plugin is not run. */
void kubeconfig_holds(const char *text, size_t size)
{
    Access access;

    if (!access_from_files(file_holding(text), NULL, &access, NULL))
        return;
    assert_true(flag_matches("^https?://[^?#@ \r\n]*[^/]$", access.server));
    assert_false(access.insecure && (access.ca.text || access.ca.path));
}

void flags_hold(const char *text, size_t size)
{
    ServeOptions options;
    Error err = {""};

    /* glibc can take minutes over a pattern of nested repetitions, which only the administrator can give it. */
    if (text_contains(text, "stock-account"))
        return;
    if (!serve_options_parse(text_split(text, ' '), &options, &err)) {
        assert_false(text_empty(err.message));
        return;
    }
    assert_in_range(options.reconciler.workers, 1, 256);
    assert_in_range(options.client.timeout, 100, DAY);
    assert_true(options.reconciler.lease_renew_deadline < options.reconciler.lease_duration);
}
