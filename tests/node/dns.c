/* A records of Services, and of the Pods behind headless ones. Every other name does not exist. */
#include <ctype.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/node/network.h"
#include "tests/node/system.h"

enum { HEADER_SIZE = 12, PACKET_LIMIT = 512, ANSWER_SIZE = 16, TYPE_A = 1, NO_SUCH_NAME = 3 };

struct Dns {
    World *world;
    int socket;
    pthread_t thread;
    atomic_bool stopping;
};

/* [<host>.]<service>.<namespace>.svc.cluster.local */
static Texts resolve(World *world, const char *name)
{
    Texts labels = text_split(name, '.'), addresses = {0};

    if (!text_ends_with(name, ".svc." CLUSTER_DOMAIN) || labels.count < 5 || labels.count > 6)
        return addresses;

    const char *host = labels.count == 6 ? labels.items[0] : NULL;
    const Service *service =
        cache_get(world->caches[SERVICES], labels.items[labels.count - 4], labels.items[labels.count - 5]);
    if (!service)
        return addresses;

    const char *ip = json_text(json_get(service->spec, "clusterIP"));
    if (text_equal(ip, "None")) {
        Objects endpoints = service_endpoints(world, service);

        EACH (item, endpoints) {
            const PodObject *pod = *item;

            if (!host || (text_equal(pod->hostname, host) && text_equal(pod->subdomain, service->meta.name)))
                PUSH(addresses, pod->ip);
        }
    } else if (ip && !host) {
        PUSH(addresses, ip);
    }
    return addresses;
}

/* Turns the query into its reply, and returns the new size; 0 for a packet that is no query. */
static size_t answer(World *world, unsigned char *packet, size_t size)
{
    Buf name = {0};
    size_t at = HEADER_SIZE;

    for (; at < size && packet[at] && at + 1 + packet[at] < size; at += 1U + packet[at])
        buf_format(&name, "%s%.*s", name.size ? "." : "", packet[at], (const char *)packet + at + 1);
    if (at + 5 > size || packet[at])
        return 0;
    for (size_t i = 0; i < name.size; i++)
        name.data[i] = (char)tolower((unsigned char)name.data[i]);

    Texts addresses = resolve(world, buf_text(&name));
    bool wants_addresses = packet[at + 1] == 0 && packet[at + 2] == TYPE_A;
    packet[2] = 0x84 | (packet[2] & 1); /* an authoritative reply */
    packet[3] = 0x80 | (addresses.count ? 0 : NO_SUCH_NAME);
    memset(packet + 6, 0, 6);
    at += 5;
    for (size_t i = 0; wants_addresses && i < addresses.count && at + ANSWER_SIZE <= PACKET_LIMIT; i++) {
        /* The question's name, type A, class IN, a life of 0 s, and four bytes. */
        static const unsigned char record[] = {0xc0, HEADER_SIZE, 0, TYPE_A, 0, 1, 0, 0, 0, 0, 0, 4};
        struct in_addr address = socket_address(addresses.items[i], 0).sin_addr;

        memcpy(packet + at, record, sizeof record);
        memcpy(packet + at + sizeof record, &address, sizeof address);
        at += ANSWER_SIZE;
        packet[7]++;
    }
    return at;
}

static void *serve(void *context)
{
    Dns *dns = context;

    while (!dns->stopping) {
        ARENA_SCOPE();
        unsigned char packet[PACKET_LIMIT];
        struct sockaddr_in asker;
        socklen_t asker_size = sizeof asker;
        ssize_t got = recvfrom(dns->socket, packet, sizeof packet, 0, (struct sockaddr *)&asker, &asker_size);
        size_t size = got > 0 ? answer(dns->world, packet, (size_t)got) : 0;

        if (size)
            sendto(dns->socket, packet, size, 0, (struct sockaddr *)&asker, asker_size);
    }
    return NULL;
}

Dns *dns_start(World *world)
{
    Dns *dns = heap_alloc(sizeof *dns);

    dns->world = world;
    if ((dns->socket = bound_socket(SOCK_DGRAM, DNS_ADDRESS, 53)) < 0)
        give_up("listen on", DNS_ADDRESS);
    pthread_create(&dns->thread, NULL, serve, dns);
    return dns;
}

void dns_stop(Dns *dns)
{
    dns->stopping = true;
    shutdown(dns->socket, SHUT_RD);
    pthread_join(dns->thread, NULL);
    close(dns->socket);
    free(dns);
}
