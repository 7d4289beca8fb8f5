/* The one model of TiDB behind every stand-in server, and the ports through which it answers. For the main thread. */
#pragma once

#include "base/http/http.h"
#include "base/json/tree.h"
#include "tests/node/images.h"
#include "tests/node/spoil.h"

typedef struct Database Database;

Database *database_new(void);
void database_free(Database *database);

/* Every disk at or under the folder loses its data. */
void database_wipe(Database *database, const char *folder);

/* Every disk at or under `from` gets a copy at its place under `to`. */
void database_copy(Database *database, const char *from, const char *to);

cJSON *database_truth(Database *database);

typedef struct Server Server;

typedef struct ServerStart {
    const Image *image;
    const char *version, *ip;
    const char *data_folder; /* on the host; NULL for a server that keeps nothing */
    Json message;            /* from the stand-in program */
} ServerStart;

Server *server_start(Database *database, ServerStart start);

HttpTls server_tls(const Server *server); /* zero if it serves plain HTTP */

typedef struct ServerFaults {
    Spoiling replies;
    bool cut_off;
} ServerFaults;

/* Opens its ports and writes its files as the model says. Returns {"code", "reason"} once it has exited, else NULL. */
cJSON *server_sync(Server *server, ServerFaults faults);

const char *server_pd_recover(Server *server, uint64_t cluster_id, uint64_t alloc_id); /* NULL, or its error */

void server_drain(Server *server); /* SIGTERM has come */

/* Its process is gone. The ports stay as they are until server_free(), as those of a lost machine seem to. */
void server_end(Server *server, bool cleanly);
void server_free(Server *server);
