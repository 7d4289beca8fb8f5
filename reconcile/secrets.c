#include "reconcile/secrets.h"

#include <openssl/rand.h>

#include "base/encode.h"
#include "reconcile/render.h"

#define PASSWORD_KEY "root"
enum { PASSWORD_BYTES = 32, PASSWORD_DIGITS = 32, RESYNCS_BETWEEN_READS = 10 };

static const char *value_in(const Secret *secret, const char *key)
{
    Buf value = {0};

    return base64_decode(text_or(pairs_get(secret->data, key), ""), &value) ? text_or(buf_text(&value), NULL) : NULL;
}

static const char *reading_problem(ApiReply reply, const char *name)
{
    if (reply.outcome == API_NOT_FOUND)
        return text_format("the Secret %s does not exist. Create it", name);
    if (reply.outcome == API_FORBIDDEN)
        return text_format("it may not read the Secret %s. Bind the ClusterRole tidegate-secrets in this namespace",
                           name);
    return text_format("the API server did not give the Secret %s", name);
}

static void read_certificate(Outside *outside, Keyring *keyring, const TidbCluster *cluster)
{
    const char *name = client_secret_name(cluster);
    ApiReply reply = api_get(outside, &secret_kind, cluster->meta.namespace, name);
    const Secret *secret = reply.outcome == API_OK ? kind_decode(&secret_kind, reply.body) : &(Secret){0};
    HttpTls tls = {.ca = value_in(secret, "ca.crt"),
                   .certificate = value_in(secret, "tls.crt"),
                   .key = value_in(secret, "tls.key")};
    const char *problem = NULL;

    if (reply.outcome == API_UNKNOWN && keyring->tls.key)
        return;
    if (reply.outcome != API_OK)
        problem = reading_problem(reply, name);
    else if (!tls.ca || !tls.certificate || !tls.key)
        problem = text_format("the Secret %s needs the keys ca.crt, tls.crt and tls.key", name);
    arena_free(&keyring->arena);
    *keyring = (Keyring){.arena.chunk_size = KIB, .read_at = outside->now(outside)};
    ARENA_USE(&keyring->arena);
    keyring->problem = text_copy(problem);
    if (!problem)
        keyring->tls =
            (HttpTls){.ca = text_copy(tls.ca), .certificate = text_copy(tls.certificate), .key = text_copy(tls.key)};
}

static void read_password_facts(Outside *outside, const TidbCluster *cluster, SecretFacts *facts)
{
    const char *name = password_secret_name(cluster);
    ApiReply reply = api_get(outside, &secret_kind, cluster->meta.namespace, name);

    facts->password_absent = reply.outcome == API_NOT_FOUND;
    if (reply.outcome == API_FORBIDDEN)
        facts->password_problem = reading_problem(reply, name);
    if (reply.outcome != API_OK)
        return;
    const Secret *secret = kind_decode(&secret_kind, reply.body);
    facts->password_present = value_in(secret, PASSWORD_KEY) != NULL;
    facts->password_vouched = text_equal(pairs_get(secret->meta.annotations, ANNOTATION_PASSWORD_SET), "true");
    if (!facts->password_present)
        facts->password_problem = text_format("the Secret %s needs a password under the key " PASSWORD_KEY, name);
}

void secrets_read(Outside *outside, Keyring *keyring, Snapshot *snapshot)
{
    const TidbCluster *cluster = snapshot->cluster;
    const Settings *settings = snapshot->settings;
    Millis keep_for =
        keyring->doubted || keyring->problem ? settings->poll_period : RESYNCS_BETWEEN_READS * settings->resync_period;

    if (cluster->spec.tls) {
        if (!keyring->read_at || outside->now(outside) - keyring->read_at >= keep_for)
            read_certificate(outside, keyring, cluster);
        snapshot->inventory.secrets.tls_problem = text_copy(keyring->problem);
    }
    if (cluster->spec.component[TIDB].create_password && !snapshot->ledger.password_set)
        read_password_facts(outside, cluster, &snapshot->inventory.secrets);
}

void keyring_sign(const Keyring *keyring, HttpBatch *batch)
{
    EACH (call, batch->calls)
        if (!(*call)->tls.insecure)
            (*call)->tls = keyring->tls;
}

void keyring_review(Keyring *keyring, const HttpBatch *batch)
{
    EACH (call, batch->calls)
        keyring->doubted |= (*call)->status == 0;
}

ApiReply create_password_secret(Outside *outside, const char *namespace, const cJSON *body)
{
    unsigned char random[PASSWORD_BYTES];
    cJSON *secret = tree_copy(body);

    if (RAND_priv_bytes(random, sizeof random) != 1)
        return (ApiReply){API_UNKNOWN, .problem = "the system gave no random numbers"};
    tree_set(secret, "data",
             OBJ({PASSWORD_KEY, STR(base64_encode(sha256_hex(random, sizeof random), PASSWORD_DIGITS))}));
    return api_create(outside, &secret_kind, namespace, secret);
}
