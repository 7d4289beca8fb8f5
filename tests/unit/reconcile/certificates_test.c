/* What is found in the Secrets before a cluster is stopped to gain TLS. */
#include "reconcile/observe/certificates.h"

#include "base/encode.h"
#include "tests/support/member_certificate.h"
#include "tests/support/test.h"

#define SERVICES "DNS:db-pd,DNS:db-pd.shop,DNS:db-pd-peer.shop.svc"
#define NAMES SERVICES ",DNS:*.db-pd-peer.shop,DNS:*.db-pd-peer.shop.svc,DNS:*.db-tikv-peer.shop.svc"

typedef struct Secrets {
    Outside outside;
    Millis now;
    KeyPair all, of_tikv; /* each is its own authority */
    const char *tikv_trusts;
    int status_of_tikv;
} Secrets;

static cJSON *encoded(const char *text)
{
    return STR(base64_encode(text, strlen(text)));
}

static void answer(Outside *outside, HttpCall *call)
{
    const Secrets *secrets = (Secrets *)outside;
    bool of_tikv = text_ends_with(call->url, "/db-tikv-cluster-secret");
    KeyPair pair = of_tikv && secrets->of_tikv.key ? secrets->of_tikv : secrets->all;

    call->status = of_tikv && secrets->status_of_tikv ? secrets->status_of_tikv : 200;
    call->reply = tree_print(
        OBJ({"data", OBJ({"ca.crt", encoded(text_or(of_tikv ? secrets->tikv_trusts : NULL, secrets->all.certificate))},
                         {"tls.crt", encoded(pair.certificate)}, {"tls.key", encoded(pair.key)})}));
    call->reply_size = strlen(call->reply);
}

static Millis now(Outside *outside)
{
    return ((Secrets *)outside)->now;
}

static const char *problem_of(Secrets secrets)
{
    Snapshot s = {
        .cluster = kind_decode(
            &cluster_kind, json_literal("{'metadata':{'name':'db','namespace':'shop'},'spec':{'pd':{},'tikv':{}}}"))};

    s.ledger.component[PD].replicas = s.ledger.component[TIKV].replicas = 3;
    secrets.outside = (Outside){now, answer};
    secrets.now = secrets.now ? secrets.now : 21000 * DAY;
    check_certificates(&secrets.outside, &s);
    return s.inventory.secrets.certificates_checked ? text_or(s.inventory.secrets.certificate_problem, "")
                                                    : "unchecked";
}

static void each_fault_is_named(void **state)
{
    KeyPair good = member_certificate(NAMES), other = member_certificate(NAMES);

    assert_string_equal(problem_of((Secrets){.all = good}), "");
    assert_string_equal(problem_of((Secrets){.all = good, .status_of_tikv = 503}), "unchecked");
    assert_contains(problem_of((Secrets){.all = good, .status_of_tikv = 404}), "db-tikv-cluster-secret does not exist");
    assert_contains(problem_of((Secrets){.all = good, .of_tikv = {good.certificate, other.key}}),
                    "in the Secret db-tikv-cluster-secret");
    assert_contains(problem_of((Secrets){.all = good, .of_tikv = other}),
                    "db-tikv-cluster-secret does not pass as a server's");
    assert_contains(problem_of((Secrets){.all = good, .tikv_trusts = other.certificate}),
                    "with the ca.crt of db-tikv-cluster-secret");
    assert_contains(problem_of((Secrets){.all = member_certificate("DNS:db-pd,DNS:db-pd.shop")}),
                    "lacks the name db-pd-peer.shop.svc");
    assert_contains(problem_of((Secrets){.all = good, .now = 50000 * DAY}), "expired");
    assert_contains(problem_of((Secrets){.all = member_certificate(SERVICES ",DNS:*.db-pd-peer.shop")}),
                    "lacks the name db-pd-0.db-pd-peer.shop.svc");
}

int main(void)
{
    const struct CMUnitTest tests[] = {TEST(each_fault_is_named)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
