#include "kube/syntax.h"

#include <arpa/inet.h>
#include <ctype.h>

#define LOWER_CASE "abcdefghijklmnopqrstuvwxyz0123456789-"
#define ANY_CASE LOWER_CASE "ABCDEFGHIJKLMNOPQRSTUVWXYZ_."

enum { LABEL_LIMIT = 63, SUBDOMAIN_LIMIT = 253, TAG_LIMIT = 128 };

/* It starts and ends with a letter or a digit. */
static bool is_word(const char *text, size_t size, const char *characters)
{
    return size > 0 && strspn(text, characters) >= size && isalnum((unsigned char)text[0]) &&
           isalnum((unsigned char)text[size - 1]);
}

bool is_dns_label(const char *text)
{
    return text && strlen(text) <= LABEL_LIMIT && is_word(text, strlen(text), LOWER_CASE);
}

bool is_service_name(const char *text)
{
    return is_dns_label(text) && isalpha((unsigned char)*text);
}

bool is_dns_subdomain(const char *text)
{
    if (!text || strlen(text) > SUBDOMAIN_LIMIT)
        return false;
    for (size_t size; is_word(text, size = strcspn(text, "."), LOWER_CASE); text += size + 1)
        if (!text[size])
            return true;
    return false;
}

bool is_label_value(const char *text)
{
    return text && (!*text || (strlen(text) <= LABEL_LIMIT && is_word(text, strlen(text), ANY_CASE)));
}

bool is_label_key(const char *text)
{
    const char *slash = text ? strchr(text, '/') : NULL, *name = slash ? slash + 1 : text;

    return !text_empty(name) && is_label_value(name) &&
           (!slash || is_dns_subdomain(text_slice(text, (size_t)(slash - text))));
}

bool is_variable_name(const char *text)
{
    return !text_empty(text) && !text[strspn(text, ANY_CASE)] && !isdigit((unsigned char)*text);
}

bool is_image_tag(const char *text)
{
    size_t size = text ? strspn(text, ANY_CASE) : 0;

    return size > 0 && size <= TAG_LIMIT && !strchr(".-", *text) && (!text[size] || text[size] == '@');
}

bool is_ip_address(const char *text)
{
    struct in6_addr address;

    return text && inet_pton(strchr(text, ':') ? AF_INET6 : AF_INET, text, &address) == 1;
}

bool is_cidr(const char *text)
{
    const char *slash = text ? strchr(text, '/') : NULL;
    uint64_t bits;

    return slash && is_ip_address(text_slice(text, (size_t)(slash - text))) &&
           text_to_uint(slash + 1, strchr(text, ':') ? 128 : 32, &bits);
}

bool stays_inside(const char *path)
{
    return *path != '/' && !texts_have(text_split(path, '/'), "..");
}
