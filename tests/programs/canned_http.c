/* canned_http REPLY REQUEST [hang]: answers one connection on loopback with the bytes of the file
 * REPLY, and saves what it was asked in REQUEST. It prints its port first. With `hang` it then
 * keeps the connection open until the client closes it. */
#include <arpa/inet.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/sendfile.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    if (argc < 3 || bind(listener, &address, sizeof address) != 0 || listen(listener, 1) != 0 ||
        getsockname(listener, &address, &(socklen_t){sizeof address}) != 0)
        return 2;
    dprintf(STDOUT_FILENO, "canned_http: on port %d\n", ntohs(address.sin_port));

    int client = accept(listener, NULL, NULL);
    static char request[8192];
    for (size_t used = 0; !strstr(request, "\r\n\r\n"); used = strlen(request))
        if (read(client, request + used, sizeof request - 1 - used) <= 0)
            return 1;
    dprintf(open(argv[2], O_WRONLY | O_CREAT | O_TRUNC, 0600), "%s", request);
    for (int reply = open(argv[1], O_RDONLY); sendfile(client, reply, NULL, 1 << 20) > 0;)
        ;
    return argc > 3 && read(client, request, 1) > 0;
}
