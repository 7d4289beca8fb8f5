#include "base/http/refused_addresses.h"

#include <netinet/in.h>
#include <string.h>

#include "base/macros.h"

#define LINK_LOCAL "the endpoint has a link-local address"
#define METADATA "the endpoint has the address of a cloud's metadata service"

typedef struct Prefix {
    uint8_t bytes[16];
    size_t bits;
} Prefix;

typedef struct Range {
    Prefix prefix;
    const char *why;
} Range;

static const Range refused_ipv4[] = {
    {{{169, 254}, 16}, LINK_LOCAL}, {{{100, 100, 100, 200}, 32}, METADATA}, /* Alibaba Cloud */
};

static const Range refused_ipv6[] = {
    {{{0xfe, 0x80}, 10}, LINK_LOCAL},
    {{{0xfd, 0x00, 0x0e, 0xc2}, 32}, METADATA}, /* AWS */
    {{{0xfd, 0x20, 0x00, 0xce}, 64}, METADATA}, /* Google Cloud */
};

/* An IPv4 address follows each of these inside an IPv6 one. */
static const Prefix ipv4_carriers[] = {
    {{[10] = 0xff, 0xff}, 96},      /* mapped */
    {{[8] = 0xff, 0xff}, 96},       /* translated */
    {{0}, 96},                      /* compatible */
    {{0x00, 0x64, 0xff, 0x9b}, 96}, /* NAT64 */
    {{0x20, 0x02}, 16},             /* 6to4 */
};

static bool starts_with(const uint8_t *address, const Prefix *prefix)
{
    size_t whole = prefix->bits / 8, rest = prefix->bits % 8;

    return memcmp(address, prefix->bytes, whole) == 0 &&
           (rest == 0 || (address[whole] ^ prefix->bytes[whole]) >> (8 - rest) == 0);
}

static const char *refusal(const uint8_t *address, const Range *ranges, size_t count)
{
    for (const Range *range = ranges; range < ranges + count; range++)
        if (starts_with(address, &range->prefix))
            return range->why;
    return NULL;
}

const char *address_refusal(const struct sockaddr *address)
{
    if (address->sa_family == AF_INET)
        return refusal((const uint8_t *)&((const struct sockaddr_in *)address)->sin_addr, refused_ipv4,
                       COUNT(refused_ipv4));
    if (address->sa_family != AF_INET6)
        return "the endpoint has no IP address";
    const uint8_t *bytes = ((const struct sockaddr_in6 *)address)->sin6_addr.s6_addr;
    for (const Prefix *carrier = ipv4_carriers; carrier < ipv4_carriers + COUNT(ipv4_carriers); carrier++)
        if (starts_with(bytes, carrier))
            return refusal(bytes + carrier->bits / 8, refused_ipv4, COUNT(refused_ipv4));
    return refusal(bytes, refused_ipv6, COUNT(refused_ipv6));
}
