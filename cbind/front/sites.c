/* The table of call sites. */
#include "sites.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "code.h"
#include "locks.h"

/* At most half are taken, so every search ends. */
enum { SLOTS = 2 * PMR_MAX_SITES };

/* No return address has this bit. */
#define NAMED ((uintptr_t)1 << 63)

place sites_unknown = {.site.size = sizeof(pmr_site)};
const pmr_site *(*sites_finder)(void);

static place *slots[SLOTS];
static uint32_t last_number;

static bool is_full(void) { return __atomic_load_n(&last_number, __ATOMIC_RELAXED) == PMR_MAX_SITES - 1; }

static bool same_line(const pmr_site *one, const pmr_site *other) {
  return one->line == other->line && strcmp(one->file, other->file) == 0 && strcmp(one->function, other->function) == 0;
}

/* Gives the entry, or NULL and the slot in which it belongs. */
static inline place *search(uintptr_t key, const pmr_site *line, size_t *slot) {
  for (*slot = (key * 0x9e3779b97f4a7c15u >> 32) % SLOTS;; *slot = (*slot + 1) % SLOTS) {
    place *entry = __atomic_load_n(&slots[*slot], __ATOMIC_ACQUIRE);
    if (!entry || (entry->key == key && (!line || same_line(line, &entry->site)))) return entry;
  }
}

static size_t text_bytes(const char *text) { return text ? strlen(text) + 1 : 0; }

static void move_text(const char **text, char **room) {
  size_t bytes = text_bytes(*text);
  if (bytes) *text = memcpy(*room, *text, bytes);
  *room += bytes;
}

static place *copy_of(const place *draft) {
  place *copy = malloc(sizeof *copy + text_bytes(draft->site.file) + text_bytes(draft->site.function) + text_bytes(draft->site.object));
  if (!copy) return NULL;
  *copy = *draft;
  copy->site.size = sizeof(pmr_site);
  char *room = (char *)(copy + 1);
  move_text(&copy->site.file, &room);
  move_text(&copy->site.function, &room);
  move_text(&copy->site.object, &room);
  return copy;
}

static place *add(const place *draft) {
  size_t slot;
  front_lock(SITES_LOCK);
  place *entry = search(draft->key, draft->key & NAMED ? &draft->site : NULL, &slot);
  if (!entry && !is_full() && (entry = copy_of(draft))) {
    entry->site.number = __atomic_add_fetch(&last_number, 1, __ATOMIC_RELAXED);
    __atomic_store_n(&slots[slot], entry, __ATOMIC_RELEASE);
  }
  front_unlock(SITES_LOCK);
  return entry ? entry : &sites_unknown;
}

place *sites_find(uintptr_t return_address) {
  size_t slot;
  return search(return_address & ~NAMED, NULL, &slot);
}

__attribute__((noinline)) static place *add_address(uintptr_t return_address) {
  int callers_errno = errno;
  place draft = {.key = return_address};
  code_origin origin, finders;
  uintptr_t call = return_address - 1; /* the return address may belong to the next line */
  if (code_find(call, &origin)) {
    bool interpreted = sites_finder && code_find((uintptr_t)sites_finder, &finders) && finders.bias == origin.bias;
    draft.kind = interpreted ? PLACE_INTERPRETER : origin.is_pmrs ? PLACE_PMR : PLACE_PROGRAM;
    draft.site = (pmr_site){.object = origin.object, .address = call - origin.bias};
  }
  place *entry = add(&draft);
  errno = callers_errno;
  return entry;
}

place *sites_at(uintptr_t return_address) {
  place *entry = sites_find(return_address);
  return entry ? entry : is_full() ? &sites_unknown : add_address(return_address);
}

const pmr_site *pmr_site_named(const char *file, int line, const char *function) {
  if (!file || !function) return &sites_unknown.site;
  uintptr_t hash = (uintptr_t)line;
  for (const char *letter = file; *letter; letter++) hash = hash * 65599 + (unsigned char)*letter;
  return &add(&(place){.key = hash | NAMED, .site = {.line = line, .file = file, .function = function}})->site;
}

void pmr_set_site_finder(const pmr_site *(*finder)(void)) { sites_finder = finder; }
