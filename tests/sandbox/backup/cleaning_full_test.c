/* Cleaning and web identities, with the real Job controller and a real MinIO. The Backups are as TiDB Operator leaves
 * them. */
#include "base/json/yaml.h"
#include "tests/sandbox/harness/bucket.h"
#include "tests/sandbox/harness/token_service.h"
#include "tests/support/fixture.h"
#include "tests/support/reviews.h"

static int install(void **state)
{
    ARENA_SCOPE();
    const char *manifest = project_file("manifests/operator.yaml");
    cJSON *objects = cJSON_CreateArray();
    JsonList documents = {0};

    install_crds();
    minio_put("backups", "first", "makes the bucket");
    token_service_start();
    assert_true(yaml_to_json(manifest, strlen(manifest), &documents, NULL));
    EACH (document, documents) {
        cJSON *object = tree_from(*document), *pod = TREE_AT(object, "spec", "template", "spec");

        if (pod) {
            cJSON *container = TREE_AT(pod, "containers")->child;

            tree_append_all(TREE_AT(container, "env"), json_literal("[" IDENTITY_VARIABLES "]", "tidegate"));
            tree_append_all(TREE_AT(container, "args"), json_literal("['--shutdown-delay=0s']"));
            tree_set(container, "volumeMounts", tree_from(json_literal("[" IDENTITY_MOUNT "]")));
            tree_set(pod, "volumes", tree_from(json_literal("[" IDENTITY_VOLUME "]")));
        }
        tree_append(objects, object);
    }
    apply(NULL, tree_print(OBJ({"apiVersion", STR("v1")}, {"kind", STR("List")}, {"items", objects})));
    await_tidegate();
    return 0;
}

static int finish(void **state)
{
    token_service_stop();
    return 0;
}

static const char *namespace;

static void add_secret(const char *name, const char *secret_key)
{
    kubectl_ok("-n %s create secret generic %s --from-literal=access_key=" MINIO_ACCESS_KEY
               " --from-literal=secret_key=%s",
               namespace, name, secret_key);
}

static void enter(const char *name)
{
    create_namespace(namespace = name);
    add_secret("s3", MINIO_SECRET_KEY);
}

/* Complete, in s3://backups/<prefix>. `changes` is a merge patch. */
static Run add_backup(const char *name, const char *prefix, const char *changes)
{
    const char *now = time_format(clock_wall());
    Json backup = json_literal(
        "{'apiVersion':'pingcap.com/v1alpha1','kind':'Backup','metadata':{'name':'%s','finalizers':['tidb.pingcap.com/backup-protection']},"
        "'spec':{'cleanPolicy':'Delete','br':{'cluster':'db'},'s3':{'provider':'minio','endpoint':'" MINIO_ENDPOINT "',"
        "'bucket':'backups','prefix':'%s','secretName':'s3'}},'status':{'backupPath':'s3://backups/%s','timeStarted':'%s',"
        "'timeCompleted':'%s','conditions':[{'type':'Complete','status':'True'}]}}",
        name, prefix, prefix, now, now);

    return apply(namespace, json_source(merged(backup, "%s", changes)));
}

static void delete_backups(const char *names)
{
    kubectl_ok("-n %s delete backup %s --wait=false", namespace, names);
}

static bool gone(const char *backup)
{
    return !json_present(get_object(namespace, "backups", backup));
}

static bool has_event(const char *backup, const char *reason, const char *part)
{
    JSON_EACH (event, list_objects(namespace, "events", NULL))
        if (json_is(JSON_AT(event.value, "involvedObject", "name"), backup) &&
            json_is(json_get(event.value, "reason"), reason) &&
            text_contains(json_text(json_get(event.value, "message")), part))
            return true;
    return false;
}

static size_t count_keys(const char *prefix)
{
    return minio_keys("backups", prefix).count;
}

static void a_large_backup_goes_and_its_neighbours_stay(void **state)
{
    static const char *const odd[] = {"backupmeta", "a b+c",       "100%2F",         "<&>\"'",
                                      "?#=:;",      "Zürich/日本", "tab\tand\nline", "\1"};

    enter("large");
    for (size_t i = 0; i < COUNT(odd); i++)
        minio_put("backups", text_format("$(HOME) +/bk-1/%s", odd[i]), "data");
    assert_int_equal(shell(NULL, MINIO_CURL "-Z --parallel-max 8 -X PUT --data x '" MINIO_ENDPOINT
                                            "/backups/%%24%%28HOME%%29%%20%%2B/bk-1/1/[1-1010].sst'")
                         .status,
                     0);
    minio_put("backups", "$(HOME) +/bk-10/backupmeta", "a neighbour");
    minio_put("backups", "$(HOME) +/bk-1.log", "another");
    assert_int_equal(count_keys("$(HOME) +/bk-1/"), 1000);
    add_backup("bk", "$(HOME) +/bk-1", "{}");
    delete_backups("bk");
    WAIT_UNTIL(gone("bk"));
    assert_int_equal(count_keys("$(HOME) +/bk-1/"), 0);
    assert_int_equal(count_keys("$(HOME) +/"), 2);
    WAIT_UNTIL(has_event("bk", "Cleaned", "bk-1 is deleted"));
    assert_int_equal(json_count(list_objects(namespace, "jobs", NULL)), 0);
}

static void write_to_a_share(int user)
{
    apply(
        namespace,
        text_format(
            "# YAML\n{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: nfs}, spec: {accessModes: "
            "[ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}\n---\n"
            "{apiVersion: v1, kind: Pod, metadata: {name: writer}, spec: {restartPolicy: Never, "
            "securityContext: {runAsUser: %d, fsGroup: %d}, volumes: [{name: v, persistentVolumeClaim: {claimName: nfs}}], containers: [{name: br, image: 'pingcap/br:v8.5.1', "
            "volumeMounts: [{name: v, mountPath: /nfs}], command: [/bin/sh, -ec, 'cd /nfs; mkdir -p bk-1/1 bk-10; "
            "touch bk-1/backupmeta bk-1/1/a.sst bk-10/backupmeta; ln -s ../bk-10 bk-1/link']}]}}",
            user, user));
    WAIT_UNTIL(json_is(JSON_AT(get_object(namespace, "pods", "writer"), "status", "phase"), "Succeeded"));
}

static void clean_the_share(void)
{
    add_backup("bk", "",
               "{'spec':{'s3':null,'local':{'prefix':'bk-1','volumeMount':{'name':'v','mountPath':'/nfs'},"
               "'volume':{'name':'v','persistentVolumeClaim':{'claimName':'nfs'}}}},"
               "'status':{'backupPath':'local:///nfs/bk-1'}}");
    delete_backups("bk");
    WAIT_UNTIL(gone("bk"));
    assert_string_equal(shell(NULL, "cd %s && find . -mindepth 1 | sort | xargs", claim_folder(namespace, "nfs")).out,
                        "./bk-10 ./bk-10/backupmeta\n");
}

static void a_folder_goes_from_a_volume(void **state)
{
    enter("share");
    write_to_a_share(0);
    clean_the_share();
}

/* Pod Security stands in for OpenShift's refusal of root, and the image's user for the one that it assigns. */
static void a_folder_goes_where_openshift_chooses_the_user(void **state)
{
    enter("project");
    write_to_a_share(65532);
    kubectl_ok("annotate namespace project openshift.io/sa.scc.uid-range=65532/10000");
    kubectl_ok("label namespace project pod-security.kubernetes.io/enforce=restricted");
    clean_the_share();
}

#define FAILED "'status':{'conditions':[{'type':'Failed','status':'True','message':'br failed'}]}"

static void the_policy_decides(void **state)
{
    static const struct {
        const char *name, *changes;
        size_t left;
    } cases[] = {
        {"failed", "{" FAILED "}", 0},
        {"on-failure", "{'spec':{'cleanPolicy':'OnFailure'}," FAILED "}", 0},
        {"on-success", "{'spec':{'cleanPolicy':'OnFailure'}}", 1},
        {"retained", "{'spec':{'cleanPolicy':'Retain'}," FAILED "}", 1},
        {"unset", "{'spec':{'cleanPolicy':null}}", 1},
        {"changed", "{}", 1},
    };

    enter("policy");
    for (size_t i = 0; i < COUNT(cases); i++) {
        const char *prefix = text_format("policy/%s", cases[i].name);
        /* A failed backup owns only what was written in its own lifetime. */
        const char *lifetime = text_format("{'status':{'timeStarted':'%s'}}", time_format(clock_wall()));

        minio_put("backups", text_format("%s/1.sst", prefix), "data");
        add_backup(cases[i].name, prefix, json_source(merged(json_literal("%s", cases[i].changes), "%s", lifetime)));
    }
    kubectl_ok("-n policy patch backup changed --type=merge -p '{\"spec\":{\"cleanPolicy\":\"Retain\"}}'");
    delete_backups("--all");
    for (size_t i = 0; i < COUNT(cases); i++) {
        WAIT_UNTIL(gone(cases[i].name));
        assert_int_equal(count_keys(text_format("policy/%s/", cases[i].name)), cases[i].left);
    }
}

static void what_cannot_be_cleaned_keeps_its_backup(void **state)
{
    static const struct {
        const char *name, *changes, *why;
        bool warned; /* the spec alone shows it */
    } cases[] = {
        {"outer", "{}", "it holds another backup, which has the file older/backupmeta", false},
        {"secretless", "{'spec':{'s3':{'secretName':'gone'}}}", "the Secret gone does not exist", false},
        {"wrong-keys", "{'spec':{'s3':{'secretName':'wrong'}}}", "the storage rejects the secret_key", false},
        /* tidegate has a role, and does not lend it. */
        {"roleless",
         "{'spec':{'serviceAccount':'default','s3':{'secretName':null},'env':[{'name':'AWS_EC2_METADATA_DISABLED','value':'true'}]}}",
         "there are no credentials", false},
        {"volumes", "{'spec':{'backupMode':'volume-snapshot'}}", "tidegate deletes no EBS snapshot", true},
    };

    enter("kept");
    add_secret("wrong", "wrong");
    minio_put("backups", "kept/outer/older/backupmeta", "of a Backup that is long gone");
    for (size_t i = 0; i < COUNT(cases); i++) {
        minio_put("backups", text_format("kept/%s/backupmeta", cases[i].name), "data");
        Run applied = add_backup(cases[i].name, text_format("kept/%s", cases[i].name), cases[i].changes);

        assert_int_equal(text_contains(applied.err, "[clean-policy-ineffective]"), cases[i].warned);
        assert_int_equal(text_contains(applied.err, cases[i].why), cases[i].warned);
    }
    delete_backups("--all");
    for (size_t i = 0; i < COUNT(cases); i++)
        WAIT_UNTIL(has_event(cases[i].name, "NotErased", cases[i].why));
    assert_int_equal(count_keys("kept/"), COUNT(cases) + 1);
    assert_int_equal(json_count(list_objects(namespace, "backups", NULL)), COUNT(cases));
    WAIT_UNTIL(tidegate_metric("tidegate_backup_not_erased_timestamp_seconds{namespace=\"kept\"") > 0);

    add_secret("gone", MINIO_SECRET_KEY);
    kubectl_ok("-n kept patch backup volumes --type=merge -p '{\"spec\":{\"cleanPolicy\":\"Retain\"}}'");
    WAIT_UNTIL(gone("secretless") && gone("volumes"));
    assert_int_equal(count_keys("kept/"), COUNT(cases));
    kubectl_ok("delete namespace kept --wait=false");
    WAIT_WITHIN(3 * MINUTE, !json_present(get_object(NULL, "namespaces", "kept")));
}

/* The namespace controller takes its time, so the Backup is deleted by hand. */
static void a_namespace_that_is_ending_is_not_held_up(void **state)
{
    enter("ending");
    minio_put("backups", "ending/backupmeta", "data");
    add_backup("bk", "ending", "{}");
    kubectl_ok("delete namespace ending --wait=false");
    delete_backups("bk --ignore-not-found");
    WAIT_UNTIL(gone("bk"));
    assert_int_equal(count_keys("ending/"), 1);
}

static void the_job_cleans_with_the_backups_own_role(void **state)
{
    enter("role");
    kubectl_ok("-n role create serviceaccount keeper");
    minio_put("backups", "role/backupmeta", "data");
    minio_put("backups", "role/1.sst", "data");
    int grants = token_service_grants();
    add_backup("bk", "role",
               text_format("{'spec':{'serviceAccount':'keeper','s3':{'secretName':null},'env':[" IDENTITY_VARIABLES "],"
                           "'additionalVolumes':[" IDENTITY_VOLUME "],'additionalVolumeMounts':[" IDENTITY_MOUNT "]}}",
                           "keeper"));
    delete_backups("bk");
    WAIT_UNTIL(gone("bk"));
    assert_int_equal(count_keys("role/"), 0);
    assert_int_equal(token_service_grants(), grants + 1);
}

static Run try_restore(const char *endpoint, const char *prefix)
{
    Json restore =
        merged(volume_restore(endpoint, prefix), "{'metadata':{'namespace':null},'spec':{'s3':{'secretName':null}}}");

    return kubectl_with(json_source(restore), "create --dry-run=server -f -");
}

/* As the account `account`, with the role of "laptop". */
static Run command(const char *account, const char *arguments)
{
    const char *token = scratch_file("token", "%s", kubectl_ok("create token %s --audience " TOKEN_AUDIENCE, account));

    return shell(NULL,
                 "env -i AWS_ROLE_ARN=" ROLE_PREFIX
                 "laptop AWS_WEB_IDENTITY_TOKEN_FILE=%s AWS_ENDPOINT_URL_STS=" TOKEN_SERVICE
                 " AWS_ENDPOINT_URL=" MINIO_ENDPOINT " " BUILD_DIR "/tidegate backup %s",
                 token, arguments);
}

#define assert_command(account, arguments, code, part)                  \
    do {                                                                \
        Run run_ = command(account, arguments);                         \
        assert_contains(text_format("%s%s", run_.out, run_.err), part); \
        assert_int_equal(run_.status, code);                            \
    } while (0)

static void report_000_is_refused_and_repaired_with_no_secret(void **state)
{
    /* From 1 MiB on, libcurl asks before it sends. */
    const char *original = text_format("{\"padding\":\"%s\",%s", repeated("x", 2 * MIB),
                                       project_file("tests/cases/backupmeta/leftover-pvcs.json") + 1);

    minio_put("backups", "nine/backupmeta", original);
    kubectl_ok("create serviceaccount laptop");
    WAIT_UNTIL(text_contains(try_restore(MINIO_ENDPOINT, "nine").err, "[restore-leftover-volumes]"));

    assert_command("default", "verify s3://backups/nine", 2, "the role does not trust this service account");
    assert_command("laptop", "verify s3://backups/nine", 1, "tikv-basic-tikv-8");
    assert_command("laptop", "verify s3://backups/absent", 1, "the bucket has no such file");
    assert_command("laptop", "repair s3://backups/nine --to s3://backups/nine/backupmeta", 1, "is left as it is");
    assert_command("laptop", "repair s3://backups/nine --to s3://absent/six", 2, "there is no such bucket");
    assert_command("laptop", "repair s3://backups/nine --to s3://backups/six", 0, "Wrote s3://backups/six/backupmeta");
    assert_command("laptop", "verify s3://backups/six/backupmeta", 0, "can be restored: 6 stores");
    assert_true(text_equal(shell(NULL, MINIO_CURL MINIO_ENDPOINT "/backups/nine/backupmeta").out, original));
    WAIT_UNTIL(!text_contains(try_restore(MINIO_ENDPOINT, "six").err, "not verified"));
    assert_int_equal(try_restore(MINIO_ENDPOINT, "six").status, 0);
}

/* The same server under another name, where the role would be let in if it were used. */
static void tidegates_role_stays_away_from_a_requesters_endpoint(void **state)
{
    minio_put("backups", "sound/backupmeta", project_file("tests/cases/backupmeta/good.json"));
    WAIT_UNTIL(!text_contains(try_restore(MINIO_ENDPOINT, "sound").err, "not verified"));
    assert_int_equal(try_restore(MINIO_ENDPOINT, "sound").status, 0);
    assert_contains(try_restore("http://minio.default.svc.cluster.local:9000", "sound").err,
                    "not verified: the storage denies access");
}

/* Last, since it replaces the installation. */
static void a_guard_looks_again_at_what_it_could_not_verify(void **state)
{
    Json restore = merged(volume_restore(MINIO_ENDPOINT, "late"), "{'metadata':{'namespace':'late'}}");

    minio_put("backups", "late/backupmeta", project_file("tests/cases/backupmeta/leftover-pvcs.json"));
    uninstall_tidegate();
    install_tidegate("guard", "--shutdown-delay=0s");
    create_namespace(namespace = "late");
    assert_contains(apply(namespace, json_source(restore)).err, "not verified: Secret late/s3 does not exist yet");
    add_secret("s3", MINIO_SECRET_KEY);
    WAIT_UNTIL(has_event("again", "Audited", "[restore-leftover-volumes]"));
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        SANDBOX_TEST(report_000_is_refused_and_repaired_with_no_secret),
        SANDBOX_TEST(tidegates_role_stays_away_from_a_requesters_endpoint),
        SANDBOX_TEST(a_large_backup_goes_and_its_neighbours_stay),
        SANDBOX_TEST(a_folder_goes_from_a_volume),
        SANDBOX_TEST(a_folder_goes_where_openshift_chooses_the_user),
        SANDBOX_TEST(the_policy_decides),
        SANDBOX_TEST(what_cannot_be_cleaned_keeps_its_backup),
        SANDBOX_TEST(a_namespace_that_is_ending_is_not_held_up),
        SANDBOX_TEST(the_job_cleans_with_the_backups_own_role),
        SANDBOX_TEST(a_guard_looks_again_at_what_it_could_not_verify),
    };

    (void)argc;
    sandbox_enter(argv);
    return cmocka_run_group_tests(tests, install, finish);
}
