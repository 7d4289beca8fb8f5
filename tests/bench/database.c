/* Every name is 127.0.0.1, and the Host header says which specimen's model answers, and under which name. */
#include <stdlib.h>

#include "tests/bench/bench.h"
#include "tests/node/serving.h"
#include "tests/node/system.h"

#define NAME_PREFIX "shop"

enum { CLUSTERS_IN_A_NAMESPACE = 10, DNS_HEADER = 12, DNS_PACKET = 512, TYPE_A = 1 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* guards the models */
static Specimen **specimens;
static size_t specimen_count;
static Millis started_at;

const char *fleet_name(size_t cluster)
{
    return text_format(NAME_PREFIX "%zu", cluster);
}

const char *fleet_namespace(size_t cluster)
{
    return text_format("team-%zu", cluster / CLUSTERS_IN_A_NAMESPACE);
}

static Response answer(void *context, const Request *request)
{
    const char *host = MHD_lookup_connection_value(request->connection, MHD_HEADER_KIND, MHD_HTTP_HEADER_HOST);
    size_t cluster = strtoul(text_or(text_after(host, NAME_PREFIX), "0"), NULL, 10);
    World *world = &specimens[cluster % specimen_count]->world;
    Pairs outward = {0}, inward = {0};

    (void)context;
    PUSH(outward, (Pair){SIM_CLUSTER, fleet_name(cluster)});
    PUSH(outward, (Pair){"-peer." SIM_NAMESPACE, text_format("-peer.%s", fleet_namespace(cluster))});
    EACH (pair, outward)
        PUSH(inward, (Pair){pair->value, pair->key});
    LOCKED(&lock);
    model_advance(world->model, world->now + clock_steady() - started_at);
    Process *process = model_find(world->model, renamed(host, inward, 0));
    if (!process)
        abandon("tidegate calls %s, which no cluster has", host);
    ModelReply reply = model_http(world->model, process, request->method, request->target, request->body);
    return (Response){reply.status, reply.content_type, renamed(text_or(reply.body, ""), outward, 0)};
}

static void *resolve_names(void *unused)
{
    /* The question's name, type A, class IN, a life of 0 s, and the address. */
    static const unsigned char record[] = {0xc0, DNS_HEADER, 0, TYPE_A, 0, 1, 0, 0, 0, 0, 0, 4, 127, 0, 0, 1};
    int descriptor = bound_socket(SOCK_DGRAM, "127.0.0.1", 53);
    unsigned char packet[DNS_PACKET + sizeof record];
    struct sockaddr_in asker;
    socklen_t size = sizeof asker;

    for (ssize_t got; (got = recvfrom(descriptor, packet, DNS_PACKET, 0, (void *)&asker, &size)) > DNS_HEADER;) {
        bool wants_address = packet[got - 3] == TYPE_A;

        packet[2] |= 0x84; /* an authoritative reply */
        packet[3] = 0x80;
        packet[7] = wants_address;
        memcpy(packet + got, record, sizeof record);
        sendto(descriptor, packet, (size_t)got + (wants_address ? sizeof record : 0), 0, (void *)&asker, size);
    }
    return unused;
}

void database_start(Specimen **all, size_t count)
{
    static Listener listeners[TIDB + 1];

    specimens = all;
    specimen_count = count;
    started_at = clock_steady();
    thread_spawn("dns", resolve_names, NULL);
    for (ComponentId id = PD; id <= TIDB; id++) {
        listeners[id].handle = answer;
        listener_open(&listeners[id], "127.0.0.1", components[id].status_port, MHD_USE_EPOLL_INTERNAL_THREAD);
    }
}
