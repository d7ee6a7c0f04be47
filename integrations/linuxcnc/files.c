#include "files.h"

#include <errno.h>
#include <fcntl.h>
#include <flank.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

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

typedef struct {
  char target[PATH_MAX], draft[PATH_MAX + sizeof ".new"];
} Names;

static FILE* open_draft(const char* path, Names* names) {
  /* A link is followed, not replaced. */
  if (!realpath(path, names->target)) snprintf(names->target, sizeof names->target, "%s", path);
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

bool can_write(const char* path) {
  Names names;
  FILE* file = open_draft(path, &names);
  return file && fclose(file) == 0 && unlink(names.draft) == 0;
}
