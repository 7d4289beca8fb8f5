/*
 * Closing a socket with unread data resets it, and a client that is still sending then loses our reply. So after an
 * early refusal the socket is kept open for a moment, and what arrives is dropped unread.
 */
#pragma once

typedef struct Linger Linger;

Linger *linger_start(void);
void linger_over(Linger *linger, int socket); /* duplicates it, and never blocks */
void linger_stop(Linger *linger);
