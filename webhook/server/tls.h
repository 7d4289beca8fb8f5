/* Serving whichever certificate is current at each handshake. libmicrohttpd does its TLS with GnuTLS. */
#pragma once

#include <gnutls/abstract.h>
#include <microhttpd.h>

#include "certs/certs.h"

#define TLS_PRIORITIES "NORMAL:-VERS-ALL:+VERS-TLS1.3:+VERS-TLS1.2"

typedef struct TlsSettings {
    Certs *certs;
    unsigned idle_seconds;      /* of a connection, once its handshake is over */
    const char *client_ca_file; /* may be NULL. Read at each handshake, so that its CAs can change */
} TlsSettings;

bool tls_check_authorities(const char *path, Error *err);

/* For MHD_OPTION_NOTIFY_CONNECTION, whose argument is the TlsSettings. */
void tls_on_connection(void *settings, struct MHD_Connection *connection, void **socket_context,
                       enum MHD_ConnectionNotificationCode event);

/* For MHD_OPTION_HTTPS_CERT_CALLBACK2. */
gnutls_certificate_retrieve_function3 tls_choose_certificate;
