#define _GNU_SOURCE
#include "record.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23
#endif

enum { LINE = 64, LARGEST_PAGE = 64 << 10 };

typedef struct entry_header {
  uint32_t kind, bytes;
} entry_header;

/* The file, the function and the object follow, each with a NUL. */
typedef struct site_entry {
  uint32_t number;
  int32_t line;
  uint64_t address;
  int64_t object_bytes, object_changed; /* by which the reader knows an object that was rebuilt */
} site_entry;

static size_t round_up(size_t bytes, size_t unit) { return (bytes + unit - 1) / unit * unit; }

static int fail(const char *tool, const char *place, const char *remedy) {
  char message[PATH_MAX + 256];
  snprintf(message, sizeof message, "the tool %s cannot keep its records in %s: %s; %s", tool, place, strerror(errno), remedy);
  return pmr_set_error(PMR_ERR_SYSTEM, message);
}

/* A store to a page for which a full disk has no room would raise SIGBUS. Old kernels cannot tell. */
static int back(void *memory, size_t bytes) { return madvise(memory, bytes, MADV_POPULATE_WRITE) == 0 || errno == EINVAL; }

/* Takes the capacity from the end of a file, which a rank's programs and tools share. Closes the file. */
static record_header *map_end(int file, size_t capacity) {
  if (file < 0) return NULL;
  record_header *header = MAP_FAILED;
  struct stat status;
  struct rlimit limit;
  fcntl(file, F_SETLKW, &(struct flock){.l_type = F_WRLCK}); /* a file system without locks shares no file */
  if (fstat(file, &status) == 0 && getrlimit(RLIMIT_FSIZE, &limit) == 0) {
    off_t end = status.st_size + (off_t)capacity;
    errno = EFBIG; /* ftruncate would raise SIGXFSZ */
    if ((rlim_t)end <= limit.rlim_cur && ftruncate(file, end) == 0)
      header = mmap(NULL, capacity, PROT_READ | PROT_WRITE, MAP_SHARED, file, status.st_size);
  }
  if (header != MAP_FAILED && !back(header, LARGEST_PAGE)) {
    munmap(header, capacity);
    header = MAP_FAILED;
    errno = ENOSPC;
  }
  if (header != MAP_FAILED) header->capacity = capacity;
  int cause = errno;
  close(file);
  errno = cause;
  return header == MAP_FAILED ? NULL : header;
}

/* The offer is "DESCRIPTOR INODE PATH TOOL TOOL ". The path serves if a wrapper has closed the descriptor. */
static int map_for_launcher(record *record, const char *tool, size_t capacity, const char *offer) {
  int inherited = -1;
  unsigned long long inode = 0;
  char path[64] = "";
  struct stat status;
  sscanf(offer, "%d %llu %63s", &inherited, &inode, path);
  int kept = fstat(inherited, &status) == 0 && status.st_ino == inode;
  record->header = map_end(kept ? fcntl(inherited, F_DUPFD_CLOEXEC, 0) : open(path, O_RDWR | O_CLOEXEC), capacity);
  if (record->header) return PMR_SUCCESS;
  return fail(tool, "the launcher's memory", errno == EFBIG ? "raise ulimit -f" : "a wrapper must leave inherited descriptors open");
}

static int map_in_folder(record *record, const char *tool, size_t capacity, const char *host, int instance) {
  const char *folder = getenv("PMR_RECORDS");
  char whole[PATH_MAX];
  if (!folder || !*folder) folder = "pmr-records";
  if ((mkdir(folder, 0777) == 0 || errno == EEXIST) && realpath(folder, whole) &&
      asprintf(&record->path, "%s/.%s.%s.%d.%d", whole, tool, host, (int)getpid(), instance) >= 0) {
    record->header = map_end(open(record->path, O_RDWR | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0666), capacity);
    if (record->header) return PMR_SUCCESS;
    int cause = errno;
    unlink(record->path);
    errno = cause;
  }
  return fail(tool, folder, errno == EFBIG ? "raise ulimit -f" : "set PMR_RECORDS to a folder that you can write to");
}

static void add_command(record *record) {
  char words[4096];
  int file = open("/proc/self/cmdline", O_RDONLY | O_CLOEXEC);
  if (file < 0) return;
  ssize_t bytes = read(file, words, sizeof words);
  if (bytes > 0) record_add(record, RECORD_COMMAND, words, (size_t)bytes);
  close(file);
}

/* Of a few tries, the one that was least disturbed. */
static int64_t read_both_clocks(uint64_t *tick) {
  int64_t monotonic = 0;
  uint64_t shortest = UINT64_MAX;
  for (int tries = 0; tries < 4; tries++) {
    uint64_t before = record_now();
    int64_t reading = record_clock(CLOCK_MONOTONIC);
    uint64_t taken = record_now() - before;
    if (taken <= shortest) {
      shortest = taken;
      monotonic = reading;
      *tick = before + taken / 2;
    }
  }
  return monotonic;
}

int record_open(record *record, const char *tool, size_t capacity) {
#define NAME_CALL(name, parameters, arguments) #name "\0"
  static const char call_names[] = PMR_CALLS(NAME_CALL);
  static int instances;
  char host[sizeof record->header->host] = "", word[sizeof record->header->tool + 2];
  gethostname(host, sizeof host - 1);
  snprintf(word, sizeof word, " %s ", tool);
  capacity = round_up(capacity, LARGEST_PAGE);

  const char *offer = getenv("PMR_RECORDS_FD");
  int status = offer && strstr(offer, word) ? map_for_launcher(record, tool, capacity, offer)
                                            : map_in_folder(record, tool, capacity, host, instances);
  if (status != PMR_SUCCESS) return status;
  pthread_mutex_init(&record->lock, NULL);
  record->backed = LARGEST_PAGE;

  record_header *header = record->header;
  header->used = round_up(sizeof *header, LINE);
  header->instance = instances++;
  snprintf(header->tool, sizeof header->tool, "%s", tool);
  memcpy(header->host, host, sizeof host);
  header->first_monotonic = read_both_clocks(&header->first_tick);
  header->first_real = record_clock(CLOCK_REALTIME);
  add_command(record);
  record_add(record, RECORD_CALL_NAMES, call_names, sizeof call_names - 1);
  record_tick(record);
  __atomic_thread_fence(__ATOMIC_RELEASE);
  memcpy(header->magic, "pmr-rec1", sizeof header->magic);
  return PMR_SUCCESS;
}

/* A rank's child inherits the settings, but is a job of one rank. So each rank holds a lock on the folder for its life. */
static int is_guest_in(const char *folder, int ranks) {
  int held = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  struct flock others = {.l_type = F_WRLCK};
  int guest = ranks == 1 && fcntl(held, F_GETLK, &others) == 0 && others.l_type != F_UNLCK;
  if (!guest) fcntl(held, F_SETLK, &(struct flock){.l_type = F_RDLCK});
  return guest;
}

/* The record takes the place of the one that this rank left in an earlier run, but not of a running job's. */
static void name_after_rank(record *record) {
  const record_header *header = record->header;
  char name[PATH_MAX + 64], instance[16] = "";
  if (header->instance > 0) snprintf(instance, sizeof instance, "%d", header->instance + 1);
  int folder = (int)(strrchr(record->path, '/') - record->path);
  snprintf(name, sizeof name, "%.*s", folder, record->path);
  if (is_guest_in(name, header->ranks)) {
    unlink(record->path);
  } else {
    snprintf(name, sizeof name, "%.*s/%s%s.%d", folder, record->path, header->tool, instance, header->rank);
    rename(record->path, name);
  }
  free(record->path);
  record->path = NULL;
}

void record_identify(record *record) {
  int rank = pmr_tool_world_rank(), ranks = pmr_tool_world_size();
  pthread_mutex_lock(&record->lock);
  if (record->header->ranks == 0) {
    record->header->rank = rank;
    record->header->ranks = ranks > 0 ? ranks : -1;
    if (record->path) name_after_rank(record);
  }
  pthread_mutex_unlock(&record->lock);
  record_tick(record);
}

/* Needs the lock. The reader sees the entry once `used` has passed it. */
static void *append(record *record, uint32_t kind, const void *initial, size_t bytes) {
  record_header *header = record->header;
  char *base = (char *)header;
  size_t end = header->used + round_up(sizeof(entry_header) + bytes, LINE), backed = round_up(end, LARGEST_PAGE);
  if (bytes > UINT32_MAX || end > header->capacity) return NULL;
  if (backed > record->backed && !back(base + record->backed, backed - record->backed)) return NULL;
  record->backed = backed;
  entry_header *entry = (entry_header *)(base + header->used);
  *entry = (entry_header){kind, (uint32_t)bytes};
  if (initial) memcpy(entry + 1, initial, bytes);
  __atomic_store_n(&header->used, end, __ATOMIC_RELEASE);
  return entry + 1;
}

void *record_add(record *record, uint32_t kind, const void *initial, size_t bytes) {
  int callers_errno = errno;
  pthread_mutex_lock(&record->lock);
  void *entry = append(record, kind, initial, bytes);
  pthread_mutex_unlock(&record->lock);
  errno = callers_errno;
  return entry;
}

void record_add_site(record *record, const pmr_site *site) {
  int callers_errno = errno;
  site_entry fixed = {.number = site->number, .line = site->line, .address = site->address};
  struct stat object;
  if (site->object && stat(site->object, &object) == 0) {
    fixed.object_bytes = object.st_size;
    fixed.object_changed = (int64_t)object.st_mtim.tv_sec * 1000000000 + object.st_mtim.tv_nsec;
  }
  char *entry;
  int bytes = asprintf(&entry, "%*s%s%c%s%c%s", (int)sizeof fixed, "", site->file ? site->file : "", 0,
                       site->function ? site->function : "", 0, site->object ? site->object : "");
  if (bytes >= 0) {
    memcpy(entry, &fixed, sizeof fixed);
    record_add(record, RECORD_SITE, entry, (size_t)bytes + 1);
    free(entry);
  }
  __atomic_store_n(&record->has_site[site->number], 1, __ATOMIC_RELEASE);
  errno = callers_errno;
}

void record_tick(record *record) {
  record_header *header = record->header;
  uint64_t tick = 0;
  int64_t monotonic = read_both_clocks(&tick);
  if (tick <= header->first_tick) return;
  uint64_t length = (uint64_t)(((unsigned __int128)(monotonic - header->first_monotonic) << 32) / (tick - header->first_tick));
  __atomic_store_n(&header->tick_length, length, __ATOMIC_RELAXED);
  __atomic_store_n(&header->last_tick, tick, __ATOMIC_RELAXED);
}

void record_close(record *record) {
  record_tick(record);
  record->header->closed = 1;
  pthread_mutex_lock(&record->lock);
  if (record->path) unlink(record->path); /* the process never joined */
  pthread_mutex_unlock(&record->lock);
}

int record_refuse(record *record, int cause) {
  char message[128];
  snprintf(message, sizeof message, "%s; check ulimit -u and ulimit -v", strerror(cause));
  if (record) record_close(record);
  return pmr_set_error(PMR_ERR_SYSTEM, message);
}
