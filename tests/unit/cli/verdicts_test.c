/* The parts of check and plan that need no API server. The sandbox compares the merges with a real one's. */
#include "cli/verdicts.h"

#include "cli/input/dry_run.h"
#include "cli/input/seen_backups.h"
#include "cli/restart_causes.h"
#include "tests/support/fixture.h"
#include "tests/support/reviews.h"

#define ENTRY(manager, operation, fields) \
    "{'manager':'" manager "','operation':'" operation "','fieldsV1':{'f:spec':{" fields "}}}"
#define FLUX ENTRY("kustomize-controller", "Apply", "'f:a':{},'f:b':{}")
#define FLUX_LABEL "'labels':{'kustomize.toolkit.fluxcd.io/name':'x'},"

static Json stored_with(const char *meta, const char *entries)
{
    return json_literal("{'metadata':{%s'managedFields':[%s]},'spec':{'a':1,'b':1,'c':1}}", meta, entries);
}

static void the_applier_is_who_owns_the_manifest(void **state)
{
    static const struct {
        const char *meta, *entries, *named, *text, *spec;
    } cases[] = {
        {"", ENTRY("scaler", "Apply", "'f:c':{}") "," FLUX, NULL, "a server-side apply by kustomize-controller",
         "{'a':2,'c':1}"},
        {"", ENTRY("scaler", "Apply", "'f:c':{}") "," FLUX, "scaler", "a server-side apply by scaler", "{'a':2,'b':1}"},
        {FLUX_LABEL, ENTRY("kubectl-edit", "Update", "'f:c':{}") "," FLUX, NULL,
         "a server-side apply by kustomize-controller, which also removes what was added by kubectl-edit", "{'a':2}"},
        {FLUX_LABEL "'annotations':{'kustomize.toolkit.fluxcd.io/ssa':'Merge'},",
         ENTRY("kubectl-edit", "Update", "'f:c':{}") "," FLUX, NULL, "a server-side apply by kustomize-controller",
         "{'a':2,'c':1}"},
        {"", ENTRY("helm", "Update", "'f:a':{},'f:b':{}"), NULL, "a patch by helm", "{'a':2,'c':1}"},
        {"", ENTRY("helm", "Apply", "'f:a':{},'f:b':{}"), NULL, "a server-side apply by helm", "{'a':2,'c':1}"},
        {"'annotations':{'kubectl.kubernetes.io/last-applied-configuration':'{\\'spec\\':{\\'c\\':1}}'},",
         ENTRY("argocd-controller", "Update", "'f:a':{}"), NULL, "a client-side apply by argocd-controller",
         "{'a':2,'b':1}"},
        {"", ENTRY("kubectl-create", "Update", "'f:a':{},'f:b':{}"), NULL,
         "a client-side apply by kubectl-client-side-apply", "{'a':2,'b':1,'c':1}"},
        {"", FLUX, "kubectl-replace", "a replacement by kubectl-replace", "{'a':2}"},
        {"", FLUX, "new", "a server-side apply by new", "{'a':2,'b':1,'c':1}"},
    };

    for (size_t i = 0; i < COUNT(cases); i++) {
        Json stored = stored_with(cases[i].meta, cases[i].entries);
        Applier applier = applier_of(json_literal("{'spec':{'a':2}}"), stored, cases[i].named);

        assert_string_equal(applier_text(&applier), cases[i].text);
        assert_json(json_get(applied_by(&applier, stored), "spec"), cases[i].spec);
    }
}

/* Losing it would give the cluster's objects other labels. */
static void the_label_that_argo_adds_is_not_taken_for_removed(void **state)
{
    Json stored = stored_with("'labels':{'app.kubernetes.io/instance':'app','gone':'x'},",
                              "{'manager':'argocd-controller','operation':'Apply','fieldsV1':{'f:spec':{'f:a':{}},"
                              "'f:metadata':{'f:labels':{'f:app.kubernetes.io/instance':{},'f:gone':{}}}}}");
    Applier applier = applier_of(json_literal("{'spec':{'a':1}}"), stored, NULL);

    assert_json(JSON_AT(applied_by(&applier, stored), "metadata", "labels"), "{'app.kubernetes.io/instance':'app'}");
}

static void a_refused_dry_run_is_a_finding_at_the_users_level(void **state)
{
    Json ours =
        json_literal("{'details':{'causes':[{'field':'spec.version','message':'is lower. No. [downgrade]\\nWay.'}]}}");
    Verdict verdict = {.allowed = true};

    add_refusal(ours, &(Policy){.warn_only = true}, &verdict);
    assert_true(verdict.allowed);
    add_refusal(ours, NULL, &verdict);
    add_refusal(ours, NULL, &verdict);
    assert_false(verdict.allowed);
    assert_int_equal(verdict.findings.count, 1);
    assert_string_equal(finding_text(verdict.findings.items),
                        "spec.version: is lower. No. The API server said so in a dry run. [downgrade]");

    verdict = (Verdict){.allowed = true};
    add_refusal(json_literal("{'message':'a policy denied the request:\\nno owner'}"), NULL, &verdict);
    assert_contains(finding_text(verdict.findings.items),
                    "request: no owner. The API server said so in a dry run. [api-server]");
}

static const char *causes_of(const char *first, const char *second)
{
    Json live = merged(idle_cluster(), "{'spec':{%s}}", first);
    RestartCauses causes = restart_causes(live, merged(live, "{'spec':{%s}}", second));
    Texts parts = {0};

    EACH_COMPONENT (id)
        if (causes.fields[id].count)
            PUSH(parts, text_format("%s: %s", components[id].name, texts_join(causes.fields[id], " ")));
    return texts_join(parts, "; ");
}

static void only_fields_that_reach_a_pod_are_named(void **state)
{
    static const struct {
        const char *live, *edit, *causes;
    } cases[] = {
        {"", "'version':'v8.5.9','tidb':{'replicas':9}", "pd: spec.version; tikv: spec.version; tidb: spec.version"},
        {"'tikv':{'version':'v8.5.1','annotations':{'a.b/c':'1'}}",
         "'version':'v8.5.9','tikv':{'annotations':{'a.b/c':'2'}}",
         "pd: spec.version; tikv: spec.tikv.annotations[a.b/c]; tidb: spec.version"},
        {"'version':'v8.5.1'",
         "'version':'v8.5.9','pd':{'version':'v8.5.1'},'tikv':{'version':'v8.5.1','hostNetwork':true}",
         "tikv: spec.tikv.hostNetwork; tidb: spec.version"},
        {"'tikv':{'requests':{'cpu':'1'}}",
         "'paused':true,'tikv':{'requests':{'cpu':'1000m','memory':'9Gi','storage':'9Ti'}}",
         "tikv: spec.tikv.requests.memory"},
        {"'configUpdateStrategy':'InPlace','tikv':{'config':''}", "'tikv':{'config':'server.grpc-concurrency = 9'}",
         ""},
        {"'configUpdateStrategy':'InPlace','tikv':{'config':''}",
         "'configUpdateStrategy':'RollingUpdate','tikv':{'config':'server.grpc-concurrency = 9\\ngc.batch-keys = 9'}",
         "tikv: spec.tikv.config.server.grpc-concurrency"},
    };

    for (size_t i = 0; i < COUNT(cases); i++)
        assert_string_equal(causes_of(cases[i].live, cases[i].edit), cases[i].causes);
}

static Json backup_with(size_t number, const char *spec)
{
    return json_literal("{'metadata':{'name':'b%zu','namespace':'db'},'spec':{'br':{'cluster':'db'},%s}}", number,
                        spec);
}

#define IN_BUCKET "'s3':{'bucket':'b','prefix':'%s'}"
#define ON_VOLUME "'local':{'volume':{'nfs':{'server':'s','path':'/'}},'volumeMount':{'mountPath':'/m'},'prefix':'%s'}"

static size_t count_rivals(const SeenBackups *seen, const char *spec)
{
    Objects rivals = {0};

    add_rivals(seen, kind_decode(&backup_kind, backup_with(0, spec)), &rivals);
    return rivals.count;
}

static void a_backup_is_compared_only_with_those_that_it_could_clash_with(void **state)
{
    SeenBackups *seen = seen_backups_new();

    for (size_t i = 1; i <= 100; i++) {
        see_backup(seen, backup_with(i, text_format(IN_BUCKET, text_format("daily/%zu", i))), "db");
        see_backup(seen, backup_with(100 + i, text_format(ON_VOLUME, text_format("daily/%zu", i))), "db");
    }
    assert_int_equal(count_rivals(seen, text_format(IN_BUCKET, "daily/0")), 0);
    assert_int_equal(count_rivals(seen, text_format(IN_BUCKET, "daily//1/")), 1);
    assert_int_equal(count_rivals(seen, text_format(ON_VOLUME, "daily/1/below")), 1);
    assert_int_equal(count_rivals(seen, text_format(IN_BUCKET ",'cleanPolicy':'Delete'", "daily")), 100);
    assert_int_equal(count_rivals(seen, text_format(IN_BUCKET ",'backupMode':'log'", "log")), 0);
    assert_int_equal(count_rivals(seen, text_format(IN_BUCKET ",'backupMode':'log','logTruncateUntil':'1'", "log")),
                     200);
    see_backup(seen, backup_with(1, text_format(IN_BUCKET, "moved")), "db");
    assert_int_equal(count_rivals(seen, text_format(IN_BUCKET, "daily/1")), 0);
}

static Manifests read_manifests(const char *name, const char *text)
{
    Manifests manifests = {0};

    assert_true(manifests_read(text_split(scratch_file(name, "%s", text), '\n'), &manifests, NULL));
    return manifests;
}

#define CLUSTER(meta, size)                                                                      \
    "---\n{apiVersion: pingcap.com/v1alpha1, kind: TidbCluster, metadata: {name: db" meta "},\n" \
    " spec: {version: v8.5.1, pd: {replicas: 3, requests: {storage: " size "}}}}\n"

static void an_old_object_of_the_same_namespace_wins(void **state)
{
    Court court = {&(Invocation){0}, .assume_running = true,
                   .old =
                       read_manifests("old.yaml", CLUSTER(", namespace: a", "1Gi") CLUSTER(", namespace: b", "3Gi"))};
    Manifests manifests = read_manifests("new.yaml", CLUSTER(", namespace: a", "2Gi") CLUSTER(", namespace: b", "2Gi")
                                                         CLUSTER(", namespace: c", "2Gi") CLUSTER("", "2Gi"));
    Verdicts verdicts = {0};
    Buf shrunk = {0};

    assert_true(judge_manifests(&court, manifests, &verdicts, NULL));
    EACH (judged, verdicts)
        buf_add(&shrunk, text_contains(verdict_text(judged), "[volume-shrunk]") ? "y" : "n");
    assert_string_equal(buf_text(&shrunk), "nyny");
}

static const char *refused_path;
static int refused_with;

static void refuse_one(Outside *outside, HttpCall *call)
{
    call->status = text_contains(call->url, refused_path) ? refused_with : 404;
    call->reply = "";
}

static void no_verdict_rests_on_a_read_that_failed(void **state)
{
    static const struct {
        const char *path;
        int status;
        const char *error;
    } cases[] = {
        {"/storageclasses?", 403, ""},
        {"/storageclasses?", 408, "cannot list storageclasses: the API server answered 408"},
        {"/pods?", 500, "cannot list pods: the API server answered 500"},
        {"/configmaps/", 403, ""},
        {"/configmaps/", 503, "cannot read the ledger of db: the API server answered 503"},
    };
    Court court = {&(Invocation){.outside = &(Outside){.call_api = refuse_one}, .namespace = "a"}, .live = true};

    for (size_t i = 0; i < COUNT(cases); i++) {
        Error err = {0};

        refused_path = cases[i].path;
        refused_with = cases[i].status;
        bool judged = judge_manifests(&court, read_manifests("a.yaml", CLUSTER("", "2Gi")), &(Verdicts){0}, &err);
        assert_string_equal(judged ? "" : err.message, cases[i].error);
    }
}

static void an_item_of_a_json_list_has_its_line(void **state)
{
    const char *item = "{\"apiVersion\": \"v1\", \"kind\": \"A\",\n\"spec\": {}}";
    Manifests items =
        read_manifests("a.json", text_format("\n{\"kind\": \"List\", \"items\": [\n%s,\n%s]}", item, item));

    assert_int_equal(manifest_line(&items.items[0], "spec"), 4);
    assert_int_equal(manifest_line(&items.items[1], "none"), 5);
    assert_int_equal(manifest_line(&items.items[1], "spec"), 6);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(the_applier_is_who_owns_the_manifest),
        TEST(the_label_that_argo_adds_is_not_taken_for_removed),
        TEST(a_refused_dry_run_is_a_finding_at_the_users_level),
        TEST(only_fields_that_reach_a_pod_are_named),
        TEST(a_backup_is_compared_only_with_those_that_it_could_clash_with),
        TEST(an_old_object_of_the_same_namespace_wins),
        TEST(no_verdict_rests_on_a_read_that_failed),
        TEST(an_item_of_a_json_list_has_its_line),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
