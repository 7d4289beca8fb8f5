#include "certs/certs.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "base/log.h"
#include "base/metrics.h"
#include "certs/x509.h"

struct Certs {
    pthread_mutex_t mutex;
    char *certificate, *key;
    _Atomic uint64_t generation;
};

static Metric expiry = {
    .name = "tidegate_certificate_expiry_timestamp_seconds",
    .help = "When the certificate that the webhook serves expires.",
    .type = METRIC_GAUGE,
};

Certs *certs_new(void)
{
    Certs *certs = heap_alloc(sizeof *certs);
    pthread_mutex_init(&certs->mutex, NULL);
    return certs;
}

void certs_free(Certs *certs)
{
    if (!certs)
        return;
    pthread_mutex_destroy(&certs->mutex);
    free(certs->certificate);
    free(certs->key);
    free(certs);
}

uint64_t certs_generation(Certs *certs)
{
    return certs->generation;
}

uint64_t certs_current(Certs *certs, KeyPair *out)
{
    LOCKED(&certs->mutex);
    if (certs->generation)
        *out = (KeyPair){text_copy(certs->certificate), text_copy(certs->key)};
    return certs->generation;
}

/* It is served all the same, since callers that need none of the rest would otherwise be shut out too. */
static void warn_if_cut(const char *chain)
{
    ARENA_SCOPE();
    size_t length = x509_split(chain).count;

    if (length > CHAIN_LIMIT)
        log_warn("certificate: the chain has %zu certificates, and only the first %d are served. A caller that needs a "
                 "later one will not trust the webhook",
                 length, CHAIN_LIMIT);
}

bool certs_set(Certs *certs, KeyPair pair, Error *err)
{
    Validity validity;
    if (!x509_check_pair(pair, &validity, err))
        return false;

    LOCKED(&certs->mutex);
    if (text_equal(pair.certificate, certs->certificate) && text_equal(pair.key, certs->key))
        return true;
    warn_if_cut(pair.certificate);
    free(certs->certificate);
    free(certs->key);
    certs->certificate = heap_copy(pair.certificate);
    certs->key = heap_copy(pair.key);
    certs->generation++;
    metric_set(&expiry, NULL, (double)validity.until / (double)SECOND);
    return true;
}
