#include "base/encode.h"

#include <curl/curl.h>
#include <openssl/evp.h>
#include <openssl/sha.h>
#include <string.h>

char *base64_encode(const void *bytes, size_t size)
{
    char *text = arena_alloc((size + 2) / 3 * 4 + 1);

    EVP_EncodeBlock((unsigned char *)text, bytes, (int)size);
    return text;
}

bool base64_decode(const char *text, Buf *out)
{
    size_t size = strlen(text);
    unsigned char *bytes = arena_alloc(size + 1);
    EVP_ENCODE_CTX *context = EVP_ENCODE_CTX_new();
    int first = 0, rest = 0;

    EVP_DecodeInit(context);
    /* OpenSSL takes '-' for the end of a PEM block, and would drop what follows. */
    bool decoded = !strchr(text, '-') &&
                   EVP_DecodeUpdate(context, bytes, &first, (const unsigned char *)text, (int)size) >= 0 &&
                   EVP_DecodeFinal(context, bytes + first, &rest) > 0;
    EVP_ENCODE_CTX_free(context);
    if (decoded)
        buf_add_bytes(out, bytes, (size_t)first + (size_t)rest);
    return decoded;
}

static EVP_MD *sha256;

static void fetch_sha256(void)
{
    sha256 = EVP_MD_fetch(NULL, "SHA256", NULL);
}

char *sha256_hex(const void *bytes, size_t size)
{
    /* Looking the algorithm up costs more than hashing a small object. */
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    static const char digits[] = "0123456789abcdef";
    unsigned char sum[SHA256_DIGEST_LENGTH] = {0};
    char *hex = arena_alloc(2 * sizeof sum + 1);

    pthread_once(&once, fetch_sha256);
    EVP_Digest(bytes, size, sum, NULL, sha256, NULL);
    for (size_t i = 0; i < sizeof sum; i++) {
        hex[2 * i] = digits[sum[i] >> 4];
        hex[2 * i + 1] = digits[sum[i] & 15];
    }
    return hex;
}

char *digest(const char *text)
{
    char *hex = sha256_hex(text, strlen(text));

    hex[16] = '\0';
    return hex;
}

uint64_t text_hash(const char *text)
{
    uint64_t hash = 14695981039346656037ULL;

    for (const char *at = text_or(text, ""); *at; at++)
        hash = (hash ^ (unsigned char)*at) * 1099511628211ULL;
    return hash ^ hash >> 32;
}

char *url_escape(const char *text)
{
    char *escaped = curl_easy_escape(NULL, text_or(text, ""), 0);
    char *copy = text_copy(escaped);

    curl_free(escaped);
    return copy;
}

char *shell_quote(const char *text)
{
    Buf word = {0};

    buf_add(&word, "'");
    for (const char *at = text_or(text, ""); *at; at++)
        buf_add_bytes(&word, *at == '\'' ? "'\\''" : at, *at == '\'' ? 4 : 1);
    buf_add(&word, "'");
    return word.data;
}
