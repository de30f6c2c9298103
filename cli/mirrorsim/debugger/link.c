#include "cli/mirrorsim/debugger/link.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>

union socket_parcel {
  struct cmsghdr header;
  char room[CMSG_SPACE(sizeof(int))];
};

bool link_open(int ends[2]) {
  return socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends) == 0;
}

bool link_send(int link, struct packet_parts parts, const char *text) {
  struct iovec pieces[] = {{parts.header, parts.header_size},
                           {(char *)text, text ? strnlen(text, LINK_TEXT_BYTES - 1) : 0}};
  struct msghdr message = {.msg_iov = pieces, .msg_iovlen = COUNT_OF(pieces)};
  union socket_parcel parcel = {.room = {0}};
  if (parts.socket >= 0) {
    parcel.header = (struct cmsghdr){
        .cmsg_len = CMSG_LEN(sizeof(int)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(CMSG_DATA(&parcel.header), &parts.socket, sizeof(int));
    message.msg_control = &parcel;
    message.msg_controllen = sizeof parcel;
  }
  ssize_t size;
  do
    size = sendmsg(link, &message, MSG_NOSIGNAL);
  while (size < 0 && errno == EINTR);
  return size > 0;
}

bool link_receive(int link, struct packet_parts *parts, char text[LINK_TEXT_BYTES]) {
  struct iovec pieces[] = {{parts->header, parts->header_size}, {text, LINK_TEXT_BYTES - 1}};
  union socket_parcel parcel;
  struct msghdr message = {.msg_iov = pieces,
                           .msg_iovlen = COUNT_OF(pieces),
                           .msg_control = &parcel,
                           .msg_controllen = sizeof parcel};
  ssize_t size;
  do
    size = recvmsg(link, &message, 0);
  while (size < 0 && errno == EINTR);
  if (size < (ssize_t)parts->header_size)
    return false;
  text[(size_t)size - parts->header_size] = '\0';
  parts->socket = -1;
  if (message.msg_controllen > 0)
    memcpy(&parts->socket, CMSG_DATA(&parcel.header), sizeof(int));
  return true;
}

bool link_is_readable(int link) {
  return poll(&(struct pollfd){link, POLLIN, 0}, 1, 0) > 0;
}
