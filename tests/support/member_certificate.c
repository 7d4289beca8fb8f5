#include "tests/support/member_certificate.h"

#include <openssl/pem.h>
#include <openssl/x509v3.h>

static const char *take_text(BIO *memory)
{
    char *bytes;
    size_t size = (size_t)BIO_get_mem_data(memory, &bytes);
    const char *text = text_slice(bytes, size);

    BIO_free(memory);
    return text;
}

KeyPair member_certificate(const char *names)
{
    EVP_PKEY *key = EVP_EC_gen("P-256");
    X509 *certificate = X509_new();
    X509_EXTENSION *alternatives = X509V3_EXT_conf_nid(NULL, NULL, NID_subject_alt_name, names);
    BIO *public = BIO_new(BIO_s_mem()), *private = BIO_new(BIO_s_mem());

    X509_set_version(certificate, X509_VERSION_3);
    X509_NAME_add_entry_by_txt(X509_get_subject_name(certificate), "CN", MBSTRING_ASC, (const unsigned char *)"member",
                               -1, -1, 0);
    X509_set_issuer_name(certificate, X509_get_subject_name(certificate));
    ASN1_TIME_set_string_X509(X509_getm_notBefore(certificate), "20200101000000Z");
    ASN1_TIME_set_string_X509(X509_getm_notAfter(certificate), "21000101000000Z");
    X509_set_pubkey(certificate, key);
    X509_add_ext(certificate, alternatives, -1);
    X509_sign(certificate, key, EVP_sha256());
    PEM_write_bio_X509(public, certificate);
    PEM_write_bio_PrivateKey(private, key, NULL, NULL, 0, NULL, NULL);
    X509_EXTENSION_free(alternatives);
    X509_free(certificate);
    EVP_PKEY_free(key);
    return (KeyPair){take_text(public), take_text(private)};
}
