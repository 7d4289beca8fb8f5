/* Maintenance windows, canary periods, waves, TLS and zone labels, with `plan` beforehand and `status` meanwhile. */
#include "api/component.h"
#include "api/pace.h"
#include "tests/sandbox/scenario/scenario.h"
#include "tests/support/member_certificate.h"

#define UPGRADE "{'version': 'v8.5.2'}"

static void close_window(void)
{
    static const char *const days[] = {"Thu", "Fri", "Sat", "Sun", "Mon", "Tue", "Wed"};

    annotate_cluster(ANNOTATION_WINDOW,
                     text_format("%s 02:00-06:00 Europe/Berlin", days[(clock_wall() / DAY + 3) % 7]));
}

static void a_window_holds_a_rollout_and_nothing_else(void)
{
    start_cluster(1, 3, 2, NULL);
    close_window();
    assert_contains(command_says("plan", UPGRADE), "wait: the maintenance window is closed until");
    assert_contains(try_edit(UPGRADE).err, "once the maintenance window opens at");
    AWAIT(has_reason("Progressing", "OutsideWindow"));
    assert_contains(command_says("status", NULL), "02:00 Europe/Berlin");

    edit("{'tidb': {'replicas': 3}}");
    AWAIT(is_ready(get_pod("db-tidb-2")));
    const char *drained = uid_of(get_pod("db-tikv-0"));
    AWAIT(
        kubectl_with("{\"apiVersion\": \"policy/v1\", \"kind\": \"Eviction\", \"metadata\": {\"name\": \"db-tikv-0\"}}",
                     "create --raw /api/v1/namespaces/%s/pods/db-tikv-0/eviction -f -", here)
            .status == 0);
    AWAIT(was_replaced("db-tikv-0", drained));
    assert_string_equal(image_of("db-tikv-0"), "pingcap/tikv:v8.5.1");
    assert_string_equal(stopped_pods(), "");

    inject("hold", "db-tidb-2");
    annotate_cluster(ANNOTATION_WINDOW, "Mon-Sun 00:00-24:00");
    AWAIT(says("Progressing", "db-tidb-2 has not started"));
    close_window();
    release("hold", "db-tidb-2");
    AWAIT(has_reason("Blocked", "DDLPausedOutsideWindow") && has_reason("DDLPaused", "OutsideWindow"));
    assert_string_equal(image_of("db-tidb-1"), "pingcap/tidb:v8.5.1");
    annotate_cluster(ANNOTATION_WINDOW, NULL);
    await_rolled_out();
}

static void a_canary_that_crashes_stops_the_rollout(void)
{
    start_cluster(1, 3, 2, NULL);
    annotate_cluster(ANNOTATION_CANARY_PERIOD, "2s");
    assert_contains(command_says("plan", UPGRADE), "watch db-tikv-2 for 2s, and stop if it fails");
    edit(UPGRADE);
    await_rolled_out();
    assert_true(event_says("the canary db-tikv-2 has served for 2s") && event_says("the canary db-tidb-1 has served"));

    const char *next = uid_of(get_pod("db-tikv-1"));
    annotate_cluster(ANNOTATION_CANARY_PERIOD, "1h");
    edit("{'tikv': {'annotations': {'a': 'b'}}}");
    AWAIT(has_reason("Progressing", "CanaryPeriod"));
    node_crash(here, "db-tikv-2");
    AWAIT(has_reason("Blocked", "CanaryFailed"));
    assert_contains(command_says("status", NULL), "its canary db-tikv-2");
    edit("{'tikv': {'annotations': null}}");
    await_rolled_out();
    assert_string_equal(uid_of(get_pod("db-tikv-1")), next);
}

static void stores_of_one_zone_restart_together(void)
{
    start_cluster(1, 6, 0, "{'pd': {'config': {'replication': {'location-labels': ['zone', 'host']}}}}");
    annotate_cluster(ANNOTATION_MAX_UNAVAILABLE, "5");
    assert_contains(command_says("plan", UPGRADE), "go on in waves");
    edit(UPGRADE);
    await_rolled_out();
    assert_int_equal(most_stopped_at_once("tikv"), 2);
    assert_true(once_said("Progressing", "2 stores restart together"));
    assert_string_equal(stopped_with_leaders(), "");
}

static void without_zones_stores_go_one_at_a_time(void)
{
    start_cluster(1, 6, 0, NULL);
    annotate_cluster(ANNOTATION_MAX_UNAVAILABLE, "2");
    ask_for_restart("tikv");
    await_rolled_out();
    assert_int_equal(most_stopped_at_once("tikv"), 1);
    assert_true(once_said("Progressing", "stores restart one at a time, since PD has no location-labels"));
}

static bool is_labelled(const char *pod)
{
    Json node = get_object(NULL, "nodes", text_or(json_text(JSON_AT(get_pod(pod), "spec", "nodeName")), "none"));
    const char *zone = json_text(JSON_AT(node, "metadata", "labels", "topology.kubernetes.io/zone"));

    JSON_EACH (server, json_get(node_truth(), "labelled"))
        if (text_after(json_text(server.key), text_format("%s.", pod)) && text_contains(json_text(server.key), here))
            return zone && json_is(json_get(server.value, "zone"), zone);
    return false;
}

static void tidb_and_tiproxy_get_their_nodes_zone(void)
{
    start_cluster(1, 1, 2,
                  "{'pd': {'config': {'replication': {'location-labels': ['topology.kubernetes.io/zone']}}},"
                  " 'tiproxy': {'replicas': 1, 'version': 'v1.3.0'}}");
    AWAIT(is_labelled("db-tidb-0") && is_labelled("db-tidb-1") && is_labelled("db-tiproxy-0"));
    const char *lives = pod_lives(here);

    node_crash(here, "db-tidb-1");
    AWAIT(!text_equal(pod_lives(here), lives) && is_labelled("db-tidb-1"));
}

static void supply_certificates(void)
{
    Texts names = text_split(text_format("DNS:db-pd,DNS:db-pd-peer.%s.svc", here), ',');

    EACH_COMPONENT (id)
        PUSH(names, text_format("DNS:db-%1$s.%2$s,DNS:*.db-%1$s-peer.%2$s,DNS:*.db-%1$s-peer.%2$s.svc",
                                components[id].name, here));
    KeyPair pair = member_certificate(texts_join(names, ","));
    for (ComponentId id = 0; id <= COMPONENT_COUNT; id++)
        apply(here,
              tree_print(
                  OBJ({"apiVersion", STR("v1")}, {"kind", STR("Secret")},
                      {"metadata", OBJ({"name", id < COMPONENT_COUNT ? STRF("db-%s-cluster-secret", components[id].name)
                                                                     : STR("db-cluster-client-secret")})},
                      {"stringData", OBJ({"ca.crt", STR(pair.certificate)}, {"tls.crt", STR(pair.certificate)},
                                         {"tls.key", STR(pair.key)})})));
}

#define TLS(on) "{'tlsCluster': {'enabled': " #on "}}"

static void tls_is_turned_on_and_off(void)
{
    start_cluster(3, 1, 1,
                  "{'ticdc': {'replicas': 1}, 'tiproxy': {'replicas': 1, 'version': 'v1.3.0'},"
                  " 'tiflash': {'replicas': 1, 'storageClaims': [{'resources': {'requests': {'storage': '10Gi'}}}]}}");
    const char *lives = pod_lives(here), *member = id_of(member_on("db-pd-1"));

    assert_contains(command_says("plan", TLS(true)), "start them again with TLS on: the database is down for about");
    assert_contains(try_edit(TLS(true)).err, "[tls-switched]");
    annotate_cluster("tidegate.io/allow", "tls-switched until 2100-01-01T00:00:00Z");
    edit(TLS(true));
    AWAIT(says("Blocked", "the Secret db-cluster-client-secret does not exist"));
    assert_contains(command_says("status", NULL), "db-cluster-client-secret does not exist");
    assert_string_equal(pod_lives(here), lives);

    annotate_cluster("tidegate.io/allow", NULL);
    supply_certificates();
    await_rolled_out();
    assert_contains(json_source(json_get(cluster_status(here, "pd"), "members")), "https://");
    assert_true(event_says("TLS is on. Every member serves again"));

    AWAIT(text_contains(
        kubectl("-n %s patch tc db --dry-run=server --type=merge -p '{\"spec\": {\"tlsCluster\": null}}'", here).err,
        "[tls-switched]"));
    annotate_cluster("tidegate.io/allow", "tls-switched until 2100-01-01T00:00:00Z");
    edit(TLS(false));
    await_rolled_out();
    assert_lacks(sandbox_get("http://db-pd.%s:2379/pd/api/v1/members", here).reply, "https://");
    assert_string_equal(id_of(member_on("db-pd-1")), member);
}

int main(int argc, char **argv)
{
    const Scenario scenarios[] = {
        SCENARIO(tls_is_turned_on_and_off),
        SCENARIO(a_window_holds_a_rollout_and_nothing_else),
        SCENARIO(a_canary_that_crashes_stops_the_rollout),
        SCENARIO(stores_of_one_zone_restart_together),
        SCENARIO(without_zones_stores_go_one_at_a_time),
        SCENARIO(tidb_and_tiproxy_get_their_nodes_zone),
    };

    (void)argc;
    return play_scenarios(argv, NULL, scenarios, COUNT(scenarios));
}
