/* Whole files, for use outside the real-time thread. On failure errno says why. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* The caller frees the bytes, which have room for a NUL after them. NULL on failure. */
void* read_whole(const char* path, size_t* size);

bool is_same_file(const char* path, const char* other);

/* Replaces the file so that a kill or a power cut leaves either the old one or the new. */
bool write_whole(const char* path, const void* bytes, size_t size);

/* Takes the lock that all writers of a state file share: flock on .NAME.lock beside it. Closing the
 * descriptor gives it up. That file is never removed, or two writers could each lock their own.
 * -1 on failure, with EWOULDBLOCK if the lock is held. */
int lock_beside(const char* path);

/* Tries the first step of write_whole, and leaves the file as it is. */
bool can_write(const char* path);
