#include "api/backup/credentials.h"

#include <ctype.h>

/* br reads a parameter's name in any case, and with _ for -. A flag's name ends in one of these too. */
static const char *const secret_names[] = {
    "sas-token", "access-key", "session-token", "account-key", "crypter.key", "encryption-key", "sig"};

/* A password may hold anything, so all up to the last @ counts. */
const char *url_without_login(const char *url)
{
    const char *at = url ? strrchr(url, '@') : NULL, *start = at ? strstr(url, "://") : NULL;

    if (!at)
        return url;
    return text_format("%.*shidden%s", start && start < at ? (int)(start - url) + 3 : 0, url, at);
}

static const char *plain_spelling(const char *text)
{
    char *plain = text_copy(text_or(text, ""));

    for (char *at = plain; *at; at++)
        *at = (char)(*at == '_' ? '-' : tolower((unsigned char)*at));
    return plain;
}

bool argument_holds_credential(const char *argument, const char *before)
{
    const char *word = plain_spelling(argument), *flag = plain_spelling(before), *url = strstr(word, "://");

    for (size_t i = 0; i < COUNT(secret_names); i++)
        if (text_contains(word, text_format("%s=", secret_names[i])) ||
            (text_after(flag, "--") && text_ends_with(flag, secret_names[i])))
            return true;
    return url && strchr(url, '@') && strchr(url + 1, ':') && strchr(url + 1, ':') < strrchr(url, '@');
}
