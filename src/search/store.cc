#include "search/store.h"

#include <SQLiteCpp/SQLiteCpp.h>
#include <SQLiteCpp/VariadicBind.h>
#include <sqlite3.h>
#include <xxhash.h>
#include <zlib.h>

#include <cstring>

#include "base/arithmetic.h"

namespace evoconv {
namespace {

constexpr int kApplicationId = 0x45564F43;  // "EVOC"
constexpr int kPatience = 60'000;           // milliseconds

// Not WAL mode, which is unsafe on the network file systems where clusters keep runs.
constexpr const char* kSchema = R"(
  PRAGMA auto_vacuum = INCREMENTAL;
  BEGIN;
  CREATE TABLE named_values (key TEXT PRIMARY KEY, value BLOB NOT NULL);
  CREATE TABLE events (number INTEGER PRIMARY KEY, event BLOB NOT NULL);
  CREATE TABLE history (
    number INTEGER PRIMARY KEY, id INTEGER, evaluations INTEGER, seconds REAL, training_flops REAL, failure TEXT,
    operators TEXT, parents TEXT, population TEXT, fitness REAL, loss REAL, accuracy REAL, balanced_accuracy REAL,
    weights INTEGER, macs INTEGER, nodes INTEGER, convolutions INTEGER, poolings INTEGER, over_limits INTEGER);
  CREATE TABLE genomes (id INTEGER PRIMARY KEY, sz INTEGER, data BLOB);
  COMMIT;)";

std::string_view blob_of(const SQLite::Column& column) {
  const auto* bytes = static_cast<const char*>(column.getBlob());
  return {bytes, static_cast<std::size_t>(column.getBytes())};
}

std::string_view unseal(std::string_view bytes) {
  XXH64_hash_t sum = 0;
  const std::size_t size = bytes.size() - std::min(bytes.size(), sizeof sum);
  bytes.substr(size).copy(reinterpret_cast<char*>(&sum), sizeof sum);
  if (sum != XXH3_64bits(bytes.data(), size)) throw SQLite::Exception("a checksum is wrong", SQLITE_CORRUPT);
  return bytes.substr(0, size);
}

void add_genome(SQLite::Statement& insert, JobId id, const std::string& genome) {
  uLongf size = compressBound(genome.size());
  std::vector<Bytef> packed(size);
  compress2(packed.data(), &size, reinterpret_cast<const Bytef*>(genome.data()), genome.size(), Z_BEST_SPEED);
  SQLite::bind(insert, id, count_of(genome));
  insert.bind(3, packed.data(), static_cast<int>(size));
  insert.exec();
  insert.reset();
}

}  // namespace

template <class Action>
decltype(auto) Store::guarded(Action action) const {
  try {
    return action();
  } catch (const SQLite::Exception& error) {
    const int code = error.getErrorCode();
    if (code == SQLITE_FULL || code == SQLITE_IOERR || code == SQLITE_READONLY || code == SQLITE_CANTOPEN ||
        code == SQLITE_BUSY) {
      fail("cannot use {}: {}. If the disk is full, make room; `evoconv resume` then goes on from what is stored",
           file_.string(), error.what());
    }
    refuse("{} is damaged ({}); the run's models still work, and `search --from` continues from one", file_.string(),
           error.what());
  } catch (const Json::exception& error) {
    refuse("{} is damaged ({}); the run's models still work, and `search --from` continues from one", file_.string(),
           error.what());
  }
}

void Store::create(const Path& file, const Change& first) {
  const Path draft = file.string() + ".part";
  std::filesystem::remove(draft);
  try {
    SQLite::Database database(draft.string(), SQLite::OPEN_READWRITE | SQLite::OPEN_CREATE);
    database.exec("PRAGMA synchronous = OFF");  // the first commit below reaches the disk
    database.exec(kSchema);
    database.exec(fmt::format("PRAGMA application_id = {}; PRAGMA user_version = {}", kApplicationId, kStoreFormat));
  } catch (const SQLite::Exception& error) {
    fail("cannot write {}: {}", file.string(), error.what());
  }
  Store(draft).commit(first);
  std::filesystem::rename(draft, file);
}

Store::Store(Path file) : file_(std::move(file)) {
  guarded([&] {
    // Even a reader may have to roll back what a killed writer left. SQLite falls back to reading if it must.
    database_ = std::make_unique<SQLite::Database>(file_.string(), SQLite::OPEN_READWRITE, kPatience);
    database_->exec("PRAGMA trusted_schema = OFF; PRAGMA secure_delete = OFF; PRAGMA cell_size_check = ON");
    if (database_->execAndGet("PRAGMA application_id").getInt() != kApplicationId)
      throw SQLite::Exception("it is not a run's store");
    const int format = database_->execAndGet("PRAGMA user_version").getInt();
    if (format > kStoreFormat) {
      refuse("{} has format {} and this program reads up to format {}; upgrade evoconv", file_.string(), format,
             kStoreFormat);
    }
  });
}

Store::~Store() = default;

std::string Store::pack(const Json& json) {
  std::string bytes;
  Json::to_cbor(json, bytes);
  return seal(std::move(bytes));
}

std::string Store::seal(std::string bytes) {
  const XXH64_hash_t sum = XXH3_64bits(bytes.data(), bytes.size());
  bytes.append(reinterpret_cast<const char*>(&sum), sizeof sum);
  return bytes;
}

void Store::commit(const Change& change) {
  guarded([&] {
    SQLite::Transaction transaction(*database_, SQLite::TransactionBehavior::IMMEDIATE);
    if (change.clears_events) database_->exec("DELETE FROM events");
    const auto put = [](SQLite::Statement& statement, int place, const std::string& bytes) {
      statement.bindNoCopy(place, bytes.data(), count_of(bytes));
      statement.exec();
      statement.reset();
    };
    SQLite::Statement value(*database_, "INSERT OR REPLACE INTO named_values VALUES (?, ?)");
    for (const auto& [key, bytes] : change.values) {
      value.bind(1, key);
      put(value, 2, bytes);
    }
    SQLite::Statement event(*database_, "INSERT INTO events (event) VALUES (?)");
    for (const std::string& bytes : change.events) put(event, 1, bytes);
    SQLite::Statement record(*database_,
                             "INSERT OR REPLACE INTO history VALUES (?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?)");
    SQLite::Statement structure(*database_, "INSERT OR REPLACE INTO genomes VALUES (?, ?, ?)");
    for (const auto& [row, genome] : change.records) {
      SQLite::bind(record, row.number, row.id, row.evaluations, row.seconds, row.training_flops, row.failure,
                   row.origin, Json(row.parents).dump(), Json(row.population).dump(), row.fitness, row.loss,
                   row.accuracy, row.balanced_accuracy, row.weights, row.macs, row.nodes, row.convolutions,
                   row.poolings, row.is_over_limits ? 1 : 0);
      record.exec();
      record.reset();
      if (!genome.empty()) add_genome(structure, row.id, genome);
    }
    transaction.commit();
  });
}

void Store::forget_records_after(std::int64_t number) {
  guarded([&] { database_->exec(fmt::format("DELETE FROM history WHERE number > {}", number)); });
}

void Store::shrink() {
  // `incremental_vacuum` searches the free list for each page, which takes seconds after a large snapshot.
  guarded([&] { database_->exec("PRAGMA auto_vacuum = FULL; PRAGMA auto_vacuum = INCREMENTAL"); });
}

Json Store::value(const std::string& key) const {
  return guarded([&] {
    SQLite::Statement query(*database_, "SELECT value FROM named_values WHERE key = ?");
    query.bind(1, key);
    return query.executeStep() ? Json::from_cbor(unseal(blob_of(query.getColumn(0)))) : Json();
  });
}

void Store::for_each_event(const std::function<void(ByteView)>& use) const {
  guarded([&] {
    SQLite::Statement query(*database_, "SELECT event FROM events ORDER BY number");
    while (query.executeStep()) use(bytes_of(unseal(blob_of(query.getColumn(0)))));
  });
}

std::vector<Record> Store::history() const {
  return guarded([&] {
    std::vector<Record> rows;
    SQLite::Statement query(*database_, "SELECT * FROM history ORDER BY number");
    while (query.executeStep()) {
      const auto whole = [&](int column) { return query.getColumn(column).getInt64(); };
      const auto real = [&](int column) { return query.getColumn(column).getDouble(); };
      const auto text = [&](int column) { return query.getColumn(column).getString(); };
      rows.push_back({whole(0), whole(1), whole(2), real(3), real(4), text(5), text(6), Json::parse(text(7)),
                      Json::parse(text(8)), real(9), real(10), real(11), real(12), whole(13), whole(14), whole(15),
                      whole(16), whole(17), whole(18) != 0});
    }
    return rows;
  });
}

std::string Store::genome(JobId id) const {
  return guarded([&] {
    constexpr std::size_t kBestDeflate = 1032;
    SQLite::Statement query(*database_, "SELECT sz, data FROM genomes WHERE id = ?");
    query.bind(1, id);
    if (!query.executeStep()) return std::string();
    const std::string_view packed = blob_of(query.getColumn(1));
    std::string text(std::min<std::size_t>(query.getColumn(0).getUInt(), kBestDeflate * packed.size()), '\0');
    uLongf size = text.size();
    if (uncompress(reinterpret_cast<Bytef*>(text.data()), &size, reinterpret_cast<const Bytef*>(packed.data()),
                   packed.size()) != Z_OK) {
      throw SQLite::Exception("a genome cannot be unpacked", SQLITE_CORRUPT);
    }
    return text;
  });
}

}  // namespace evoconv
