#include "webhook/tls.h"

#include <string.h>

#include "base/log.h"

enum { CHAIN_LIMIT = 16 };

/* libmicrohttpd 0.9.75 polls a half-finished handshake without sleeping, so one must not last. */
enum { HANDSHAKE_SECONDS = 3 };

/* GnuTLS's callbacks take no argument of ours. No session is ever stored, so the store's pointer is free. */
static const TlsSettings *settings_of(gnutls_session_t session)
{
    return MHD_get_connection_info(gnutls_db_get_ptr(session), MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
}

static int on_finished(gnutls_session_t session, unsigned type, unsigned when, unsigned incoming,
                       const gnutls_datum_t *message)
{
    (void)type, (void)when, (void)message;
    if (incoming)
        MHD_set_connection_option(gnutls_db_get_ptr(session), MHD_CONNECTION_OPTION_TIMEOUT,
                                  settings_of(session)->idle_seconds);
    return 0;
}

void tls_on_connection(void *settings, struct MHD_Connection *connection, void **socket_context,
                       enum MHD_ConnectionNotificationCode event)
{
    if (event != MHD_CONNECTION_NOTIFY_STARTED)
        return;
    gnutls_session_t session = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_GNUTLS_SESSION)->tls_session;
    *socket_context = settings;
    gnutls_db_set_ptr(session, connection);
    gnutls_handshake_set_hook_function(session, GNUTLS_HANDSHAKE_FINISHED, GNUTLS_HOOK_POST, on_finished);
    MHD_set_connection_option(connection, MHD_CONNECTION_OPTION_TIMEOUT, (unsigned)HANDSHAKE_SECONDS);
}

static gnutls_datum_t datum(const char *pem)
{
    return (gnutls_datum_t){(unsigned char *)pem, (unsigned)strlen(pem)};
}

/* Returns one of GnuTLS's codes, and on failure leaves nothing to free. */
static int import_pair(KeyPair pair, gnutls_pcert_st *chain, unsigned *length, gnutls_privkey_t *key)
{
    const gnutls_datum_t certificates = datum(pair.certificate), secret = datum(pair.key);
    int code = gnutls_privkey_init(key);

    if (code < 0)
        return code;
    code = gnutls_privkey_import_x509_raw(*key, &secret, GNUTLS_X509_FMT_PEM, NULL, 0);
    if (code >= 0)
        code = gnutls_pcert_list_import_x509_raw(chain, length, &certificates, GNUTLS_X509_FMT_PEM, 0);
    if (code < 0)
        gnutls_privkey_deinit(*key);
    return code;
}

/* Each handshake gets a copy that GnuTLS frees, so none can outlive a rotation. Connections last, so this is rare. */
int tls_choose_certificate(gnutls_session_t session, const struct gnutls_cert_retr_st *info, gnutls_pcert_st **certs,
                           unsigned *pcert_length, gnutls_ocsp_data_st **ocsp, unsigned *ocsp_length,
                           gnutls_privkey_t *privkey, unsigned *flags)
{
    ARENA_SCOPE();
    unsigned length = CHAIN_LIMIT;
    gnutls_privkey_t key;
    KeyPair pair;

    (void)info;
    if (certs_current(settings_of(session)->certs, &pair) == 0)
        return -1;
    gnutls_pcert_st *chain = gnutls_malloc(CHAIN_LIMIT * sizeof *chain);
    int code = chain ? import_pair(pair, chain, &length, &key) : GNUTLS_E_MEMORY_ERROR;
    if (code < 0) {
        log_error("cannot serve the certificate: %s", gnutls_strerror(code));
        gnutls_free(chain);
        return -1;
    }
    *certs = chain;
    *pcert_length = length;
    *ocsp = NULL;
    *ocsp_length = 0;
    *privkey = key;
    *flags = GNUTLS_CERT_RETR_DEINIT_ALL;
    return 0;
}
