#include "server/storage/compressor.hpp"

#include "server/storage/codecs.hpp"
#include "server/storage/etag.hpp"

namespace loopserve::storage {
namespace {

constexpr std::uint64_t smallest_input = 256;
constexpr std::uint64_t largest_input = std::uint64_t{16} << 20U;
constexpr std::size_t most_tasks = 256;
// After this long, requests get the file as it is while the work goes on.
constexpr std::chrono::seconds compression_patience{1};

/// The input, the task and its strings.
std::uint64_t memory_while_waiting(const entry& file) {
  return file.size + 1024 + 3 * file.path.size();
}

/// With the encoder and its output, or else that output and its copy.
std::uint64_t memory_at_work(const entry& file, http::coding with) {
  return memory_while_waiting(file) + file.size +
         std::max(file.size, memory_of_encoder(with, file.size));
}

}  // namespace

/// For a large file, a job on its mount's queue that reads it; then a job on the CPU queue.
class compressor::task final : public job {
 public:
  task(compressor& parent, std::string cache_key, result file, http::coding with)
      : source{std::move(file)},
        key{std::move(cache_key)},
        memory{parent.work_memory_},
        input{parent.inputs_},
        parent_{&parent},
        coding_{with},
        reading_{source->large} {
    made->path = key;
    made->is_computed = true;
    made->validators = source->validators;
  }

  bool submit(const std::shared_ptr<task>& self) {
    return parent_->loop_->pool().submit(reading_ ? source->queue : thread_pool::cpu_queue,
                                         reading_ ? name{"read"} : name{"compress"}, self,
                                         {.referenced = false});
  }

  void work() override {
    if (reading_) return read();
    // The encoder's part is claimed only now, since the tasks that wait for a thread do not need
    // it.
    if (memory.grow_to(memory_at_work(*source, coding_), priority::low)) {
      encode(source->large ? copy_ : source->content());
    } else {
      made.reset();
    }
    std::string{}.swap(copy_);
    memory.shrink_to(memory_while_waiting(*source));
  }

  void done() override {
    if (std::exchange(reading_, false) && made) {
      if (submit(parent_->tasks_.find(key)->second)) return;
      made.reset();
    }
    parent_->finish(*this);
  }

  std::string_view subject() const override { return source->path; }

  const result source;
  const std::string key;
  // Null if it could not be done. Not from make_shared(), or the file's weak pointer would keep all
  // its memory.
  std::shared_ptr<entry> made = std::make_unique<entry>();
  waiting_room<result> waiting;
  timer patience;
  share memory;
  share input;

 private:
  void encode(std::string_view text) {
    const std::size_t worth_it = text.size() - text.size() / 16;
    const auto buffer = std::make_unique_for_overwrite<char[]>(worth_it);
    const std::string_view output{buffer.get(), compress(coding_, text, {buffer.get(), worth_it})};
    if (output.empty()) return;
    made->kind = entry_kind::file;
    made->size = output.size();
    made->bytes = std::make_unique_for_overwrite<char[]>(output.size());
    output.copy(made->bytes.get(), output.size());
    made->validators.etag = content_etag(output);
  }

  void read() {
    const open_file& file = *source->large;
    std::size_t size = source->size;
    copy_.resize(size);
    file_status seen = file.opened;
    try {
      if (read_at(file.fd.get(), 0, copy_.data(), size) == 0 && size == copy_.size() &&
          file.is_intact(seen)) {
        return;
      }
    } catch (const os_error&) {  // NOLINT(bugprone-empty-catch): the plain download reports it
    }
    made.reset();
  }

  compressor* parent_;
  http::coding coding_;
  bool reading_;
  std::string copy_;
};

compressor::compressor(loop& owner, cache& results, std::shared_ptr<budget> work_memory)
    : loop_{&owner},
      cache_{&results},
      work_memory_{std::move(work_memory)},
      inputs_{std::make_shared<budget>(results.capacity() / 4)} {}

compressor::~compressor() {
  for (const auto& [key, running] : tasks_) {
    running->patience.cancel();
    loop_->pool().cancel(*running);
  }
}

bool compressor::takes(const entry& file, http::coding with) const {
  // A large file that is still being written is a new version at every request.
  return file.size >= smallest_input &&
         file.size <= std::min(largest_input, cache_->capacity() / 8) &&
         (file.settled || !file.large) &&
         memory_at_work(file, with) <= work_memory_->limit(priority::low) / 8 * 7;
}

// No path holds a NUL, so no key is a path. The dates are in it because the result has them too.
const std::string& compressor::key_of(const entry& file, http::coding with) {
  const std::array dates{file.validators.modified, file.validators.proven_from,
                         file.validators.in_place};
  return key_.assign(file.path)
      .append({'\0', static_cast<char>(with)})
      .append(file.validators.etag)
      .append(reinterpret_cast<const char*>(dates.data()), sizeof dates);
}

compressor::result compressor::find(const entry& file, http::coding with) {
  std::shared_ptr<entry> made = file.compressed_with == with ? file.compressed.lock() : nullptr;
  if (!made || !cache::holds(*made)) {
    const std::shared_ptr<entry>* held = cache_->find(key_of(file, with));
    if (held == nullptr) return nullptr;
    file.compressed = made = *held;
    file.compressed_with = with;
  }
  cache::note_use(*made);
  return made;
}

std::unique_ptr<ticket<compressor::result>> compressor::make(const result& file, http::coding with,
                                                             waker& wake) {
  const std::string& key = key_of(*file, with);
  if (const auto found = tasks_.find(key); found != tasks_.end()) {
    return found->second->patience.active() ? found->second->waiting.join(wake) : nullptr;
  }
  if (tasks_.size() == most_tasks) return nullptr;
  const auto started = std::make_shared<task>(*this, key, file, with);
  // Tasks that wait must leave room for the encoder, or none of them could run.
  if (!started->input.grow_to(file->size, priority::high) ||
      !started->memory.grow_to(memory_at_work(*file, with), priority::low)) {
    return nullptr;
  }
  started->memory.shrink_to(memory_while_waiting(*file));
  if (!started->submit(started)) return nullptr;
  tasks_.emplace(key, started);
  started->patience = loop_->set_timeout(
      compression_patience,
      named("compress.timeout", [&late = *started] { late.waiting.conclude(nullptr); }));
  return started->waiting.join(wake);
}

void compressor::finish(task& ended) {
  ended.patience.cancel();
  if (ended.made) cache_->insert(ended.made);
  ended.waiting.conclude(ended.made);
  tasks_.erase(tasks_.find(ended.key));
}

}  // namespace loopserve::storage
