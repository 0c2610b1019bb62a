// A C++ program written for pMR. Its argument is MPI's thread level.
#include <pmr.hpp>

#include <array>
#include <list>
#include <numeric>

#include "cases.h"

static_assert(std::is_nothrow_move_constructible<pMR::Communicator>::value && std::is_nothrow_move_assignable<pMR::Target>::value, "");
static_assert(std::is_nothrow_move_constructible<pMR::Connection>::value && !std::is_copy_constructible<pMR::Connection>::value, "");
static_assert(std::is_nothrow_move_assignable<pMR::SendWindow<int>>::value && !std::is_copy_constructible<pMR::RecvWindow<int>>::value, "");
static_assert(std::is_nothrow_move_assignable<pMR::AllReduce>::value, "");

static int shift(pMR::Connection const &to, pMR::Connection const &from, int value) {
  int got = MPI_PROC_NULL;
  pMR::SendWindow<int const> send(to, &value, 1);
  pMR::RecvWindow<int> receive(from, &got, 1);
  exchange(send, receive);
  return got;
}

// All connections exist at once, and odd ranks make them in reverse, so only their ids can pair them.
static void neighborsAreMpis(pMR::Communicator const &grid) {
  int const shifts = 5, count = grid.dimensions() * shifts;
  std::vector<std::unique_ptr<pMR::Connection>> links(count);
  for (int step = 0; step < count; step++) {
    int const i = grid.ID() % 2 ? count - 1 - step : step;
    links[i].reset(new pMR::Connection(grid.getNeighbor(i / shifts, i % shifts - 2)));
  }
  for (int i = 0; i < count; i++) {
    int const d = i / shifts, by = i % shifts - 2;
    int source, dest;
    MPI_Cart_shift(grid.get(), d, by, &source, &dest);
    pMR::Target const target = grid.getNeighbor(d, by);
    CHECK(target.isNull() == (dest == MPI_PROC_NULL) && target.isSelf() == (dest == grid.ID()));
    CHECK(target.isRemote() == (dest != MPI_PROC_NULL && dest != grid.ID()));
    CHECK(shift(*links[i], *links[i - 2 * by], 100 * grid.ID() + i) == (source == MPI_PROC_NULL ? source : 100 * source + i));
  }
}

static void grids(pMR::Communicator const &world) {
  int const n = world.size();
  CHECK(world.dimensions() == 1 && world.size(0) == n && !world.isPeriodic(0) && world.coordinate(0) == world.ID());
  CHECK(world.get() == MPI_COMM_WORLD && world.getNeighbor(0, -1).isNull() == (world.ID() == 0));

  pMR::Communicator grid(MPI_COMM_WORLD, {0, 1, 0}, {1, 7, 0});
  CHECK(grid.dimensions() == 3 && grid.size() == n && grid.ID() == world.ID() && grid.periodic() == std::vector<int>({1, 1, 0}));
  CHECK(grid.topology() == (n == 4 ? std::vector<int>({2, 1, 2}) : std::vector<int>({n, 1, 1})));
  CHECK(std::accumulate(grid.periodic().begin(), grid.periodic().end(), 0) == 2 && grid.topology().end() - grid.topology().begin() == 3);
  CHECK(grid.coordinate(0) * grid.size(2) + grid.coordinate(2) == grid.ID() && grid.isPeriodic(1) && !grid.isPeriodic(2));
  neighborsAreMpis(grid);
  grid = pMR::Communicator(MPI_COMM_WORLD, {n}, {1});
  neighborsAreMpis(grid);

  int extents[] = {1, n}, periodic[] = {1, 0};
  MPI_Comm cart;
  MPI_Cart_create(MPI_COMM_WORLD, 2, extents, periodic, 1, &cart);
  {
    pMR::Communicator const given(cart);
    CHECK(given.get() == cart && given.topology() == std::vector<int>({1, n}) && given.periodic() == std::vector<int>({1, 0}));
    neighborsAreMpis(given);
  }
  CHECK(MPI_Comm_free(&cart) == MPI_SUCCESS);
}

static void targets(pMR::Communicator const &world) {
  int const peer = world.size() - 1 - world.ID();
  std::vector<pMR::Connection> links;  // the library's ids never meet the program's
  for (int i = 0; i < 2; i++) links.emplace_back((i == 0) == (world.ID() < peer) ? world.getTarget(peer) : pMR::Target(world.get(), peer, 0, 0));
  if (world.ID() < peer) std::swap(links[0], links[1]);
  for (pMR::Connection const &link : links) CHECK(shift(link, link, world.ID()) == peer);
  CHECK(world.getTarget(MPI_PROC_NULL).isNull() && pMR::Target(world.get(), world.ID(), 0, 0).isSelf());

  pMR::Target const outlives = pMR::Communicator(MPI_COMM_WORLD, {0}, {0}).getTarget(peer);
  pMR::Connection const link(outlives);
  CHECK(shift(link, link, world.ID()) == peer);
}

struct WithDestructor {
  ~WithDestructor() {}
};
using pMR::detail::travelsAsBytes;
static_assert(travelsAsBytes<std::pair<int, double>>() && travelsAsBytes<WithDestructor const>() && travelsAsBytes<float[3]>(), "");
static_assert(!travelsAsBytes<std::string>() && !travelsAsBytes<std::unique_ptr<int>>() && !travelsAsBytes<std::exception>(), "");

struct alignas(256) Site {
  explicit Site(int rank) : from(rank) {}
  Site(Site const &other) : from(other.from) {}
  int from;
};

static void windows(Ring const &ring) {
  int const rank = ring.grid.ID();
  pMR::SendWindow<double> send(pMR::Connection(ring.up()), 10);  // it keeps its connection
  pMR::RecvWindow<double> receive(pMR::Connection(ring.down()), 10);
  CHECK(send.size() == 10 && send.end() - send.begin() == 10 && std::accumulate(send.cbegin(), send.cend(), 0.0) == 0);
  std::list<int> const values(10, rank), few = {7, 8};
  send.insert(values.begin());
  send.insert(few.begin(), 3, 2);
  send[9] = -1;
  exchange(send, receive);
  std::vector<double> all(10), part, expected(10, ring.below);
  expected[3] = 7, expected[4] = 8, expected[9] = -1;
  receive.extract(all.begin());
  receive.extract(std::back_inserter(part), 4, 2);
  CHECK(all == expected && part == std::vector<double>({8, 1.0 * ring.below}) && *receive.rbegin() == -1);

  std::fill(send.begin(), send.end(), 5);
  receive.init();
  send.post(2 * sizeof(double));
  std::vector<pMR::RecvWindow<double>> moved;  // while it is pending
  moved.push_back(std::move(receive));
  CHECK(receive.size() == 0 && !receive.data() && !receive.isSame(nullptr, 0));
  THROWS(std::logic_error, "null", receive.post());
  receive = std::move(moved[0]);
  receive.post();
  send.wait();
  receive.wait();
  CHECK(receive[1] == 5 && receive[2] == ring.below);

  pMR::Connection const up(ring.up()), down(ring.down());
  std::vector<Site, pMR::Allocator<Site>> const sites(300, Site(rank));
  pMR::SendWindow<Site> sendSites(up, sites.data(), sites.size());
  pMR::RecvWindow<Site> receiveSites(down, 300), one(down, 1);
  exchange(sendSites, receiveSites);
  for (Site const &site : receiveSites) CHECK(site.from == ring.below);
  CHECK(reinterpret_cast<std::uintptr_t>(one.data()) % 256 == 0 && reinterpret_cast<std::uintptr_t>(sites.data()) % 256 == 0);
  CHECK(sendSites.isSame(sites.data(), 300) && !sendSites.isSame(sites.data(), 299) && !sendSites.isSame(sites.data() + 1, 300));

  pMR::SendWindow<std::array<char, 3>> sendNothing(up, nullptr, 0);
  pMR::RecvWindow<bool> receiveNothing(down, 0);
  exchange(sendNothing, receiveNothing);

  pMR::Allocator<char> allocator;
  char *block = allocator.allocate(1);
  pMR::SendWindow<char> stale(up, block, 1);
  CHECK(reinterpret_cast<std::uintptr_t>(block) % 64 == 0 && allocator == pMR::Allocator<int>());
  auto const address = reinterpret_cast<std::uintptr_t>(block);
  allocator.deallocate(block, 1);
  CHECK(!stale.isSame(reinterpret_cast<char *>(address), 1) && sendSites.isSame(sites.data(), 300));
}

static void mistakes(Ring const &ring) {
  int const n = ring.grid.size();
  THROWS(std::invalid_argument, "does not fit", pMR::Communicator(MPI_COMM_WORLD, {n + 1, 0}, {0, 0}));
  THROWS(std::invalid_argument, "(-1 x 0) does not fit", pMR::Communicator(MPI_COMM_WORLD, {-1, 0}, {0, 0}));
  THROWS(std::invalid_argument, "() does not fit", pMR::Communicator(MPI_COMM_WORLD, {}, {}));
  if (n > 1) THROWS(std::invalid_argument, "does not fit", pMR::Communicator(MPI_COMM_WORLD, {1}, {0}));
  THROWS(std::invalid_argument, "periodic has 1", pMR::Communicator(MPI_COMM_WORLD, {0, 0}, {1}));
  THROWS(std::invalid_argument, "MPI_COMM_NULL", pMR::Communicator{MPI_COMM_NULL});
  THROWS(std::out_of_range, "no dimension 1", ring.grid.getNeighbor(1, 1));
  THROWS(std::out_of_range, "out of range", ring.grid.getTarget(n));
  THROWS(std::invalid_argument, "out of range", pMR::Connection(pMR::Target(MPI_COMM_WORLD, n, 0, 0)));
  THROWS(std::invalid_argument, "negative", pMR::Connection(pMR::Target(MPI_COMM_WORLD, -99, 0, 0)));
  THROWS(std::bad_alloc, "", pMR::Allocator<double>().allocate(pMR::size_type(-1) / 4));

  pMR::Connection const up(ring.up()), down(ring.down());
  int values[3] = {};
  THROWS(std::invalid_argument, "negative", pMR::SendWindow<int>(up, values, pMR::size_type(-1)));
  THROWS(std::invalid_argument, "negative", pMR::RecvWindow<char>(down, pMR::size_type(-1)));
  THROWS(std::invalid_argument, "negative", pMR::AllReduce(ring.grid, pMR::size_type(-8)));
  pMR::SendWindow<int> send(up, 2);
  pMR::RecvWindow<int> receive(down, 1);
  THROWS(std::out_of_range, "2 elements at offset 1", send.insert(values, 1, 2));
  THROWS(std::out_of_range, "do not fit", receive.extract(values, pMR::size_type(-1), 2));
  THROWS(std::out_of_range, "thread 2 is not one of 2", send.insertMT(values, 2, 2));
  THROWS(std::invalid_argument, "cannot send 9 bytes", send.post(9));
  THROWS(std::logic_error, "not pending", send.wait());
  THROWS(std::runtime_error, "rank " + std::to_string(ring.grid.ID()) + ": rank " + std::to_string(ring.below) + " sent 8 bytes",
         exchange(send, receive));
}

static std::unique_ptr<pMR::RecvWindow<int>> outlivesMain;

int main(int argc, char **argv) {
  THROWS(std::logic_error, "MPI is not running", pMR::Communicator{MPI_COMM_WORLD});
  int const wanted = argv[1] == std::string("multiple") ? MPI_THREAD_MULTIPLE : MPI_THREAD_FUNNELED;
  int level;
  MPI_Init_thread(&argc, &argv, wanted, &level);
  CHECK(level >= wanted);
  pMR::Communicator const world(MPI_COMM_WORLD);
  Ring const ring;
  grids(world);
  targets(world);
  windows(ring);
  mistakes(ring);
  reductions(world);
  openMpThreadsUseWhatOneMade(ring);
  if (wanted == MPI_THREAD_MULTIPLE) threadsMakeTheirOwn(ring);

  pMR::Connection const up(ring.up()), down(ring.down());
  pMR::SendWindow<int> send(up, 1);
  pMR::AllReduce sum(ring.grid, 8);
  outlivesMain.reset(new pMR::RecvWindow<int>(down, 1 << 16));
  outlivesMain->post();
#ifdef MPICH  // needs this over the mpi provider; see "Ending" in docs/mpi.md
  char const *const provider = std::getenv("PMR_PROVIDER");
  if (level == MPI_THREAD_MULTIPLE && provider && provider == std::string("mpi")) CHECK(pmr_finalize() == PMR_SUCCESS);
#endif
  MPI_Finalize();
  THROWS(std::logic_error, "freed", send.post());
  THROWS(std::logic_error, "MPI is not running", pMR::Connection(ring.up()));
  CHECK(send[0] == 0);
  std::fputs("passed\n", stdout);
}
