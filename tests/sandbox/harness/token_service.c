#include "tests/sandbox/harness/token_service.h"

#include <arpa/inet.h>
#include <microhttpd.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "base/encode.h"

enum { PORT = 9100 };

static struct MHD_Daemon *service;
static char *credentials;
static atomic_int grants;

typedef struct Upload {
    char text[8 * KIB];
    size_t size;
} Upload;

static const char *parameter(const char *form, const char *name)
{
    Texts parts = text_split(form, '&');

    EACH (part, parts) {
        char *value = text_copy(text_after(*part, text_format("%s=", name)));

        if (value && MHD_http_unescape(value))
            return value;
    }
    return "";
}

static Json claims_of(const char *token)
{
    Texts parts = text_split(token, '.');
    Buf payload = {0};
    Json claims = {0};

    if (parts.count != 3)
        return claims;
    char *text = text_format("%s%.*s", parts.items[1], (int)(-strlen(parts.items[1]) % 4), "===");
    for (char *at = text; (at = strpbrk(at, "-_"));)
        *at = *at == '-' ? '+' : '/';
    return base64_decode(text, &payload) && json_check(payload.data, payload.size, &claims, NULL) ? claims : (Json){0};
}

/* NULL, or the code of Amazon's error. */
static const char *refusal(const char *form)
{
    Json claims = claims_of(parameter(form, "WebIdentityToken"));
    const char *account = text_after(parameter(form, "RoleArn"), ROLE_PREFIX);

    if (!text_equal(parameter(form, "Action"), "AssumeRoleWithWebIdentity") ||
        !text_equal(parameter(form, "Version"), "2011-06-15") || text_empty(parameter(form, "RoleSessionName")))
        return "ValidationError";
    if (!text_contains(json_source(json_get(claims, "aud")), TOKEN_AUDIENCE))
        return "InvalidIdentityToken";
    return account && text_ends_with(json_text(json_get(claims, "sub")), text_format(":%s", account)) ? NULL
                                                                                                      : "AccessDenied";
}

static enum MHD_Result answer(void *unused, struct MHD_Connection *connection, const char *path, const char *method,
                              const char *version, const char *bytes, size_t *size, void **state)
{
    Upload *upload = *state;

    if (!upload) {
        *state = heap_alloc(sizeof *upload);
        return MHD_YES;
    }
    if (*size > 0) {
        size_t room = LEAST(*size, sizeof upload->text - 1 - upload->size);

        memcpy(upload->text + upload->size, bytes, room);
        upload->size += room;
        *size = 0;
        return MHD_YES;
    }
    ARENA_SCOPE();
    const char *code = refusal(upload->text);
    char *body =
        code ? text_format("<ErrorResponse><Error><Code>%s</Code></Error></ErrorResponse>", code) : credentials;
    struct MHD_Response *response = MHD_create_response_from_buffer(strlen(body), body, MHD_RESPMEM_MUST_COPY);
    grants += !code;
    enum MHD_Result result = MHD_queue_response(connection, code ? 403 : 200, response);
    MHD_destroy_response(response);
    return result;
}

static void forget(void *unused, struct MHD_Connection *connection, void **state, enum MHD_RequestTerminationCode why)
{
    free(*state);
}

void token_service_start(void)
{
    struct sockaddr_in address = {AF_INET, htons(PORT), {inet_addr(TOKEN_SERVICE_ADDRESS)}};
    Run issued =
        shell(NULL, "curl -sS --fail-with-body --max-time 60 --aws-sigv4 aws:amz:us-east-1:sts --user " MINIO_ACCESS_KEY
                    ":" MINIO_SECRET_KEY " --data 'Action=AssumeRole&Version=2011-06-15' " MINIO_ENDPOINT "/");

    assert_contains(issued.out, "<SessionToken>");
    credentials = heap_copy(issued.out);
    service = MHD_start_daemon(MHD_USE_INTERNAL_POLLING_THREAD, PORT, NULL, NULL, answer, NULL, MHD_OPTION_SOCK_ADDR,
                               &address, MHD_OPTION_NOTIFY_COMPLETED, forget, NULL, MHD_OPTION_END);
    assert_non_null(service);
}

void token_service_stop(void)
{
    if (service)
        MHD_stop_daemon(service);
    free(credentials);
}

int token_service_grants(void)
{
    return grants;
}
