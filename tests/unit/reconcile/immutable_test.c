/* What can be settled only when a cluster is born: its fixed settings, whom it joins, and root's password. */
#include <string.h>

#include "reconcile/observe/secrets.h"
#include "reconcile/plan.h"
#include "reconcile/safety/founding.h"
#include "tests/support/specs.h"

#define JOINS "'cluster': {'name': 'first'}"
#define PASSWORD "{'tidb': {'initializer': {'createPassword': true}}}"

static const Settings settings = DEFAULT_SETTINGS;

/* Plans with a stored ledger, unless its format is 0, and with a silent database. */
static Plan *plan_for(const char *changes, Ledger ledger, SecretFacts secrets)
{
    Inventory inventory = {.cluster = cluster_with(plain_spec(changes)), .secrets = secrets};

    if (ledger.format)
        inventory.ledger =
            kind_decode(&config_map_kind, tree_json(render_ledger(inventory.cluster, ledger_write(&ledger))));
    Snapshot *s = snapshot_of(&inventory, &settings);
    snapshot_add_database(s, &(Database){0}, &(History){0}, DAY);
    return plan_cluster(s);
}

static const char *said(const Plan *plan, const char *reason)
{
    Texts messages = {0};

    EACH (step, plan->steps)
        if (text_equal(step->reason, reason))
            PUSH(messages, step->message);
    return texts_join(messages, "; ");
}

/* The ledger of a cluster that has an ID, and an entry for PD if its spec has one. */
static Ledger created_as(const char *changes)
{
    Ledger ledger = plan_for(changes, (Ledger){0}, (SecretFacts){0})->ledger;

    ledger.cluster_id = 7;
    return plan_for(changes, ledger, (SecretFacts){0})->ledger;
}

static void settings_are_fixed_at_creation(void **state)
{
    static const struct {
        const char *original, *asked, *fixed;
    } cases[] = {
        {"{" JOINS "}", "{" JOINS ", 'tlsCluster': {'enabled': true}}", "spec.tlsCluster.enabled"},
        {"{" JOINS ", 'tlsCluster': {'enabled': true}}", "{" JOINS "}", "spec.tlsCluster.enabled"},
        {"{}", "{'acrossK8s': true}", "spec.acrossK8s"},
        {"{}", "{" JOINS "}", "spec.cluster.name"},
        {"{}", "{'pdAddresses': ['http://a']}", "spec.pdAddresses"},
        {"{" JOINS "}", "{'cluster': {'name': 'first', 'namespace': 'other'}}", "spec.cluster.namespace"},
        {"{" JOINS ", 'pd': null}", "{}", "spec.cluster.name"},
        {"{" JOINS "}", "{'cluster': {'name': 'first', 'namespace': 'shop'}}", NULL},
        {"{" JOINS "}", "{}", NULL},
        {"{'pdAddresses': ['http://a'], 'pd': null}", "{'pdAddresses': ['http://b'], 'pd': null}", NULL},
    };

    (void)state;
    for (size_t i = 0; i < COUNT(cases); i++) {
        Ledger original = created_as(cases[i].original);
        const Plan *plan = plan_for(cases[i].asked, original, (SecretFacts){0});

        if (!cases[i].fixed) {
            assert_string_equal(said(plan, "FixedAtBirth"), "");
            continue;
        }
        assert_contains(said(plan, "FixedAtBirth"), cases[i].fixed);
        assert_json(json_get(json_of(ledger_write(&plan->ledger)), "birth"),
                    json_source(json_get(json_of(ledger_write(&original)), "birth")));
    }
}

static void a_ledger_from_before_enable_pvc_replace_holds_its_request(void **state)
{
#define REPLACING(class) "{'enablePVCReplace': true, 'pd': {'storageClassName': '" class "'}}"
    Ledger ledger = created_as(REPLACING("a"));

    assert_null(ledger.component[PD].volumes_held);
    ledger.follows_volumes = false;
    ledger = plan_for(REPLACING("a"), ledger, (SecretFacts){0})->ledger;
    assert_non_null(plan_for(REPLACING("a"), ledger, (SecretFacts){0})->ledger.component[PD].volumes_held);
    assert_null(plan_for(REPLACING("b"), ledger, (SecretFacts){0})->ledger.component[PD].volumes_held);
}

static void a_cluster_that_joins_never_founds(void **state)
{
    (void)state;
    assert_true(may_found(snapshot_of(&(Inventory){.cluster = cluster_with(plain_spec(NULL))}, &settings)));
    assert_false(may_found(snapshot_of(&(Inventory){.cluster = cluster_with(plain_spec("{" JOINS "}"))}, &settings)));
    assert_string_equal(said(plan_for("{" JOINS "}", (Ledger){0}, (SecretFacts){0}), "Creating"), "");
    assert_string_equal(said(plan_for("{'pdAddresses': ['no URL']}", (Ledger){0}, (SecretFacts){0}), "Creating"), "");
}

static void a_password_is_set_in_time_or_refused(void **state)
{
    const SecretFacts absent = {.password_absent = true}, present = {.password_present = true},
                      vouched = {.password_present = true, .password_vouched = true};
    Ledger early = created_as(NULL), late = early;

    (void)state;
    late.component[TIDB] = late.component[PD];
    assert_contains(said(plan_for(PASSWORD, early, absent), "Creating"), "the Secret db-init");
    assert_false(plan_for(PASSWORD, early, absent)->ledger.password_set);
    assert_true(plan_for(PASSWORD, early, present)->ledger.password_set);

    assert_lacks(said(plan_for(PASSWORD, late, absent), "Creating"), "Secret");
    assert_contains(said(plan_for(PASSWORD, late, absent), "NoRootPassword"), "root may be open");
    assert_contains(said(plan_for(PASSWORD, late, present), "NoRootPassword"), "root may be open");
    assert_true(plan_for(PASSWORD, late, vouched)->ledger.password_set);

    /* Removing TiDB and adding it again does not create the database again. */
    Ledger removed = plan_for("{'tidb': null}", late, absent)->ledger;
    assert_false(removed.component[TIDB].present);
    assert_contains(said(plan_for(PASSWORD, removed, absent), "NoRootPassword"), "root may be open");
}

typedef struct Vault {
    Outside outside;
    Millis now;
    int status, reads;
    const char *key; /* in base64 */
} Vault;

static Millis vault_now(Outside *outside)
{
    return ((Vault *)outside)->now;
}

static void vault_answer(Outside *outside, HttpCall *call)
{
    Vault *vault = (Vault *)outside;

    assert_contains(call->url, "/namespaces/shop/secrets/db-cluster-client-secret");
    vault->reads++;
    call->status = vault->status;
    call->reply =
        tree_print(OBJ({"data", OBJ({"ca.crt", STR("YQ==")}, {"tls.crt", STR("Yg==")}, {"tls.key", STR(vault->key)})}));
    call->reply_size = strlen(call->reply);
}

static const char *problem_after(Vault *vault, Keyring *keyring, Millis pause)
{
    Snapshot *s =
        snapshot_of(&(Inventory){.cluster = cluster_with(plain_spec("{'tlsCluster': {'enabled': true}}"))}, &settings);

    vault->now += pause;
    secrets_read(&vault->outside, keyring, s);
    return text_or(s->inventory.secrets.tls_problem, "");
}

static void the_client_certificate_is_kept_and_read_again(void **state)
{
    Vault vault = {{vault_now, vault_answer}, DAY, 403};
    Keyring keyring = {0};
    HttpBatch unanswered = {0};

    (void)state;
    assert_contains(problem_after(&vault, &keyring, 0), "Bind the ClusterRole tidegate-secrets");
    vault.status = 200;
    assert_contains(problem_after(&vault, &keyring, SECOND), "needs the keys");
    vault.key = "b2xk";
    assert_string_equal(problem_after(&vault, &keyring, SECOND), "");
    vault.key = "bmV3";
    problem_after(&vault, &keyring, MINUTE);
    assert_int_equal(vault.reads, 3);
    assert_string_equal(keyring.tls.key, "old");

    PUSH(unanswered.calls, NEW(HttpCall));
    keyring_review(&keyring, &unanswered);
    problem_after(&vault, &keyring, SECOND);
    assert_string_equal(keyring.tls.key, "new");

    /* An API server in trouble takes nothing away, but a deleted Secret does. */
    vault.status = 503;
    assert_string_equal(problem_after(&vault, &keyring, DAY), "");
    vault.status = 404;
    assert_contains(problem_after(&vault, &keyring, SECOND), "does not exist");
    assert_null(keyring.tls.key);
    arena_free(&keyring.arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(settings_are_fixed_at_creation),
        TEST(a_ledger_from_before_enable_pvc_replace_holds_its_request),
        TEST(a_cluster_that_joins_never_founds),
        TEST(a_password_is_set_in_time_or_refused),
        TEST(the_client_certificate_is_kept_and_read_again),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
