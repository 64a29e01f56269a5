#include "base/stash.hpp"

#include <algorithm>

#include "base/host_tasks.hpp"

namespace spotwise {
namespace {

/// Calls `visit(page, start within it, part of the bytes)`, on all threads if that is worth it.
template <class Bytes, class Visit>
void for_each_page(Index offset, Bytes bytes, Index page_bytes, const Visit& visit) {
  if (bytes.empty()) return;
  const Index end = offset + std::ssize(bytes);
  const Range pages{offset / page_bytes, divide_up(end, page_bytes)};
  const auto visit_all = [&](Range some) {
    for (Index page = some.begin; page < some.end; ++page) {
      const Index first = std::max(offset, page * page_bytes);
      visit(page, first % page_bytes, bytes.subspan(first - offset, std::min(end, (page + 1) * page_bytes) - first));
    }
  };
  pages.size() > 2 && host_threads() > 1 ? run_host_tasks(pages, 1, visit_all) : visit_all(pages);
}

}  // namespace

void Stash::provide(Page& page) {
  const std::scoped_lock lock(mutex_);
  if (page.memory || page.file != nullptr) return;
  if (pages_to_hold_ > 0) {
    page.memory = std::make_unique_for_overwrite<Memory>();
    --pages_to_hold_;
  } else if (!free_pages_.empty()) {
    page = std::move(free_pages_.back());
    free_pages_.pop_back();
  } else {
    std::unique_ptr<UnnamedFile>& file = files_[filed_pages_ % num_files];
    if (!file) file = std::make_unique<UnnamedFile>(folder_, "cannot write a temporary file in " + folder_.string());
    page = {nullptr, file.get(), filed_pages_++ / num_files * page_bytes};
  }
}

void Stash::take_back(Page& page) {
  const std::scoped_lock lock(mutex_);
  if (page.memory) ++pages_to_hold_;
  if (page.file != nullptr) free_pages_.push_back(std::move(page));
  page = {};
  if (std::ssize(free_pages_) < filed_pages_) return;
  files_ = {};  // NFS cannot remove the folder of a file that is open
  free_pages_.clear();
  filed_pages_ = 0;
}

StashedBytes& StashedBytes::operator=(StashedBytes&& other) noexcept {
  StashedBytes taken(std::move(other));
  std::swap(stash_, taken.stash_);
  std::swap(pages_, taken.pages_);
  return *this;
}

StashedBytes::~StashedBytes() {
  for (Stash::Page& page : pages_) stash_->take_back(page);
}

void StashedBytes::write(Index offset, std::span<const std::byte> bytes) {
  for_each_page(offset, bytes, Stash::page_bytes, [&](Index number, Index start, std::span<const std::byte> part) {
    Stash::Page& page = pages_[number];
    stash_->provide(page);
    if (page.file != nullptr) return page.file->write(page.offset + start, part);
    std::ranges::copy(part, page.memory->data() + start);
  });
}

void StashedBytes::read(Index offset, std::span<std::byte> bytes) const {
  for_each_page(offset, bytes, Stash::page_bytes, [&](Index number, Index start, std::span<std::byte> part) {
    const Stash::Page& page = pages_[number];
    if (page.file != nullptr) return page.file->read(page.offset + start, part);
    if (!page.memory) throw std::logic_error("those bytes have not been set aside");
    std::copy_n(page.memory->data() + start, part.size(), part.data());
  });
}

Index StashedBytes::release(Range bytes) {
  for (Index page = divide_up(bytes.begin, Stash::page_bytes); page < bytes.end / Stash::page_bytes; ++page)
    stash_->take_back(pages_[page]);
  return bytes.end - bytes.end % Stash::page_bytes;
}

}  // namespace spotwise
