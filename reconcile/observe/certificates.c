#include "reconcile/observe/certificates.h"

#include "api/pod/layout.h"
#include "api/tls_switch.h"
#include "certs/x509.h"
#include "tidb/secret_replies.h"
#include "tidb/servers.h"

typedef struct Bundle {
    const char *secret;
    HttpTls files;
} Bundle;

typedef struct Inspection {
    Outside *outside;
    const TidbCluster *cluster; /* with TLS */
    Millis now;
    bool unanswered;
    Bundle client, pd;
} Inspection;

static ApiReply get_secret(Inspection *in, const char *name)
{
    ApiReply reply = api_get(in->outside, &secret_kind, in->cluster->meta.namespace, name);

    in->unanswered |= reply.outcome == API_UNKNOWN;
    return reply;
}

static const char *read_bundle(Inspection *in, const char *secret, Bundle *out)
{
    const char *problem = client_certificate_from(get_secret(in, secret), secret, &out->files);
    Validity validity;
    Error err;

    out->secret = secret;
    if (!problem && !x509_check_pair((KeyPair){out->files.certificate, out->files.key}, &validity, &err))
        return text_format("in the Secret %s, %s", secret, err.message);
    return problem;
}

static const char *distrust(const Inspection *in, const Bundle *shown, const Bundle *judge, bool of_client)
{
    Error err;

    if (x509_trusted(shown->files.certificate, judge->files.ca, of_client, in->now, &err))
        return NULL;
    return text_format("the certificate in the Secret %s does not pass as a %s's with the ca.crt of %s: %s",
                       shown->secret, of_client ? "client" : "server", judge->secret, err.message);
}

/* Those by which the other servers and tidegate reach a member. TiKV runs without being asked by tidegate. */
static const char *missing_name(const Inspection *in, ComponentId id, const Bundle *own, int64_t replicas)
{
    Texts names = {0};

    if (id == PD) {
        PUSH(names, set_name(in->cluster, PD));
        PUSH(names, text_format("%s.%s", set_name(in->cluster, PD), in->cluster->meta.namespace));
        PUSH(names, peer_domain(in->cluster, PD)); /* a PD admits a peer only from an address that its names lead to */
    }
    for (int ordinal = 0; ordinal < replicas; ordinal++) {
        const char *pod = pod_name(in->cluster, id, ordinal);

        if (components[id].holds_data)
            PUSH(names, text_format("%s.%s", pod, peer_domain(in->cluster, id)));
        if (id != TIKV)
            PUSH(names, address_host(server_origin(in->cluster, id, pod)));
    }
    EACH (name, names)
        if (!x509_covers(own->files.certificate, *name))
            return text_format("the certificate in the Secret %s lacks the name %s", own->secret, *name);
    return NULL;
}

static const char *own_problem(Inspection *in, ComponentId id, const char *secret, int64_t replicas)
{
    Bundle own;
    const char *problem = read_bundle(in, secret, &own);

    if (problem)
        return problem;
    in->pd = id == PD ? own : in->pd;
    const char *found[] = {distrust(in, &own, &in->client, false), distrust(in, &in->client, &own, true),
                           distrust(in, &own, &in->pd, true), distrust(in, &in->pd, &own, false),
                           missing_name(in, id, &own, replicas)};
    for (size_t i = 0; i < COUNT(found); i++)
        problem = text_or(problem, found[i]);
    return problem;
}

/* Nobody checks TiProxy's certificate, so its Secret only has to be there, as do those for SQL clients. */
static const char *component_problem(Inspection *in, ComponentId id, int64_t replicas)
{
    SecretMounts mounts = secret_mounts(in->cluster, id);
    const char *problem = NULL;

    EACH (mount, mounts) {
        if (id != TIPROXY && text_equal(mount->directory, certificate_directory(id))) {
            problem = own_problem(in, id, mount->secret, replicas);
        } else {
            ApiReply reply = get_secret(in, mount->secret);

            problem = reply.outcome == API_OK ? NULL : secret_reading_problem(reply, mount->secret);
        }
        if (problem)
            break;
    }
    return problem;
}

void check_certificates(Outside *outside, Snapshot *snapshot)
{
    Inspection in = {outside, with_tls(snapshot->cluster, true), .now = outside->now(outside)};
    const char *problem = read_bundle(&in, client_secret_name(in.cluster), &in.client);

    EACH_COMPONENT (id)
        if (!problem && (id == PD || snapshot->ledger.component[id].replicas > 0))
            problem = component_problem(&in, id, snapshot->ledger.component[id].replicas);
    snapshot->inventory.secrets.certificates_checked = !in.unanswered;
    snapshot->inventory.secrets.certificate_problem = in.unanswered ? NULL : problem;
}
