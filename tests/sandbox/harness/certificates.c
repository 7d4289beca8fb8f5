#include "tests/sandbox/harness/certificates.h"

#include "api/component.h"
#include "tests/sandbox/harness/harness.h"

static Validity today(void)
{
    return (Validity){clock_wall() - DAY, clock_wall() + DAY};
}

KeyPair new_authority(void)
{
    return x509_make_authority(today());
}

static cJSON *secret(const char *cluster, const char *role, KeyPair trusted, KeyPair issuer, const char *names)
{
    KeyPair pair = x509_make_serving(issuer, text_split(names, ' '), today());

    return OBJ({"apiVersion", STR("v1")}, {"kind", STR("Secret")},
               {"metadata", OBJ({"name", STRF("%s-%s-secret", cluster, role)})},
               {"stringData", OBJ({"ca.crt", STR(trusted.certificate)}, {"tls.crt", STR(pair.certificate)},
                                  {"tls.key", STR(pair.key)})});
}

void apply_client_secret(const char *namespace, const char *cluster, KeyPair trusted, KeyPair issuer)
{
    apply(namespace, tree_print(secret(cluster, "cluster-client", trusted, issuer, "client")));
}

void apply_server_secrets(const char *namespace, const char *cluster, KeyPair authority)
{
    cJSON *items = ARR(secret(cluster, "tidb-server", authority, authority, "localhost"),
                       secret(cluster, "tidb-client", authority, authority, "client"));

    EACH_COMPONENT (id) {
        const char *set = text_format("%s-%s", cluster, components[id].name);

        tree_append(items, secret(cluster, text_format("%s-cluster", components[id].name), authority, authority,
                                  text_format("%s.%s *.%s-peer.%s", set, namespace, set, namespace)));
    }
    apply(namespace, tree_print(OBJ({"apiVersion", STR("v1")}, {"kind", STR("List")}, {"items", items})));
}
