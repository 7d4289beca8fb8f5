/* The levels of the rules, the Events of their findings, and the audit of stored objects. */
#include "base/log.h"
#include "base/metrics.h"
#include "tests/support/mock.h"
#include "tests/support/reviews.h"
#include "webhook/audit.h"

#define NOT_TOML "{'spec':{'tidb':{'config':'level = info'}}}"
#define MISSPELT "{'spec':{'tikv':{'replicaz':3}}}"
#define SCALE_IN "{'spec':{'tikv':{'replicas':4}}}"

static const WebhookOptions *policy(bool warn_only, const char *levels)
{
    WebhookOptions *options = NEW(WebhookOptions);

    options->policy = (Policy){warn_only, text_split(levels, ',')};
    return options;
}

static Outcome scaling_in(const WebhookOptions *options)
{
    return validated(options, upgrading_cluster(), merged(upgrading_cluster(), SCALE_IN));
}

static void a_refusal_can_be_lowered_or_switched_off(void **state)
{
    Outcome warned = scaling_in(policy(false, "scale-in-during-upgrade=warn"));
    Outcome off = scaling_in(policy(false, "scale-in-during-upgrade=warn,scale-in-during-upgrade=off"));

    assert_admitted(warned);
    assert_contains(warned.warnings, "This rule is set to warn, and refuses nothing. [scale-in-during-upgrade]");
    assert_admitted(off);
    assert_lacks(off.warnings, "[scale-in-during-upgrade]");
    assert_admitted(scaling_in(policy(true, "")));
    assert_refused(scaling_in(policy(true, "scale-in-during-upgrade=deny")), "[scale-in-during-upgrade]");
    assert_refused(scaling_in(policy(false, "config-not-toml=off")), "[scale-in-during-upgrade]");
}

static void a_raised_rule_refuses_only_what_is_new(void **state)
{
    const WebhookOptions *strict = policy(false, "unknown-field=deny");
    Json misspelt = merged(idle_cluster(), MISSPELT);

    assert_admitted(validated(NULL, idle_cluster(), misspelt));
    assert_refused(validated(strict, idle_cluster(), misspelt), "[unknown-field]");
    assert_admitted(validated(strict, misspelt, merged(misspelt, "{'spec':{'paused':true}}")));
    assert_admitted(validated(
        strict, idle_cluster(),
        merged(misspelt,
               "{'metadata':{'annotations':{'tidegate.io/allow':'unknown-field until 2999-01-01T00:00:00Z'}}}")));
}

static void a_level_that_means_nothing_is_an_error(void **state)
{
    assert_null(policy_level_problem("unknown-field=off"));
    assert_contains(policy_level_problem("unknown=off"), "\"unknown\" is not");
    assert_contains(policy_level_problem("unknown-field=error"), "ID=deny");
    assert_contains(policy_level_problem("unknown-field"), "ID=deny");
}

/* One replica, which sends its Events to `api`. */
static WebhookOptions *replica(Mock *api, const char *name)
{
    WebhookOptions *options = NEW(WebhookOptions);

    options->events = events_start(client_outside(mock_client(api, "token: t")), name);
    return options;
}

static Mock *api_server(void)
{
    Mock *api = mock_start();

    for (int i = 0; i < 10; i++)
        mock_reply(api, 201, "{}");
    return api;
}

static Json event_at(Mock *api, size_t index)
{
    return json_of(mock_request(api, index).body);
}

static const char *name_at(Mock *api, size_t index)
{
    return json_text(JSON_AT(event_at(api, index), "metadata", "name"));
}

static void a_refused_creation_leaves_one_event_however_often_it_is_tried(void **state)
{
    Mock *api = api_server();

    for (size_t replicas = 1; replicas <= 2; replicas++) {
        WebhookOptions *options = replica(api, text_format("tidegate-%zu", replicas));

        for (size_t try = 0; try < 3; try++) {
            Json fresh = merged(merged(idle_cluster(), NOT_TOML), "{'metadata':{'uid':'%zu-%zu'}}", replicas, try);

            assert_refused(validated(options, (Json){0}, fresh), "[config-not-toml]");
        }
        events_stop(options->events);
        assert_int_equal(mock_count(api), replicas);
    }
    assert_string_equal(name_at(api, 0), name_at(api, 1));
    assert_json(json_get(event_at(api, 0), "reason"), "'Refused'");
    assert_contains(json_text(json_get(event_at(api, 0), "note")),
                    "[config-not-toml] CREATE of TidbCluster db/orders by alice: spec.tidb.config: ");
    assert_null(JSON_AT(event_at(api, 0), "regarding", "uid").at);
}

static Json stored(const char *uid, const char *patch)
{
    return merged(merged(idle_cluster(), "%s", patch), "{'metadata':{'namespace':'db','uid':'%s'}}", uid);
}

#define assert_standing(count)      \
    assert_contains(metrics_text(), \
                    "audit_findings{rule=\"config-not-toml\",level=\"deny\",kind=\"TidbCluster\"} " #count "\n")

static void the_audit_tells_of_each_finding_once(void **state)
{
    Mock *api = api_server();
    WebhookOptions *options = replica(api, "tidegate");
    Cache *clusters = CACHE(&cluster_kind, stored("first", NOT_TOML));
    Audit *audit = audit_new(&(AuditOptions){options, {[ON_CLUSTER] = clusters}, MINUTE});

    audit_pass(audit, 0);
    assert_standing(1);
    assert_json(json_get(event_at(api, 0), "reason"), "'Audited'");
    assert_contains(json_text(json_get(event_at(api, 0), "note")), "[config-not-toml] spec.tidb.config: ");

    /* With a new sender, only the audit's own memory keeps a repeat back. */
    events_stop(options->events);
    options->events = replica(api, "tidegate")->events;
    cache_put(clusters, merged(stored("first", NOT_TOML), "{'status':null}"));
    audit_pass(audit, 1);
    cache_put(clusters, merged(stored("first", NOT_TOML), "{'spec':{'paused':true}}"));
    audit_pass(audit, 2);
    audit_pass(audit, DAY);
    assert_standing(1);

    cache_put(clusters, stored("second", NOT_TOML));
    audit_pass(audit, DAY + 1);
    assert_json(JSON_AT(event_at(api, 1), "regarding", "uid"), "'second'");
    cache_put(clusters, stored("second", "{}"));
    audit_pass(audit, DAY + 2);
    assert_standing(0);
    cache_put(clusters, stored("second", NOT_TOML));
    audit_pass(audit, DAY + 3);
    assert_standing(1);
    cache_remove(clusters, "db", "orders");
    audit_pass(audit, DAY + 4);
    assert_standing(0);

    cache_put(clusters, stored("third", "{'spec':{'pd':{'replicas':4}}}"));
    audit_pass(audit, DAY + 5);
    assert_contains(json_text(json_get(event_at(api, 2), "note")), "[pd-even]");

    audit_free(audit);
    events_stop(options->events);
    assert_int_equal(mock_count(api), 3);
}

static void the_audit_follows_the_policy_and_shares_the_writes_event(void **state)
{
    Mock *api = api_server();
    WebhookOptions *admits = replica(api, "one"), *audits = replica(api, "other");
    Json faulty = merged(stored("u", MISSPELT), NOT_TOML);
    Audit *audit = audit_new(&(AuditOptions){audits, {[ON_CLUSTER] = CACHE(&cluster_kind, faulty)}, MINUTE});

    admits->policy = audits->policy = policy(false, "config-not-toml=off,restarts-pods=off")->policy;
    assert_admitted(validated(admits, stored("u", NOT_TOML), faulty));
    events_stop(admits->events);
    audit_pass(audit, 0);
    audit_free(audit);
    events_stop(audits->events);
    assert_int_equal(mock_count(api), 2);
    assert_json(json_get(event_at(api, 0), "reason"), "'Warned'");
    assert_string_equal(name_at(api, 0), name_at(api, 1));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_refusal_can_be_lowered_or_switched_off),
        TEST(a_raised_rule_refuses_only_what_is_new),
        TEST(a_level_that_means_nothing_is_an_error),
        TEST(a_refused_creation_leaves_one_event_however_often_it_is_tried),
        TEST(the_audit_tells_of_each_finding_once),
        TEST(the_audit_follows_the_policy_and_shares_the_writes_event),
    };

    log_configure(LOG_LEVEL_OFF, LOG_FORMAT_TEXT);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
