#include "webhook/server/tls.h"

#include <string.h>

#include "base/file.h"
#include "base/log.h"
#include "certs/x509.h"

#define AUTHORITIES_LIMIT (256 * KIB)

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

static gnutls_datum_t datum(const char *pem)
{
    return (gnutls_datum_t){(unsigned char *)pem, (unsigned)strlen(pem)};
}

static void release_trust(void *trust)
{
    gnutls_x509_trust_list_deinit(trust, 1);
}

static void release_certificate(void *certificate)
{
    gnutls_x509_crt_deinit(certificate);
}

/* The list lives as long as the current arena. */
static bool read_authorities(const char *path, gnutls_x509_trust_list_t *trust, Error *err)
{
    Buf text = {0};

    if (!file_read(path, AUTHORITIES_LIMIT, &text, err))
        return false;
    if (gnutls_x509_trust_list_init(trust, 0) < 0)
        return failed(err, "out of memory");
    arena_defer(release_trust, *trust);

    const gnutls_datum_t pem = datum(buf_text(&text));
    return gnutls_x509_trust_list_add_trust_mem(*trust, &pem, NULL, GNUTLS_X509_FMT_PEM, 0, 0) > 0 ||
           failed(err, "%s holds no certificate in PEM", path);
}

bool tls_check_authorities(const char *path, Error *err)
{
    ARENA_SCOPE();
    gnutls_x509_trust_list_t trust;

    return read_authorities(path, &trust, err);
}

static bool client_is_trusted(gnutls_session_t session, gnutls_x509_trust_list_t trust)
{
    gnutls_typed_vdata_st purpose = {GNUTLS_DT_KEY_PURPOSE_OID, (unsigned char *)GNUTLS_KP_TLS_WWW_CLIENT, 0};
    gnutls_x509_crt_t chain[CHAIN_LIMIT];
    unsigned length = 0, faults = 0;
    const gnutls_datum_t *sent = gnutls_certificate_get_peers(session, &length);

    if (!sent || length == 0 || length > CHAIN_LIMIT)
        return false;
    for (unsigned i = 0; i < length; i++) {
        if (gnutls_x509_crt_init(&chain[i]) < 0)
            return false;
        arena_defer(release_certificate, chain[i]);
        if (gnutls_x509_crt_import(chain[i], &sent[i], GNUTLS_X509_FMT_DER) < 0)
            return false;
    }
    return gnutls_x509_trust_list_verify_crt2(trust, chain, length, &purpose, 1, 0, &faults, NULL) == 0 && faults == 0;
}

static int verify_client(gnutls_session_t session)
{
    ARENA_SCOPE();
    gnutls_x509_trust_list_t trust;
    unsigned length = 0;
    Error err;

    gnutls_certificate_get_peers(session, &length);
    if (!read_authorities(settings_of(session)->client_ca_file, &trust, &err))
        log_error("no caller is answered: --client-ca-file: %s", err.message);
    else if (length > CHAIN_LIMIT)
        log_info("turned a caller away: its chain is longer than the limit of %d certificates", CHAIN_LIMIT);
    else if (!client_is_trusted(session, trust))
        log_info("turned a caller away: it has no valid client certificate from a CA of --client-ca-file");
    else
        return 0;
    return GNUTLS_E_CERTIFICATE_ERROR;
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
    if (((const TlsSettings *)settings)->client_ca_file) {
        gnutls_certificate_server_set_request(session, GNUTLS_CERT_REQUIRE);
        gnutls_session_set_verify_function(session, verify_client);
    }
    MHD_set_connection_option(connection, MHD_CONNECTION_OPTION_TIMEOUT, (unsigned)HANDSHAKE_SECONDS);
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
