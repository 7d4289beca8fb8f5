/* Refusals that rest on what only the live cluster knows, through kubectl: PD's settings, the claims, the class. */
#include "tests/sandbox/harness/certificates.h"
#include "tests/sandbox/scenario/scenario.h"

/* The caches may lag, so a refusal is awaited with dry runs. */
static const char *answer_to(const char *spec)
{
    return kubectl("-n %s patch tc db --dry-run=server --type=merge -p '%s'", here,
                   json_source(json_literal("{'spec': %s}", spec)))
        .err;
}

static void set_in_pd(const char *settings)
{
    HttpCall call = {.method = "POST",
                     .url = text_format("http://db-pd.%s:2379/pd/api/v1/config/replicate", here),
                     .body = json_source(json_literal("%s", settings))};

    WAIT_UNTIL((http_do(&call), http_ok(&call)));
}

static void a_scale_in_is_judged_by_pds_own_settings(void)
{
    const char *smaller = "{'tikv': {'replicas': 1}}",
               *as_pd_says = "2 copies of the data (max-replicas, as PD has it now)";

    start_cluster(1, 2, 0, "{'pd': {'config': {'replication': {'max-replicas': 1}}}}");
    AWAIT(text_empty(answer_to(smaller)));

    set_in_pd("{'max-replicas': 2}");
    AWAIT(text_contains(answer_to(smaller), as_pd_says));
    AWAIT(
        text_contains(kubectl("-n %s scale statefulset db-tikv --replicas=1 --dry-run=server", here).err, as_pd_says));
    Run check = shell(manifest_with(smaller), BUILD_DIR "/tidegate check --live - -n %s --kubeconfig=%s", here,
                      sandbox_path("kubeconfig"));
    assert_int_equal(check.status, 1);
    assert_contains(check.out, as_pd_says);

    inject("silence", "db-pd-0");
    AWAIT(text_contains(answer_to(smaller), "Warning: spec.tikv.replicas: the scale-in from 2 to 1 is not verified"));
    release("silence", "db-pd-0");
}

static void tiflash_is_judged_by_the_placement_rules_over_tls(void)
{
    KeyPair authority = new_authority();

    create_cluster(
        here,
        "{'tlsCluster': {'enabled': true}, 'pd': {'replicas': 1}, 'tikv': {'replicas': 1}, 'tidb': {'replicas': 0},"
        " 'tiflash': {'replicas': 1, 'storageClaims': [{'resources': {'requests': {'storage': '1Gi'}}}]}}");
    apply_server_secrets(here, "db", authority);
    apply_client_secret(here, "db", authority, authority);
    AWAIT(text_contains(answer_to("{'tiflash': {'replicas': 0}}"), "placement rules want 1 TiFlash"));
}

static void the_class_and_the_claims_have_a_say(void)
{
    const char *driver = json_text(json_get(get_object(NULL, "storageclasses", "standard"), "provisioner"));

    apply(NULL, json_source(json_literal("{'apiVersion': 'storage.k8s.io/v1', 'kind': 'StorageClass',"
                                         " 'metadata': {'name': '%s'}, 'provisioner': '%s'}",
                                         here, driver)));
    start_cluster(1, 1, 0, text_format("{'tikv': {'storageClassName': '%s', 'dataSubDir': 'data'}}", here));
    AWAIT(text_contains(answer_to("{'tikv': {'requests': {'storage': '200Gi'}}}"), "[volume-cannot-grow]"));

    const char *same = manifest_with("{}"),
               *other = manifest_with("{'version': 'v7.5.1', 'tikv': {'dataSubDir': null}}");
    AWAIT(text_contains(json_source(get_claim("tikv-db-tikv-0")), "born-with"));
    kube("delete tc db");
    AWAIT(text_empty(pod_lives(here)));
    Run refused = try_apply(here, other);
    assert_contains(refused.err, "cannot start on v7.5.1, as PD has run v8.5.1");
    assert_contains(refused.err, "the existing claim tikv-db-tikv-0 holds data written with \"data\"");
    apply(here, same);
}

int main(int argc, char **argv)
{
    const Scenario scenarios[] = {
        SCENARIO(a_scale_in_is_judged_by_pds_own_settings),
        SCENARIO(tiflash_is_judged_by_the_placement_rules_over_tls),
        SCENARIO(the_class_and_the_claims_have_a_say),
    };

    (void)argc;
    return play_scenarios(argv, "--database-timeout=2s", scenarios, COUNT(scenarios));
}
