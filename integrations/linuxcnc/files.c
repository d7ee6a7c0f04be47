#include "files.h"

#include <errno.h>
#include <fcntl.h>
#include <flank.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_LINKS = 40 };

void* read_whole(const char* path, size_t* size) {
  struct stat about;
  if (stat(path, &about) != 0) return NULL;
  if (!S_ISREG(about.st_mode) || about.st_size > FLANK_MAX_MODEL_BYTES) {
    errno = S_ISREG(about.st_mode) ? EFBIG : S_ISDIR(about.st_mode) ? EISDIR : EINVAL;
    return NULL;
  }
  FILE* file = fopen(path, "rbe");
  if (!file) return NULL;
  void* bytes = malloc(about.st_size + 1);
  if (bytes) *size = fread(bytes, 1, about.st_size, file);
  fclose(file);
  return bytes;
}

bool is_same_file(const char* path, const char* other) {
  struct stat one, two;
  return stat(path, &one) == 0 && stat(other, &two) == 0 && one.st_dev == two.st_dev &&
         one.st_ino == two.st_ino;
}

/* With its last slash. */
static size_t folder_length(const char* path) {
  const char* slash = strrchr(path, '/');
  return slash ? (size_t)(slash + 1 - path) : 0;
}

/* Follows links, even to a file that is yet to be written, so that they are not replaced. */
static bool resolve(const char* path, char target[static PATH_MAX]) {
  char link[PATH_MAX];
  size_t kept = 0;
  for (int hop = 0; hop < MAX_LINKS; ++hop) {
    if (kept + strlen(path) >= PATH_MAX) {
      errno = ENAMETOOLONG;
      return false;
    }
    strcpy(target + kept, path);
    const ssize_t length = readlink(target, link, sizeof link - 1);
    if (length < 0) return true;
    link[length] = '\0';
    path = link;
    kept = link[0] == '/' ? 0 : folder_length(target);
  }
  errno = ELOOP;
  return false;
}

typedef struct {
  char target[PATH_MAX], draft[PATH_MAX + sizeof ".new"];
} Names;

static FILE* open_draft(const char* path, Names* names) {
  if (!resolve(path, names->target)) return NULL;
  snprintf(names->draft, sizeof names->draft, "%s.new", names->target);
  unlink(names->draft); /* left by a kill */
  return fopen(names->draft, "wbxe");
}

static bool sync_folder_of(char* path) {
  const int folder = open(dirname(path), O_RDONLY | O_CLOEXEC);
  if (folder < 0) return false;
  const bool synced = fsync(folder) == 0;
  return close(folder) == 0 && synced;
}

bool write_whole(const char* path, const void* bytes, size_t size) {
  Names names;
  FILE* file = open_draft(path, &names);
  if (!file) return false;
  const bool written =
      fwrite(bytes, 1, size, file) == size && fflush(file) == 0 && fsync(fileno(file)) == 0;
  return fclose(file) == 0 && written && rename(names.draft, names.target) == 0 &&
         sync_folder_of(names.target);
}

int lock_beside(const char* path) {
  char target[PATH_MAX], name[PATH_MAX + sizeof "..lock"];
  if (!resolve(path, target)) return -1;
  const size_t folder = folder_length(target);
  snprintf(name, sizeof name, "%.*s.%s.lock", (int)folder, target, target + folder);
  /* Reading is enough to lock, so the file may be another user's. */
  const int lock = open(name, O_RDONLY | O_CREAT | O_CLOEXEC, 0666);
  if (lock < 0 || flock(lock, LOCK_EX | LOCK_NB) == 0) return lock;
  const int cause = errno;
  close(lock);
  errno = cause;
  return -1;
}

bool can_write(const char* path) {
  Names names;
  FILE* file = open_draft(path, &names);
  return file && fclose(file) == 0 && unlink(names.draft) == 0;
}
